SELECT id, user_name AS "userName", display_name AS "displayName", role, is_enabled AS enabled, is_owner AS owner,
  issuer, subject
FROM actual_users WHERE tenant_id = $(tenantId) ORDER BY added_at, id
