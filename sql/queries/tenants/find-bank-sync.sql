SELECT bank_sync AS "bankSync", coalesce(account_id, id) AS "accountId" FROM tenants WHERE id = $(tenantId)
