-- No row if another tenant has the key.
INSERT INTO api_keys (id, tenant_id, key_hash, prefix, signing_secret, created_at)
VALUES ($(id), $(tenantId), $(keyHash), $(prefix), $(signingSecret), $(createdAt))
ON CONFLICT DO NOTHING
RETURNING id
