UPDATE actual_users
SET user_name = $(userName), display_name = $(displayName), role = $(role), is_enabled = $(enabled), is_owner = $(owner),
  issuer = $(issuer), subject = $(subject)
WHERE tenant_id = $(tenantId) AND id = $(id)
