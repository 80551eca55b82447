-- What gives way to new data, in that order. Replaced logs go before files, and the oldest first, but each group's
-- very oldest goes last, since it is the one that undoes a run of bad compactions.
WITH yielding AS (
  SELECT kept.place, kept.lineage, kept.entry_id, kept.import_id, sum(kept.bytes)::bigint AS bytes
  FROM kept_data(ARRAY[$(tenantId)::uuid], nullif(ARRAY[$(creator)::text], '{NULL}')) AS kept
  WHERE kept.place IN ('purging', 'superseded', 'replaced')
  GROUP BY kept.place, kept.lineage, kept.entry_id, kept.import_id
)
SELECT yielding.entry_id AS "entryId", yielding.import_id AS "importId", yielding.bytes
FROM yielding LEFT JOIN trash AS entry ON entry.id = yielding.entry_id
ORDER BY array_position(ARRAY['purging', 'superseded', 'replaced'], yielding.place), entry.kind = 'replaced-file',
  entry.trashed_at = min(entry.trashed_at) OVER (PARTITION BY yielding.lineage), entry.trashed_at
