SELECT settings, client_secret AS "clientSecret" FROM openid_settings WHERE tenant_id = $(tenantId)
