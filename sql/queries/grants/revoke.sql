DELETE FROM budget_access
WHERE tenant_id = $(tenantId) AND budget_id = $(budgetId) AND user_id = ANY ($(ids)::text[]) AND NOT is_owner
RETURNING user_id
