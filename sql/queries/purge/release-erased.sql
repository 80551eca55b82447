-- Deletes what erased tenants refer to their data by, so that it is purged like anything else.
-- With arrays it goes from those tenants to their rows. Without statistics, a join would read every tenant's.
WITH erased AS (
  SELECT tenants.id FROM tenants WHERE tenants.erased_at IS NOT NULL
), entries AS (
  DELETE FROM trash
  WHERE trash.id = ANY (ARRAY(
    SELECT entry.id FROM trash AS entry WHERE entry.tenant_id = ANY (ARRAY(TABLE erased))
    LIMIT $(limit) FOR UPDATE SKIP LOCKED
  ))
  RETURNING 1
), live_budgets AS (
  DELETE FROM budgets
  WHERE budgets.tenant_id = ANY (ARRAY(TABLE erased)) AND (budgets.tenant_id, budgets.id) IN (
    SELECT live.tenant_id, live.id FROM budgets AS live WHERE live.tenant_id = ANY (ARRAY(TABLE erased))
    LIMIT $(limit) FOR UPDATE SKIP LOCKED
  )
  RETURNING 1
), live_groups AS (
  UPDATE groups SET deleted_at = now()
  WHERE groups.id = ANY (ARRAY(
    SELECT live.id FROM groups AS live WHERE live.tenant_id = ANY (ARRAY(TABLE erased)) AND live.deleted_at IS NULL
    LIMIT $(limit) FOR UPDATE SKIP LOCKED
  ))
  RETURNING 1
)
SELECT FROM entries UNION ALL SELECT FROM live_budgets UNION ALL SELECT FROM live_groups
