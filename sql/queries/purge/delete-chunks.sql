DELETE FROM attachment_chunks AS chunk
WHERE chunk.group_id = $(groupId) AND chunk.attachment_id = $(id) AND chunk.number IN (
  SELECT batch.number FROM attachment_chunks AS batch WHERE batch.group_id = $(groupId) AND batch.attachment_id = $(id)
  LIMIT $(limit) FOR UPDATE SKIP LOCKED
)
RETURNING chunk.number
