SELECT id, key_hash AS "keyHash", prefix, signing_secret AS "signingSecret", created_at AS "createdAt"
FROM api_keys WHERE tenant_id = $(tenantId) ORDER BY created_at, id
