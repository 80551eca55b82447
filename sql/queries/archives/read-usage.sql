-- An older import-actual that was interrupted has left a group that no budget names. It is not exported.
SELECT used.groups, used.bytes, tenant.max_groups AS "maxGroups", tenant.max_bytes AS "maxBytes", now() AS "at",
  used.messages - (
    SELECT coalesce(sum(state.count), 0)::bigint FROM groups, state_of(groups.id) AS state
    WHERE groups.tenant_id = $(tenantId) AND groups.kind = 'budget' AND groups.deleted_at IS NULL
      AND NOT EXISTS (SELECT FROM budgets WHERE budgets.group_id = groups.id)
  ) AS messages
FROM tenant_usage AS used JOIN tenants AS tenant ON tenant.id = used.tenant_id
WHERE used.tenant_id = $(tenantId) AND tenant.erased_at IS NULL
