WITH saved_prefs AS (
  INSERT INTO prefs (tenant_id, entries) SELECT $(tenantId), $(prefs)::text::jsonb WHERE $(prefs) IS NOT NULL
  ON CONFLICT (tenant_id) DO UPDATE SET entries = excluded.entries
)
UPDATE tenants SET account_id = $(accountId), password_hash = $(passwordHash), open_bootstrap = $(openBootstrap),
  suspended = $(suspended), max_bytes = $(maxBytes), max_groups = $(maxGroups), jwt = $(jwt), created_at = $(createdAt),
  login_settings = $(login), bank_sync = $(bankSync)
WHERE tenants.id = $(tenantId)
