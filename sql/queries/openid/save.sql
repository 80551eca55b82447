-- Logins that are under way were begun with the former settings.
WITH dropped AS (
  DELETE FROM openid_requests WHERE openid_requests.tenant_id = $(tenantId)
)
INSERT INTO openid_settings (tenant_id, settings, client_secret) VALUES ($(tenantId), $(settings), $(clientSecret))
ON CONFLICT (tenant_id) DO UPDATE SET settings = excluded.settings, client_secret = excluded.client_secret
