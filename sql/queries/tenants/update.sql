-- $(changes) holds only the columns that change.
WITH ended AS (
  -- A login that was imported without a password would otherwise hold again once there is none.
  UPDATE logins SET password_mark = ''
  WHERE logins.tenant_id = $(tenantId) AND logins.is_imported AND $(changes)::jsonb ? 'password_hash'
)
UPDATE tenants
SET (password_hash, open_bootstrap, suspended, max_bytes, max_groups, jwt, login_settings, bank_sync) = (
  -- Without .*, a column could shadow the row.
  SELECT changed.password_hash, changed.open_bootstrap, changed.suspended, changed.max_bytes, changed.max_groups,
    changed.jwt, changed.login_settings, changed.bank_sync
  FROM jsonb_populate_record(tenants.*, $(changes)) AS changed
)
WHERE tenants.id = $(tenantId)
