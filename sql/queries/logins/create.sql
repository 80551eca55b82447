-- Creates nothing if the password has changed since it was checked.
WITH tenant AS (
  SELECT tenants.id, password_mark(tenants.password_hash) AS mark
  FROM tenants WHERE tenants.id = $(tenantId) AND tenants.password_hash = $(passwordHash)
  FOR SHARE
)
INSERT INTO logins (tenant_id, token_hash, password_mark, expires_at)
SELECT tenant.id, $(tokenHash), tenant.mark, now() + make_interval(secs => $(seconds)) FROM tenant
RETURNING logins.tenant_id
