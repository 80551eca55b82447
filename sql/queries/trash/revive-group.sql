-- Locks the group's row and then its state row, as a delete does, so that the two cannot deadlock.
UPDATE groups SET deleted_at = NULL WHERE id = $(groupId) RETURNING set_deleted(id, false)
