-- Returns no row if another server is purging the file. Its row and its last chunks then go in one commit, also on Citus.
WITH taken AS (
  SELECT FROM dropped_files WHERE dropped_files.id = $(id) FOR UPDATE SKIP LOCKED
)
SELECT commit_in_two_phases() FROM taken
