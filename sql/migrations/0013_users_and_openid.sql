ALTER TABLE tenants
  -- The operator's rules for logging in to Actual. See src/tenants/settings.ts.
  ADD login_settings jsonb,
  -- The address and password of the tenant's own stock server, to which bank sync is forwarded.
  ADD bank_sync jsonb,
  -- Users are imported once, so that another import cannot undo their deletion.
  ADD has_imported_users boolean NOT NULL DEFAULT false;

-- A tenant has a row while OpenID is on. It is apart from tenants, so that no listing can come to show its secret.
CREATE TABLE openid_settings (
  tenant_id uuid PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
  settings jsonb NOT NULL,
  client_secret text NOT NULL
);

-- A login that has gone to the provider and not yet come back.
CREATE TABLE openid_requests (
  tenant_id uuid NOT NULL REFERENCES openid_settings ON DELETE CASCADE,
  state_hash bytea NOT NULL,
  code_verifier text NOT NULL,
  return_origin text NOT NULL,
  -- The tenant had no owner when it began, so its password was asked for.
  may_create_owner boolean NOT NULL,
  expires_at timestamptz NOT NULL,
  PRIMARY KEY (tenant_id, state_hash)
);

-- The named users. Whoever logs in with the password is an admin who has no row.
CREATE TABLE actual_users (
  tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
  id text NOT NULL,
  user_name text NOT NULL,
  display_name text NOT NULL,
  role text NOT NULL CHECK (role IN ('ADMIN', 'BASIC')),
  is_enabled boolean NOT NULL,
  is_owner boolean NOT NULL,
  -- Set at the first login. From then on these say who the user is, and the name no longer does.
  issuer text,
  subject text,
  added_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (tenant_id, id),
  UNIQUE (tenant_id, user_name),
  UNIQUE (tenant_id, issuer, subject)
);
CREATE UNIQUE INDEX actual_users_owner ON actual_users (tenant_id) WHERE is_owner;

-- A budget's owner and its grantees. A budget with no owner here is the tenant's owner's.
-- The rows go by the budget's id and outlive its row, so the trash and rollbacks leave access as it is.
CREATE TABLE budget_access (
  tenant_id uuid NOT NULL,
  budget_id text COLLATE "C" NOT NULL,
  user_id text NOT NULL,
  is_owner boolean NOT NULL,
  PRIMARY KEY (tenant_id, budget_id, user_id, is_owner),
  FOREIGN KEY (tenant_id, user_id) REFERENCES actual_users ON DELETE CASCADE
);
CREATE UNIQUE INDEX budget_access_owner ON budget_access (tenant_id, budget_id) WHERE is_owner;
CREATE INDEX budget_access_by_user ON budget_access (tenant_id, user_id);

-- Older servers take any row of logins for an admin. So logins keeps only those of the password, and becomes a child of
-- this table. A statement on this one sees both its own rows, which are the named users', and the child's.
ALTER TABLE logins ADD user_id text CHECK (user_id IS NULL);
CREATE TABLE actual_logins (
  LIKE logins INCLUDING DEFAULTS,
  PRIMARY KEY (tenant_id, token_hash),
  FOREIGN KEY (tenant_id, user_id) REFERENCES actual_users ON DELETE CASCADE
);
CREATE INDEX actual_logins_by_user ON actual_logins (tenant_id, user_id);
-- A named user's login has no mark. An empty one ends it, as it does any other.
ALTER TABLE actual_logins ALTER password_mark DROP NOT NULL;
ALTER TABLE logins INHERIT actual_logins;

-- Once the owner can log in through the provider, the shared password works only if the operator allows it.
CREATE VIEW tenant_sign_in AS
SELECT tenant.id AS tenant_id, found.has_openid, found.has_owner,
  NOT (found.has_openid AND found.has_owner) OR coalesce(tenant.login_settings @> '{"allowPassword": true}', false)
    AS takes_password
FROM tenants AS tenant,
  LATERAL (
    SELECT EXISTS (SELECT FROM openid_settings WHERE openid_settings.tenant_id = tenant.id) AS has_openid,
      EXISTS (SELECT FROM actual_users WHERE actual_users.tenant_id = tenant.id AND actual_users.is_owner) AS has_owner
  ) AS found;

-- The logins that have not been ended, though they may have expired.
CREATE VIEW standing_logins AS
SELECT login.*, person.user_name, person.display_name, person.role
FROM actual_logins AS login
  JOIN tenants AS tenant ON tenant.id = login.tenant_id
  LEFT JOIN actual_users AS person ON person.tenant_id = login.tenant_id AND person.id = login.user_id
WHERE CASE
  WHEN login.user_id IS NOT NULL THEN login.password_mark IS NULL AND person.is_enabled
  ELSE login.password_mark = password_mark(tenant.password_hash)
    AND (SELECT sign_in.takes_password FROM tenant_sign_in AS sign_in WHERE sign_in.tenant_id = tenant.id)
END;
