DELETE FROM openid_requests WHERE tenant_id = $(tenantId) AND state_hash = $(stateHash) AND expires_at > now()
RETURNING code_verifier AS "codeVerifier", return_origin AS "returnOrigin", may_create_owner AS "mayCreateOwner"
