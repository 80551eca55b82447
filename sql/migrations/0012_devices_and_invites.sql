-- Servers gather these in memory and write them every few seconds, apart from any sync.
ALTER TABLE logins
  ADD last_seen_at timestamptz,
  ADD last_sync_at timestamptz,
  ADD last_error text,
  ADD last_error_at timestamptz,
  ADD user_agent text;

-- Names a login to its operator. A part of a hash opens nothing.
CREATE FUNCTION device_id(token_hash bytea) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN encode(substr(token_hash, 1, 8), 'hex');

-- A link that lets a household choose its password. A tenant has one at most, so a new one ends the last.
CREATE TABLE tenant_invites (
  tenant_id uuid PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
  secret_hash bytea NOT NULL UNIQUE,
  -- Like a login, it holds only while this equals the tenant's.
  password_mark bytea NOT NULL,
  expires_at timestamptz NOT NULL
);

-- The id by which its devices know a tenant that moved here with its access. For any other tenant, that is its own id.
ALTER TABLE tenants ADD account_id uuid;
