WITH given AS (
  SELECT $(tenantId)::uuid, $(tokenHash)::bytea, $(passwordMark)::bytea, $(isImported)::boolean, $(expiresAt)::timestamptz,
    $(createdAt)::timestamptz, $(lastSeenAt)::timestamptz, $(lastSyncAt)::timestamptz, $(userAgent)::text, $(userId)::text
), of_password AS (
  INSERT INTO logins (
    tenant_id, token_hash, password_mark, is_imported, expires_at, created_at, last_seen_at, last_sync_at, user_agent, user_id
  )
  SELECT given.* FROM given WHERE $(userId) IS NULL
  ON CONFLICT DO NOTHING
)
INSERT INTO actual_logins (
  tenant_id, token_hash, password_mark, is_imported, expires_at, created_at, last_seen_at, last_sync_at, user_agent, user_id
)
SELECT given.* FROM given WHERE $(userId) IS NOT NULL
