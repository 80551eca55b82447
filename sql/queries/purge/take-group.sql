-- Returns no row if another server is purging the group. Marking the state row waits for a write under way
-- and fails all later ones, so no message is stored behind the purge.
WITH taken AS (
  SELECT groups.id FROM groups WHERE groups.id = $(groupId) AND groups.deleted_at IS NOT NULL AND groups.purged_at IS NULL
  FOR NO KEY UPDATE SKIP LOCKED
)
SELECT set_deleted(taken.id, true) FROM taken
