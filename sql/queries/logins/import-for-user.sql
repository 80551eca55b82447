-- A login that was imported before stays as it is, ended or not.
INSERT INTO actual_logins (tenant_id, token_hash, user_id, is_imported, expires_at)
SELECT person.tenant_id, $(tokenHash), person.id, true, to_timestamp($(expiresAtSeconds))
FROM actual_users AS person
WHERE person.tenant_id = $(tenantId) AND person.id = $(userId) AND person.is_enabled
  AND NOT EXISTS (SELECT FROM logins WHERE logins.tenant_id = $(tenantId) AND logins.token_hash = $(tokenHash))
ON CONFLICT DO NOTHING
RETURNING actual_logins.tenant_id
