-- Messages have no foreign key, so a tenant's row must outlast its groups.
-- Each subquery is one look-up. Without statistics, NOT EXISTS would become a join that reads every tenant's rows.
DELETE FROM tenants
WHERE tenants.id = ANY (ARRAY(
  SELECT erased.id FROM tenants AS erased
  WHERE erased.erased_at IS NOT NULL
    AND (SELECT true FROM groups WHERE groups.tenant_id = erased.id LIMIT 1) IS NULL
    AND (SELECT true FROM files WHERE files.tenant_id = erased.id LIMIT 1) IS NULL
    AND NOT EXISTS (SELECT FROM imports WHERE imports.tenant_id = erased.id)
  LIMIT $(limit) FOR UPDATE SKIP LOCKED
))
RETURNING tenants.id
