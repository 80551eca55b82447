UPDATE tenants SET has_imported_users = true WHERE id = $(tenantId) AND NOT has_imported_users RETURNING id
