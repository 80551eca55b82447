-- The tenant with a name or, without one, a page of all tenants.
WITH listed AS (
  SELECT named.id FROM tenants AS named WHERE named.name = $(name)
  UNION ALL
  (
    SELECT page.id FROM tenants AS page WHERE $(name)::text IS NULL AND page.name > $(after) AND strpos(page.name, $(search)) > 0
    ORDER BY page.name
    LIMIT $(limit)
  )
)
SELECT tenant.name, tenant.suspended, tenant.open_bootstrap AS "openBootstrap",
  tenant.password_hash IS NOT NULL AS "hasPassword", tenant.jwt, tenant.login_settings AS login,
  CASE WHEN tenant.bank_sync IS NOT NULL THEN json_build_object('url', tenant.bank_sync -> 'url') END AS "bankSync",
  EXISTS (SELECT FROM openid_settings WHERE openid_settings.tenant_id = tenant.id) AS "hasOpenId",
  json_build_object('maxBytes', tenant.max_bytes, 'maxGroups', tenant.max_groups, 'maxBytesPerUser', tenant.max_bytes_per_user) AS quota,
  (
    SELECT json_build_object('groups', used.groups, 'messages', used.messages, 'bytes', stored.live)
    FROM tenant_usage AS used WHERE used.tenant_id = tenant.id
  ) AS usage,
  json_build_object(
    'bytes', stored.total, 'keyrings', stored.keyring, 'trash', stored.trash, 'replaced', stored.replaced,
    'unfinished', stored.unfinished, 'purging', stored.purging, 'reserved', stored.reserved,
    'maxBytes', tenant.max_bytes * $(keptPerQuota)::integer
  ) AS kept,
  (
    -- Only Actual's syncs are recorded. Elsewhere, and where none is yet, the last write stands in.
    SELECT greatest(
      max(state.updated_at) FILTER (WHERE (state.group_id = ANY (live.budget_ids)) IS NOT true),
      coalesce(
        (SELECT max(logins.last_sync_at) FROM logins WHERE logins.tenant_id = tenant.id),
        max(state.updated_at) FILTER (WHERE state.group_id = ANY (live.budget_ids))
      )
    )
    FROM (
      SELECT array_agg(groups.id) AS ids, array_agg(groups.id) FILTER (WHERE groups.kind = 'budget') AS budget_ids
      FROM groups WHERE groups.tenant_id = tenant.id AND groups.deleted_at IS NULL
    ) AS live, states_of(live.ids) AS state
    WHERE state.count > 0
  ) AS "lastSyncAt",
  tenant.created_at AS "createdAt"
FROM storage_of_each(ARRAY(SELECT listed.id FROM listed)) AS stored,
  LATERAL (SELECT * FROM tenants WHERE tenants.id = stored.tenant_id OFFSET 0) AS tenant
ORDER BY tenant.name
