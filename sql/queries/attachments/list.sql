SELECT attachments.id, attachments.name, attachments.bytes, attachments.chunk_bytes AS "chunkBytes",
  attachments.group_id AS "groupId", attachments.received
FROM attachments
WHERE attachments.lineage = (
    SELECT coalesce(groups.lineage, groups.uid) FROM groups
    WHERE groups.tenant_id = $(tenantId) AND groups.name = $(group) AND groups.kind = 'app' AND groups.deleted_at IS NULL
  )
  AND attachments.name > $(after) AND attachments.deleted_at IS NULL
ORDER BY attachments.name
LIMIT $(limit)
