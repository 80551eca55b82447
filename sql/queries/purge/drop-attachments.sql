-- A group's attachments go with the last of its logs. One tenant's are found through its own groups, however many others have.
WITH lineages AS (
  SELECT attachments.lineage FROM attachments WHERE $(onlyTenantId)::uuid IS NULL
  UNION
  SELECT groups.lineage FROM groups WHERE groups.tenant_id = $(onlyTenantId) AND groups.purged_at IS NOT NULL
), removed AS (
  DELETE FROM attachments
  WHERE (attachments.lineage, attachments.name) IN (
    SELECT orphan.lineage, orphan.name FROM attachments AS orphan
    WHERE orphan.lineage = ANY (ARRAY(
      SELECT lineages.lineage FROM lineages
      WHERE NOT EXISTS (SELECT FROM groups WHERE groups.lineage = lineages.lineage AND groups.purged_at IS NULL)
    ))
    LIMIT $(limit) FOR UPDATE SKIP LOCKED
  )
  RETURNING attachments.file_id
), abandoned AS (
  UPDATE files SET touched_at = '-infinity' WHERE files.id IN (SELECT removed.file_id FROM removed)
)
SELECT FROM removed
