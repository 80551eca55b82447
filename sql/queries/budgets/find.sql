SELECT budget.id, budget.name, budget.format, budget.encrypt_meta AS "encryptMeta",
  budget.key_id AS "keyId", budget.key_salt AS "keySalt", budget.key_test AS "keyTest",
  budget.group_id AS "groupId", (SELECT groups.name FROM groups WHERE groups.id = budget.group_id) AS "groupName",
  -- Citus reads the state later than the budget. If the budget changed between the two, no write may pass.
  (
    SELECT CASE WHEN budget_version(state.group_id) = budget.xmin THEN state.revision ELSE -1 END
    FROM state_of(budget.group_id) AS state
  ) AS revision,
  budget.file_id AS "fileId", coalesce((SELECT files.bytes FROM files WHERE files.id = budget.file_id), 0) AS "fileBytes"
FROM budgets AS budget
WHERE budget.tenant_id = $(tenantId) AND budget.id = $(id)
