-- Also returns one that is there already. Touching that makes the commit wait for the standbys, which may still lack it.
WITH marked AS (
  UPDATE groups SET has_attachments = true WHERE groups.id = $(groupId) AND NOT groups.has_attachments
)
INSERT INTO attachments (group_id, lineage, name, bytes, chunk_bytes)
SELECT groups.id, coalesce(groups.lineage, groups.uid), $(name), $(bytes), $(chunkBytes) FROM groups WHERE groups.id = $(groupId)
ON CONFLICT (lineage, name) DO UPDATE SET touched_at = now()
RETURNING attachments.id, attachments.name, attachments.bytes, attachments.chunk_bytes AS "chunkBytes",
  attachments.group_id AS "groupId", attachments.received, attachments.deleted_at IS NOT NULL AS "isDeleted"
