-- Their logins and access go with them, and so their budgets pass to the tenant's owner, who is skipped.
DELETE FROM actual_users WHERE tenant_id = $(tenantId) AND id = ANY ($(ids)::text[]) AND NOT is_owner RETURNING id
