SELECT id, coalesce(account_id, id) AS "accountId", name, suspended, max_bytes AS "maxBytes", max_groups AS "maxGroups", jwt
FROM tenants WHERE name = $(name)
