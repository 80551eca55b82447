-- The live groups of one tenant, or of all.
SELECT groups.id, groups.tenant_id AS "tenantId", tenants.name AS tenant, groups.kind, groups.name,
  (SELECT true FROM shared_groups WHERE shared_groups.lineage = groups.lineage) IS NOT NULL AS "isShared",
  (SELECT true FROM attachments WHERE attachments.lineage = groups.lineage LIMIT 1) IS NOT NULL AS "hasAttachments"
FROM groups JOIN tenants ON tenants.id = groups.tenant_id
WHERE ($(onlyTenantId)::uuid IS NULL OR groups.tenant_id = $(onlyTenantId)) AND groups.id > $(after)
  AND groups.deleted_at IS NULL AND tenants.erased_at IS NULL
ORDER BY groups.id
LIMIT $(limit)
