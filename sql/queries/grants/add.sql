-- No row if the tenant has no such user, the user has this already, or the budget has another owner.
INSERT INTO budget_access (tenant_id, budget_id, user_id, is_owner)
SELECT person.tenant_id, $(budgetId), person.id, $(isOwner)
FROM actual_users AS person WHERE person.tenant_id = $(tenantId) AND person.id = $(userId)
ON CONFLICT DO NOTHING
RETURNING budget_access.user_id
