DELETE FROM budget_access WHERE tenant_id = $(tenantId) AND budget_id = $(budgetId) AND is_owner
