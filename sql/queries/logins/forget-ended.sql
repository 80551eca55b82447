-- An expired login stays for a while, so that its app is told why, and keeps its encryption keys.
DELETE FROM actual_logins AS login USING tenants AS tenant
WHERE tenant.id = $(tenantId) AND login.tenant_id = tenant.id AND NOT login.is_imported
  AND (login.password_mark <> password_mark(tenant.password_hash) OR login.expires_at < now() - interval '90 days')
