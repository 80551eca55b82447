-- breaking
DROP FUNCTION kept_data;

-- Only the chunks that have arrived count.
CREATE FUNCTION bytes_received(file files) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN least(file.bytes, file.received::bigint * file.chunk_bytes);

-- All that the tenants $1 keep or, with $2, that they keep for the groups which those users made. This is the one place that
-- says what each thing costs. The places are:
--
--   live        what the quota itself counts
--   keyring     an account, a live group's keyring, and the ids of its deleted attachments
--   trash       what was deleted, reset or displaced, and the oldest file of each kept log, which rollbacks need
--   replaced    a log that a compaction replaced, or any other replaced file of a kept log
--   unfinished  an import, a rollback's copy or a file that is on its way
--   compacting  the newest unfinished compaction of a live log
--   superseded  any other unfinished compaction
--   purging     what nothing refers to any more
--   reserved    not data, but the room that a live log still needs to be compacted
--
-- Planning this takes twenty times as long as running it for a small tenant, so one plan serves every call. That plan must
-- suit any size. So each join is a look-up in an index, which OFFSET 0 holds it to, or a FULL JOIN, which is no nested loop.
CREATE FUNCTION kept_data(uuid[], text[] DEFAULT NULL)
RETURNS TABLE (tenant_id uuid, creator text, place text, bytes bigint, lineage uuid, entry_id uuid, import_id uuid)
LANGUAGE plpgsql STABLE SET jit = off SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN QUERY
  WITH owned AS (
    SELECT groups.tenant_id, NULL::text AS creator, groups.id, groups.kind, groups.lineage, groups.deleted_at FROM groups
    WHERE $2 IS NULL AND groups.tenant_id = ANY ($1) AND groups.purged_at IS NULL
    UNION ALL
    SELECT tenant.id, maker.name, made.id, made.kind, made.lineage, made.deleted_at
    FROM unnest($1) AS tenant (id), unnest($2) AS maker (name),
      LATERAL (
        SELECT shared.lineage FROM shared_groups AS shared WHERE shared.tenant_id = tenant.id AND shared.creator = maker.name OFFSET 0
      ) AS shared,
      LATERAL (SELECT groups.* FROM groups WHERE groups.lineage = shared.lineage AND groups.purged_at IS NULL OFFSET 0) AS made
  ), log AS (
    SELECT groups.tenant_id, groups.creator, groups.id, groups.kind, groups.lineage, entry.id AS entry_id, staged.import_id,
      CASE
        WHEN groups.deleted_at IS NULL THEN 'live'
        WHEN entry.kind = 'replaced-log' THEN 'replaced'
        WHEN entry.id IS NOT NULL THEN 'trash'
        WHEN staged.import_id IS NULL THEN 'purging'
        WHEN staged.replaced_log_id IS NULL THEN 'unfinished'
        WHEN staged.is_current AND groups.id = (
          SELECT max(rival.group_id) FROM imports JOIN staged_groups AS rival ON rival.import_id = imports.id
          WHERE imports.tenant_id = groups.tenant_id AND imports.replaced_log_id = staged.replaced_log_id
        ) THEN 'compacting'
        ELSE 'superseded'
      END AS place
    FROM owned AS groups
      LEFT JOIN LATERAL (
        SELECT trash.id, trash.kind FROM trash WHERE groups.deleted_at IS NOT NULL AND trash.group_id = groups.id LIMIT 1
      ) AS entry ON true
      LEFT JOIN LATERAL (
        SELECT imports.id AS import_id, imports.replaced_log_id, replaced.deleted_at IS NULL AS is_current
        FROM staged_groups
          JOIN imports ON imports.id = staged_groups.import_id
          LEFT JOIN groups AS replaced ON replaced.id = imports.replaced_log_id
        WHERE groups.deleted_at IS NOT NULL AND staged_groups.group_id = groups.id
        LIMIT 1
      ) AS staged ON true
  ), sized AS (
    SELECT log.tenant_id, log.creator, log.kind, log.lineage, log.entry_id, log.import_id, coalesce(size.bytes, 0) AS bytes,
      CASE WHEN log.place = 'live' AND size.is_keyring THEN 'keyring' ELSE log.place END AS place
    FROM sizes_of(ARRAY(SELECT listed.id FROM log AS listed)) AS size FULL JOIN log ON log.id = size.group_id
  ), family AS (
    SELECT log.tenant_id, log.creator, log.lineage,
      CASE
        WHEN bool_or(log.place = 'live') THEN 'live'
        WHEN bool_or(log.entry_id IS NOT NULL) THEN 'trash'
        WHEN bool_or(log.place = 'unfinished') THEN 'unfinished'
        ELSE 'purging'
      END AS place
    FROM log WHERE (SELECT true FROM attachments WHERE attachments.lineage = log.lineage LIMIT 1)
    GROUP BY log.lineage, log.tenant_id, log.creator
  ), unattached AS (
    SELECT files.tenant_id, NULL::text AS creator, files.id, files.touched_at, bytes_received(files) AS bytes FROM files
    WHERE $2 IS NULL AND files.tenant_id = ANY ($1) AND (
      SELECT attachments.lineage IN (SELECT family.lineage FROM family) FROM attachments WHERE attachments.file_id = files.id
    ) IS NOT true
    UNION ALL
    SELECT family.tenant_id, family.creator, deleted.*
    FROM family,
      LATERAL (SELECT trash.file_id FROM trash WHERE trash.lineage = family.lineage OFFSET 0) AS entry,
      LATERAL (SELECT files.id, files.touched_at, bytes_received(files) FROM files WHERE files.id = entry.file_id OFFSET 0) AS deleted
    WHERE $2 IS NOT NULL
  )
  SELECT sized.tenant_id, sized.creator, sized.place, sized.bytes, sized.lineage, sized.entry_id, sized.import_id FROM sized
  UNION ALL
  SELECT sized.tenant_id, sized.creator, 'reserved',
    greatest(0, sum(CASE sized.place WHEN 'live' THEN sized.bytes ELSE -sized.bytes END))::bigint, sized.lineage, NULL, NULL
  FROM sized WHERE sized.kind = 'app' AND sized.place IN ('live', 'compacting')
  GROUP BY sized.lineage, sized.tenant_id, sized.creator
  UNION ALL
  -- An attachment's id costs 200 bytes, also once it is deleted, so that the quota bounds their number.
  SELECT family.tenant_id, family.creator,
    CASE WHEN attached.file_id IS NULL AND family.place = 'live' THEN 'keyring' ELSE family.place END,
    200 + coalesce((SELECT bytes_received(files) FROM files WHERE files.id = attached.file_id), 0), family.lineage, NULL, NULL
  FROM family, LATERAL (SELECT attachments.file_id FROM attachments WHERE attachments.lineage = family.lineage OFFSET 0) AS attached
  UNION ALL
  SELECT files.tenant_id, files.creator,
    CASE
      WHEN (SELECT true FROM budgets WHERE budgets.file_id = files.id LIMIT 1) THEN 'live'
      WHEN named.count = 1 AND named.entry_id IN (
        SELECT kept.entry_id FROM files_of_kept_logs AS kept WHERE kept.tenant_id = ANY ($1) AND NOT kept.is_oldest
      ) THEN 'replaced'
      WHEN named.count > 0 THEN 'trash'
      WHEN files.touched_at < now() - interval '1 day' THEN 'purging'
      ELSE 'unfinished'
    END,
    files.bytes, NULL, named.entry_id, NULL
  FROM unattached AS files,
    LATERAL (SELECT count(*) AS count, (array_agg(trash.id))[1] AS entry_id FROM trash WHERE trash.file_id = files.id) AS named
  UNION ALL
  SELECT dropped.tenant_id, NULL, 'purging', dropped.bytes, NULL, NULL, NULL FROM dropped_files AS dropped
  WHERE $2 IS NULL AND dropped.tenant_id = ANY ($1)
  UNION ALL
  SELECT accounts.tenant_id, NULL, 'keyring', octet_length(accounts.keyring), NULL, NULL, NULL FROM accounts
  WHERE $2 IS NULL AND accounts.tenant_id = ANY ($1);
