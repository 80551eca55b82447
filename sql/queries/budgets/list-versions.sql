-- Each kept file of each kept log, with the span of time for which the two can stand in for the budget, oldest first.
-- Without $(id), those of all the tenant's budgets. Times are cut to the milliseconds that a caller can name.
WITH saved AS (
  SELECT live.group_id AS held_group, live.file_id, to_jsonb(live.*) AS budget
  FROM budgets AS live WHERE live.tenant_id = $(tenantId)
  UNION ALL
  SELECT entry.group_id, entry.file_id, entry.budget
  FROM trash AS entry WHERE entry.tenant_id = $(tenantId) AND entry.budget IS NOT NULL
), span AS (
  SELECT log.budget_id, log.group_id, log.live_from,
    lead(log.live_from) OVER (PARTITION BY log.budget_id ORDER BY log.live_from) AS live_until
  FROM budget_logs AS log
  WHERE log.tenant_id = $(tenantId) AND log.budget_id = coalesce($(id), log.budget_id)
), version AS (
  SELECT span.budget_id, span.group_id, saved.budget, files.stored_at,
    date_trunc('milliseconds', greatest(span.live_from, files.stored_at)) AS since,
    date_trunc('milliseconds', span.live_until) AS until
  FROM span
    JOIN saved ON (saved.budget ->> 'group_id')::integer = span.group_id
    JOIN files ON files.id = saved.file_id
  WHERE span.group_id IN (SELECT holder.held_group FROM saved AS holder)
)
SELECT version.budget_id AS "budgetId", version.group_id AS "groupId", version.budget, version.since, version.until
FROM version
WHERE version.until IS NULL OR version.since < version.until
ORDER BY version.since, version.stored_at
