-- A deleted group's row outlasts the purge. A compaction leaves such rows too, of a group that may have just been made.
-- A staged group is born deleted, and keeps that time unless it is ever shown.
SELECT FROM groups
WHERE groups.tenant_id = $(tenantId) AND groups.name = $(name) AND groups.kind = 'app' AND groups.deleted_at IS NOT NULL
  AND groups.deleted_at <> groups.created_at
  AND groups.lineage IS DISTINCT FROM (
    SELECT live.lineage FROM named_groups AS live WHERE live.tenant_id = $(tenantId) AND live.name = $(name)
  )
LIMIT 1
