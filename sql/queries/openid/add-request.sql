WITH expired AS (
  DELETE FROM openid_requests AS old WHERE old.tenant_id = $(tenantId) AND old.expires_at <= now()
)
INSERT INTO openid_requests (tenant_id, state_hash, code_verifier, return_origin, may_create_owner, expires_at)
SELECT active.tenant_id, $(stateHash), $(codeVerifier), $(returnOrigin), $(mayCreateOwner), now() + interval '5 minutes'
FROM openid_settings AS active WHERE active.tenant_id = $(tenantId) FOR KEY SHARE
