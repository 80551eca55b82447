SELECT FROM groups JOIN tenants ON tenants.id = groups.tenant_id
WHERE groups.id = $(groupId) AND groups.deleted_at IS NULL AND tenants.erased_at IS NULL
