-- The tenant with a name or, without one, each tenant that is served and needs a look.
WITH tenant AS (
  SELECT tenants.id, tenants.name, tenants.max_bytes, tenants.max_groups, tenants.group_bound, tenants.claimed_by_visitor,
    tenants.bank_sync IS NOT NULL AS has_bank_sync, coalesce(openid.client_secret = $(noSecret), false) AS lacks_secret
  FROM tenants LEFT JOIN openid_settings AS openid ON openid.tenant_id = tenants.id
  WHERE tenants.name = $(name) OR ($(name)::text IS NULL AND NOT tenants.suspended)
), stored AS (
  -- A quota of nothing is used up.
  SELECT limited.id, coalesce(storage.live::float8 / nullif(limited.max_bytes, 0), 1) AS live_share,
    coalesce(storage.firm::float8 / nullif(limited.max_bytes, 0) / $(keptPerQuota)::integer, 1) AS kept_share
  FROM storage_of_each(ARRAY(SELECT tenant.id FROM tenant WHERE tenant.max_bytes IS NOT NULL)) AS storage
    JOIN tenants AS limited ON limited.id = storage.tenant_id
), refusal AS (
  -- A refusal stands for a week, or until its device has synced. One about bank sync stands until that is set up.
  SELECT tenant.id, login.last_error AS kind, count(*) AS devices, max(login.last_error_at) AS last_at
  FROM tenant JOIN standing_logins AS login ON login.tenant_id = tenant.id
  WHERE login.last_error = ANY ($(reasons)::text[]) AND login.last_error_at > now() - interval '7 days'
    AND CASE
      WHEN login.last_error = 'bank-sync-not-offered' THEN NOT tenant.has_bank_sync
      ELSE login.last_error_at > coalesce(login.last_sync_at, '-infinity')
    END
  GROUP BY tenant.id, login.last_error
), refused AS (
  SELECT refusal.id,
    json_agg(json_build_object('kind', refusal.kind, 'devices', refusal.devices, 'lastAt', refusal.last_at)) AS refusals
  FROM refusal GROUP BY refusal.id
)
SELECT tenant.name, coalesce(stored.live_share, 0) AS "liveShare", coalesce(stored.kept_share, 0) AS "keptShare",
  -- Many hosts give a household just as many budgets as it has, so this is told only about one tenant.
  CASE WHEN $(name)::text IS NULL OR tenant.max_groups IS NULL OR tenant.group_bound < tenant.max_groups THEN false
    ELSE (SELECT used.groups FROM tenant_usage AS used WHERE used.tenant_id = tenant.id) >= tenant.max_groups
  END AS "hasAllGroups",
  tenant.claimed_by_visitor AS "isClaimedByVisitor", tenant.lacks_secret AS "lacksSecret",
  coalesce(refused.refusals, '[]') AS refusals
FROM tenant LEFT JOIN stored ON stored.id = tenant.id LEFT JOIN refused ON refused.id = tenant.id
WHERE $(name)::text IS NOT NULL OR tenant.claimed_by_visitor OR tenant.lacks_secret OR refused.id IS NOT NULL
  OR greatest(stored.live_share, stored.kept_share) >= $(nearlyFull)
ORDER BY tenant.name
