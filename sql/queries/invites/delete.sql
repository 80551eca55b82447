DELETE FROM tenant_invites WHERE tenant_id = $(tenantId) AND secret_hash = $(secretHash) RETURNING tenant_id
