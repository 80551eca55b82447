-- Keeps a budget's newest replaced files, and each kept log's oldest. The purge removes the files that nothing names.
DELETE FROM trash
WHERE trash.id IN (
  SELECT entry.id FROM trash AS entry
  WHERE entry.tenant_id = $(tenantId) AND entry.kind = 'replaced-file' AND entry.budget ->> 'id' = $(id)
  ORDER BY entry.trashed_at DESC
  OFFSET $(keep)
) AND trash.id NOT IN (
  SELECT kept.entry_id FROM files_of_kept_logs AS kept WHERE kept.tenant_id = $(tenantId) AND kept.is_oldest
)
