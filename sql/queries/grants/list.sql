SELECT budget_id AS "budgetId", user_id AS "userId", is_owner AS "isOwner"
FROM budget_access WHERE tenant_id = $(tenantId) ORDER BY budget_id, is_owner, user_id
