-- Whether the tenant has data, or a password other than $(passwordHash).
SELECT used.groups > 0 OR EXISTS (SELECT FROM budgets WHERE budgets.tenant_id = tenant.id)
  OR coalesce(tenant.password_hash <> coalesce($(passwordHash), ''), false) AS "isInUse"
FROM tenants AS tenant JOIN tenant_usage AS used ON used.tenant_id = tenant.id
WHERE tenant.id = $(tenantId)
