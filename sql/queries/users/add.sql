-- No row if the name, the id or the identity is taken.
INSERT INTO actual_users (tenant_id, id, user_name, display_name, role, is_enabled, is_owner, issuer, subject)
VALUES ($(tenantId), $(id), $(userName), $(displayName), $(role), $(enabled), $(owner), $(issuer), $(subject))
ON CONFLICT DO NOTHING
RETURNING id
