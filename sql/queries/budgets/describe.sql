SELECT budget.id, budget.name, groups.name AS "syncId", budget.key_id IS NOT NULL AS "isEncrypted",
  coalesce(state.count, 0) AS messages, coalesce(state.bytes, 0) + coalesce(files.bytes, 0) AS bytes,
  state.updated_at AS "updatedAt", budget.created_at AS "createdAt"
FROM budgets AS budget
  LEFT JOIN groups ON groups.id = budget.group_id
  LEFT JOIN state_of(budget.group_id) AS state ON true
  LEFT JOIN files ON files.id = budget.file_id
WHERE budget.tenant_id = $(tenantId)
ORDER BY budget.created_at, budget.id
