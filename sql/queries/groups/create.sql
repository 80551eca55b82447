-- If another request made the group first, the answer is that group.
WITH created AS (
  INSERT INTO groups (tenant_id, kind, name) VALUES ($(tenantId), $(kind), $(name))
  ON CONFLICT (tenant_id, name) WHERE groups.kind = 'app' AND groups.deleted_at IS NULL
    DO UPDATE SET created_at = excluded.created_at
  RETURNING groups.id, groups.uid, add_state(groups.id)
)
SELECT created.id, created.uid FROM created
