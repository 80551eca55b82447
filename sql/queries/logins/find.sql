SELECT tenant.id, coalesce(tenant.account_id, tenant.id) AS "accountId", tenant.name, tenant.suspended,
  tenant.max_bytes AS "maxBytes", tenant.max_groups AS "maxGroups", tenant.jwt,
  coalesce(login.expires_at <= now(), false) AS "isExpired"
FROM tenants AS tenant JOIN logins AS login ON login.tenant_id = tenant.id
WHERE tenant.name = $(tenantName) AND login.token_hash = $(tokenHash)
  AND login.password_mark = password_mark(tenant.password_hash)
