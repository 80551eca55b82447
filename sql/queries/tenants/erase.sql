-- Ends all access at once. The purge removes the data, without waiting for the trash's retention.
WITH revoked AS (
  DELETE FROM api_keys WHERE api_keys.tenant_id = $(tenantId)
), provider AS (
  DELETE FROM openid_settings WHERE openid_settings.tenant_id = $(tenantId)
)
UPDATE tenants SET name = NULL, password_hash = NULL, jwt = NULL, bank_sync = NULL, suspended = true, erased_at = now()
WHERE tenants.id = $(tenantId)
