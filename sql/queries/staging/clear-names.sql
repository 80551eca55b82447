-- Deletes the live groups that have the names of the staged ones and belong to no budget. It returns the name of an
-- app's group that had messages, attachments or a keyring, and the caller then rolls back. So only leftovers of failed
-- work are ever deleted.
WITH deleted AS (
  UPDATE groups SET deleted_at = now()
  WHERE groups.tenant_id = $(tenantId) AND groups.deleted_at IS NULL
    AND NOT EXISTS (SELECT FROM budgets WHERE budgets.group_id = groups.id)
    AND (groups.kind, groups.name) IN (
      SELECT staged.kind, staged.name FROM groups AS staged WHERE staged.id = ANY ($(groupIds)::integer[])
    )
  RETURNING groups.kind, groups.name, groups.has_attachments, set_deleted(groups.id, true) AS has_data
)
SELECT deleted.name FROM deleted WHERE deleted.kind = 'app' AND (deleted.has_data OR deleted.has_attachments) LIMIT 1
