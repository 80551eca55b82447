-- The tenant with a name or, without one, each tenant that is served and needs a look. A plan that serves both expects few
-- tenants, so the joins on them are FULL JOINs, which cannot be nested loops.
WITH tenant AS (
  SELECT tenants.id, tenants.name, tenants.max_bytes, tenants.max_groups, tenants.group_bound, tenants.claimed_by_visitor,
    coalesce(openid.client_secret = $(noSecret), false) AS lacks_secret
  FROM tenants LEFT JOIN openid_settings AS openid ON openid.tenant_id = tenants.id
  WHERE tenants.name = $(name) OR ($(name)::text IS NULL AND NOT tenants.suspended)
), refusal AS (
  -- A refusal stands for a week, or until its device has synced. One about bank sync stands until that is set up.
  SELECT tenants.id, login.last_error AS kind, count(*) AS devices, max(login.last_error_at) AS last_at
  FROM tenants JOIN standing_logins AS login ON login.tenant_id = tenants.id
  WHERE (tenants.name = $(name) OR ($(name)::text IS NULL AND NOT tenants.suspended))
    AND login.last_error = ANY ($(reasons)::text[]) AND login.last_error_at > now() - interval '7 days'
    AND CASE
      WHEN login.last_error = 'bank-sync-not-offered' THEN tenants.bank_sync IS NULL
      ELSE login.last_error_at > coalesce(login.last_sync_at, '-infinity')
    END
  GROUP BY tenants.id, login.last_error
), refused AS (
  SELECT refusal.id,
    json_agg(json_build_object('kind', refusal.kind, 'devices', refusal.devices, 'lastAt', refusal.last_at)) AS refusals
  FROM refusal GROUP BY refusal.id
)
SELECT tenant.name, coalesce(used_up.live, 0) AS "liveShare", coalesce(used_up.kept, 0) AS "keptShare",
  -- Many hosts give a household just as many budgets as it has, so this is told only about one tenant.
  CASE WHEN $(name)::text IS NULL OR tenant.max_groups IS NULL OR tenant.group_bound < tenant.max_groups THEN false
    ELSE (SELECT used.groups FROM tenant_usage AS used WHERE used.tenant_id = tenant.id) >= tenant.max_groups
  END AS "hasAllGroups",
  tenant.claimed_by_visitor AS "isClaimedByVisitor", tenant.lacks_secret AS "lacksSecret",
  coalesce(refused.refusals, '[]') AS refusals
FROM tenant
  FULL JOIN storage_of_each(ARRAY(SELECT limited.id FROM tenant AS limited WHERE limited.max_bytes IS NOT NULL)) AS stored
    ON stored.tenant_id = tenant.id
  FULL JOIN refused ON refused.id = tenant.id,
  LATERAL (
    -- A quota of nothing is used up.
    SELECT CASE tenant.max_bytes WHEN 0 THEN 1 ELSE stored.live::float8 / tenant.max_bytes END AS live,
      CASE tenant.max_bytes WHEN 0 THEN 1 ELSE stored.firm::float8 / tenant.max_bytes / $(keptPerQuota)::integer END AS kept
  ) AS used_up
WHERE $(name)::text IS NOT NULL OR tenant.claimed_by_visitor OR tenant.lacks_secret OR refused.id IS NOT NULL
  OR greatest(used_up.live, used_up.kept) >= $(nearlyFull)
ORDER BY tenant.name
