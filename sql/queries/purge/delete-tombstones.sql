-- A deleted group's row is kept to answer old cursors, but no cursor can come for an erased tenant.
-- With arrays it goes from the erased tenants to their groups. Without statistics, a join would read every group.
DELETE FROM groups
WHERE groups.id = ANY (ARRAY(
  SELECT tombstone.id FROM groups AS tombstone
  WHERE tombstone.tenant_id = ANY (ARRAY(SELECT tenants.id FROM tenants WHERE tenants.erased_at IS NOT NULL))
    AND tombstone.purged_at IS NOT NULL
  LIMIT $(limit) FOR UPDATE SKIP LOCKED
))
RETURNING groups.id