END $$;

-- Citus can only plan this for the values of one call.
ALTER FUNCTION sizes_of SET plan_cache_mode = auto;

-- A row for each of the tenants $1 or, with $2, for each of those users. "firm" is what cannot give way to new data, the
-- reserved room included.
CREATE FUNCTION storage_of_each(uuid[], text[] DEFAULT NULL) RETURNS TABLE (
  tenant_id uuid, creator text, live bigint, keyring bigint, trash bigint, replaced bigint, unfinished bigint, purging bigint,
  reserved bigint, total bigint, firm bigint
) LANGUAGE sql STABLE AS $$
  SELECT kept.tenant_id, kept.creator, coalesce(sum(kept.bytes) FILTER (WHERE kept.place = 'live'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place = 'keyring'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place = 'trash'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place = 'replaced'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place IN ('unfinished', 'compacting', 'superseded')), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place = 'purging'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place = 'reserved'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place <> 'reserved'), 0)::bigint,
    coalesce(sum(kept.bytes) FILTER (WHERE kept.place NOT IN ('replaced', 'superseded', 'purging')), 0)::bigint
  FROM (
    SELECT found.tenant_id, found.creator, found.place, found.bytes FROM kept_data($1, $2) AS found
    UNION ALL
    SELECT tenant.id, maker.name, NULL, 0 FROM unnest($1) AS tenant (id), unnest(coalesce($2, '{NULL}')) AS maker (name)
  ) AS kept
  GROUP BY kept.tenant_id, kept.creator
$$;

CREATE OR REPLACE FUNCTION storage_of(uuid, text DEFAULT NULL) RETURNS TABLE (
  live bigint, keyring bigint, trash bigint, replaced bigint, unfinished bigint, purging bigint, reserved bigint,
  total bigint, firm bigint
) LANGUAGE sql STABLE AS $$
  SELECT stored.live, stored.keyring, stored.trash, stored.replaced, stored.unfinished, stored.purging, stored.reserved,
    stored.total, stored.firm
  FROM storage_of_each(ARRAY[$1], nullif(ARRAY[$2], '{NULL}')) AS stored
$$;
