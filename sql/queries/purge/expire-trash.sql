-- A restore deletes its entry too, so an entry is either restored or expired, and never both.
WITH expired AS (
  DELETE FROM trash
  WHERE trash.id IN (
    SELECT entry.id FROM trash AS entry
    WHERE entry.trashed_at < now() - make_interval(days => $(retentionDays))
      -- A log's oldest file stays as long as the log, unless the trash is to keep nothing at all.
      AND NOT EXISTS (
        SELECT FROM files_of_kept_logs AS kept WHERE kept.entry_id = entry.id AND kept.is_oldest AND $(retentionDays) > 0
      )
    LIMIT $(limit) FOR UPDATE SKIP LOCKED
  )
  RETURNING trash.file_id
), complete AS (
  -- These files are not uploads in progress, so the purge need not wait a day for them.
  UPDATE files SET touched_at = '-infinity' WHERE files.id IN (SELECT expired.file_id FROM expired)
)
SELECT FROM expired
