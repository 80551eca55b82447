-- Finds an unfinished compaction of the tenant's group, and keeps the purge away from it for another hour.
WITH touched AS (
  UPDATE imports SET touched_at = now()
  FROM groups AS replaced
  WHERE imports.id = $(importId) AND imports.tenant_id = $(tenantId)
    AND replaced.id = imports.replaced_log_id AND replaced.name = $(name)
  RETURNING imports.id, imports.snapshot_count, replaced.uid
)
SELECT touched.uid AS "replacedUid", touched.snapshot_count AS "snapshotCount",
  state.group_id AS id, state.revision, state.count, state.bytes, state.hash
FROM touched
  JOIN staged_groups AS staged ON staged.import_id = touched.id
  JOIN state_of(staged.group_id) AS state ON true
