-- A deleted budget's id is still known, so that no stranger can take it, and with it whatever is later restored.
SELECT bool_or(held.is_owner) AS "isOwner",
  EXISTS (SELECT FROM budgets WHERE budgets.tenant_id = $(tenantId) AND budgets.id = $(budgetId))
    OR EXISTS (SELECT FROM budget_logs AS log WHERE log.tenant_id = $(tenantId) AND log.budget_id = $(budgetId))
    OR EXISTS (SELECT FROM budget_access AS anyones WHERE anyones.tenant_id = $(tenantId) AND anyones.budget_id = $(budgetId))
    AS "isKnown"
FROM budget_access AS held
WHERE held.tenant_id = $(tenantId) AND held.budget_id = $(budgetId) AND held.user_id = $(userId)
