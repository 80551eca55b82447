-- Whether the tenant has data, users or a password, was imported with access before, or is the archive's own.
SELECT used.groups > 0 OR EXISTS (SELECT FROM budgets WHERE budgets.tenant_id = tenant.id)
  OR EXISTS (SELECT FROM actual_users WHERE actual_users.tenant_id = tenant.id)
  OR tenant.password_hash IS NOT NULL OR tenant.account_id IS NOT NULL OR tenant.id = $(accountId) AS "isInUse"
FROM tenants AS tenant JOIN tenant_usage AS used ON used.tenant_id = tenant.id
WHERE tenant.id = $(tenantId)
