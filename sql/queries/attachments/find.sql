SELECT attachments.id, attachments.name, attachments.bytes, attachments.chunk_bytes AS "chunkBytes",
  attachments.group_id AS "groupId", attachments.received, attachments.deleted_at IS NOT NULL AS "isDeleted"
FROM groups JOIN attachments ON attachments.lineage = coalesce(groups.lineage, groups.uid)
WHERE groups.tenant_id = $(tenantId) AND groups.name = $(group) AND groups.kind = 'app' AND groups.deleted_at IS NULL
  AND attachments.name = $(name)
