-- As an array the batch is chosen once. A join could choose it again for each chunk, and so pass the limit.
DELETE FROM file_chunks AS chunk
WHERE chunk.group_id = $(groupId) AND chunk.file_id = $(id) AND chunk.number = ANY (ARRAY(
  SELECT batch.number FROM file_chunks AS batch WHERE batch.group_id = $(groupId) AND batch.file_id = $(id)
  LIMIT $(limit) FOR UPDATE SKIP LOCKED
))
RETURNING chunk.number
