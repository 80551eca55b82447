-- A login that was imported before stays as it is, ended or not.
INSERT INTO logins (tenant_id, token_hash, password_mark, is_imported, expires_at)
SELECT tenant.id, $(tokenHash), password_mark(tenant.password_hash), true, to_timestamp($(expiresAtSeconds))
FROM tenants AS tenant WHERE tenant.id = $(tenantId)
  AND NOT EXISTS (SELECT FROM actual_logins AS known WHERE known.tenant_id = tenant.id AND known.token_hash = $(tokenHash))
ON CONFLICT DO NOTHING
RETURNING logins.tenant_id
