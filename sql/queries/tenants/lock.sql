SELECT max_groups AS "maxGroups", group_bound AS "groupBound" FROM tenants WHERE id = $(tenantId) AND erased_at IS NULL FOR NO KEY UPDATE
