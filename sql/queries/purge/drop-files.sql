-- Drops the files that nothing keeps, and that are not an upload in progress. An attachment keeps only a complete one.
-- Foreign keys refuse if a budget or the trash has named one meanwhile.
WITH dropped AS (
  DELETE FROM files
  WHERE files.id IN (
    SELECT idle.id FROM files AS idle
    WHERE ($(onlyTenantId)::uuid IS NULL OR idle.tenant_id = $(onlyTenantId))
      AND (
        idle.touched_at < now() - interval '1 day'
        OR idle.tenant_id IN (SELECT tenants.id FROM tenants WHERE tenants.erased_at IS NOT NULL)
      )
      AND NOT EXISTS (SELECT FROM budgets WHERE budgets.file_id = idle.id)
      AND NOT EXISTS (SELECT FROM trash WHERE trash.file_id = idle.id)
      AND NOT EXISTS (SELECT FROM attachments WHERE attachments.file_id = idle.id AND idle.is_complete)
    LIMIT $(limit) FOR UPDATE SKIP LOCKED
  )
  RETURNING files.id, files.tenant_id, files.group_id, bytes_received(files)
)
INSERT INTO dropped_files (id, tenant_id, group_id, bytes) SELECT * FROM dropped RETURNING id
