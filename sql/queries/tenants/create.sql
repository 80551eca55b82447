INSERT INTO tenants (name, password_hash, open_bootstrap, max_bytes, max_groups, jwt, login_settings)
VALUES ($(name), $(passwordHash), $(openBootstrap), $(maxBytes), $(maxGroups), $(jwt), $(login))
ON CONFLICT (name) DO NOTHING
RETURNING id
