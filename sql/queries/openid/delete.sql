WITH named AS (
  DELETE FROM actual_users WHERE actual_users.tenant_id = $(tenantId)
)
DELETE FROM openid_settings WHERE openid_settings.tenant_id = $(tenantId)
