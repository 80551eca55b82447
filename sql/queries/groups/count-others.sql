-- An empty group counts while its first write may be under way. After that, the write has failed.
SELECT others.sure + (
    SELECT count(*) FROM states_of(others.unsure) AS state
    WHERE state.count > 0 OR (SELECT held.has_keyring FROM contents_of(state.group_id) AS held)
  ) AS count
FROM (
  SELECT count(*) FILTER (WHERE live.is_sure) AS sure, array_agg(live.id) FILTER (WHERE NOT live.is_sure) AS unsure
  FROM (
    SELECT groups.id,
      groups.kind = 'budget' OR groups.has_attachments OR groups.created_at > now() - interval '1 minute' AS is_sure
    FROM groups
    WHERE groups.tenant_id = $(tenantId) AND groups.deleted_at IS NULL AND NOT (groups.kind = $(kind) AND groups.name = $(name))
  ) AS live
) AS others
