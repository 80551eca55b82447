WITH page AS (
  SELECT accounts.user_id, accounts.created_at FROM accounts
  WHERE accounts.tenant_id = $(tenantId) AND accounts.user_id > $(after) AND accounts.user_id >= $(prefix)
    AND starts_with(accounts.user_id, $(prefix))
  ORDER BY accounts.user_id
  LIMIT $(limit)
)
SELECT account.user_id AS name, account.created_at AS "createdAt", stored.firm AS bytes, stored.trash AS "trashBytes",
  (
    SELECT count(*) FROM members JOIN groups AS live ON live.lineage = members.lineage AND live.purged_at IS NULL
    WHERE members.tenant_id = $(tenantId) AND members.user_id = account.user_id AND live.deleted_at IS NULL
  ) AS groups,
  (
    SELECT count(*) FROM shared_groups AS shared JOIN groups AS live ON live.lineage = shared.lineage AND live.purged_at IS NULL
    WHERE shared.tenant_id = $(tenantId) AND shared.creator = account.user_id AND live.deleted_at IS NULL
  ) AS "madeGroups"
-- A FULL JOIN cannot be a nested loop.
FROM page AS account
  FULL JOIN storage_of_each(ARRAY[$(tenantId)::uuid], ARRAY(SELECT page.user_id FROM page)) AS stored ON stored.creator = account.user_id
ORDER BY account.user_id
