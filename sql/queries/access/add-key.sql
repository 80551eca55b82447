-- No row if another tenant has the key.
INSERT INTO api_keys (id, tenant_id, key_hash, prefix, signing_secret, created_at)
VALUES ($(id), $(tenantId), $(keyHash), $(prefix), $(signingSecret), $(createdAt))
ON CONFLICT (id) DO UPDATE SET prefix = excluded.prefix WHERE api_keys.tenant_id = excluded.tenant_id
RETURNING id
