-- Five tables hold a group's data, and Citus can distribute them by the group's id: group_states, messages, arrivals,
-- keyrings and attachment_chunks. Citus cannot join those to the others, so a statement that needs both finds the id
-- first and calls one of these functions. They use $1 and $2, since a later column could shadow a parameter's name.

-- The log that was live when the upload began. It says where the chunks are, and no compaction changes it.
ALTER TABLE attachments ADD group_id integer NOT NULL DEFAULT 0;
UPDATE attachments SET group_id = groups.id FROM groups WHERE groups.uid = attachments.lineage;
ALTER TABLE attachments ALTER group_id DROP DEFAULT;

ALTER TABLE attachment_chunks ADD group_id integer, DROP CONSTRAINT attachment_chunks_attachment_id_fkey, DROP CONSTRAINT attachment_chunks_pkey;
UPDATE attachment_chunks SET group_id = attachments.group_id FROM attachments WHERE attachments.id = attachment_chunks.attachment_id;
ALTER TABLE attachment_chunks ADD PRIMARY KEY (group_id, attachment_id, number);

-- PostgreSQL inlines those that read, so they cost what a join does. sql/citus/functions.sql lists them.
-- Each table is matched to $1 itself, since Citus asks every shard if one is only joined to another, or if
-- an array is empty.

CREATE FUNCTION state_of(integer) RETURNS TABLE (
  group_id integer, count bigint, bytes bigint, hash integer, arrival integer, mark bigint, revision bigint,
  updated_at timestamptz, keyring_tag text
) LANGUAGE sql STABLE AS $$
  SELECT state.group_id, state.count, state.bytes, state.hash, state.arrival, state.mark, state.revision, state.updated_at,
    (SELECT kept.tag FROM keyrings AS kept WHERE kept.group_id = $1 ORDER BY kept.version DESC LIMIT 1)
  FROM group_states AS state WHERE state.group_id = $1
$$;

CREATE FUNCTION states_of(integer[]) RETURNS TABLE (
  group_id integer, count bigint, bytes bigint, hash integer, updated_at timestamptz
) LANGUAGE sql STABLE AS $$
  SELECT state.group_id, state.count, state.bytes, state.hash, state.updated_at
  FROM group_states AS state WHERE state.group_id = ANY ($1) AND cardinality($1) > 0
$$;

CREATE FUNCTION mark_of(integer, integer) RETURNS TABLE (mark bigint) LANGUAGE sql STABLE AS $$
  SELECT run.mark FROM arrivals AS run WHERE run.group_id = $1 AND run.number = $2
$$;

-- This goes by the rows, and so is right also where the state row is damaged.
CREATE FUNCTION contents_of(integer) RETURNS TABLE (has_messages boolean, has_keyring boolean) LANGUAGE sql STABLE AS $$
  SELECT (SELECT true FROM messages AS message WHERE message.group_id = $1 LIMIT 1) IS NOT NULL,
    (SELECT true FROM keyrings AS kept WHERE kept.group_id = $1 LIMIT 1) IS NOT NULL
$$;

-- For a write, and so an upsert, which takes no predicate lock. Citus would send a CTE's result to every worker.
CREATE FUNCTION last_arrival_of(integer, OUT integer) LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO group_states AS state (group_id) VALUES ($1) ON CONFLICT (group_id) DO UPDATE SET arrival = state.arrival
  RETURNING state.arrival INTO $2;
END $$;

-- Being volatile, it sees the row as it is now, and not as it was when the calling statement began.
CREATE FUNCTION budget_version(integer) RETURNS xid LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT budgets.xmin FROM budgets WHERE budgets.group_id = $1);
END $$;

-- Citus commits one worker and then the coordinator's own tables, and a crash between the two would keep half. An
-- INSERT from a SELECT makes it commit in two phases instead, even if it has no row.
CREATE FUNCTION commit_in_two_phases() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO group_states (group_id) SELECT 0 WHERE false;
END $$;

CREATE FUNCTION add_state(integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM commit_in_two_phases();
  INSERT INTO group_states (group_id) VALUES ($1) ON CONFLICT DO NOTHING;
END $$;

-- Sets or clears a group's tombstone, after any write under way. Returns whether it has messages or a keyring.
-- On Citus the row's last change may not be visible yet. An upsert waits for that, where an UPDATE would pass it by.
CREATE FUNCTION set_deleted(integer, boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM commit_in_two_phases();
  INSERT INTO group_states (group_id, is_deleted) VALUES ($1, true) ON CONFLICT (group_id) DO UPDATE SET is_deleted = $2;
  RETURN EXISTS (SELECT FROM state_of($1) AS state WHERE state.arrival > 0 OR state.keyring_tag IS NOT NULL);
END $$;

-- Returns whether the group is live. The revision is a parameter because Citus refuses random() in an UPDATE.
CREATE FUNCTION revise_state(integer, bigint DEFAULT random() * 2 ^ 48) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM commit_in_two_phases();
  UPDATE group_states AS state SET revision = $2 WHERE state.group_id = $1;
  RETURN EXISTS (SELECT FROM group_states AS state WHERE state.group_id = $1 AND NOT state.is_deleted);
END $$;

CREATE FUNCTION store_chunk(integer, uuid, integer, bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM commit_in_two_phases();
  INSERT INTO attachment_chunks (group_id, attachment_id, number, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;
END $$;

-- It rises whenever a shard moves, and is null without Citus.
CREATE FUNCTION newest_placement() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  IF to_regclass('pg_dist_placement') IS NULL THEN RETURN NULL; END IF;
  RETURN (SELECT max(placementid) FROM pg_dist_placement);
END $$;

-- Whether a worker has only prepared a commit that the caller sees on the coordinator.
CREATE FUNCTION has_unfinished_commits() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM run_command_on_workers('SELECT string_agg(gid, '' '') FROM pg_prepared_xacts') AS worker
      JOIN pg_dist_transaction AS decided ON decided.gid = ANY (string_to_array(worker.result, ' '))
  );
END $$;

CREATE OR REPLACE FUNCTION revise_budget_group() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM revise_state(OLD.group_id) WHERE OLD.group_id IS NOT NULL;
  RETURN NULL;
END $$;

CREATE OR REPLACE VIEW tenant_usage AS
SELECT tenants.id AS tenant_id, logs.groups, logs.messages,
  (logs.bytes + budget_files.bytes + attached.bytes)::bigint AS bytes
FROM tenants,
  LATERAL (
    SELECT array_agg(groups.id) AS ids,
      array_agg(groups.id) FILTER (WHERE groups.kind = 'budget' OR groups.has_attachments) AS shown_when_empty
    FROM groups WHERE groups.tenant_id = tenants.id AND groups.deleted_at IS NULL
  ) AS live,
  LATERAL (
    -- An app's group exists for its users only from its first message, keyring or attachment.
    SELECT count(*) FILTER (
        WHERE state.count > 0 OR state.group_id = ANY (live.shown_when_empty)
          OR (SELECT held.has_keyring FROM contents_of(state.group_id) AS held)
      ) AS groups,
      coalesce(sum(state.count), 0)::bigint AS messages,
      coalesce(sum(state.bytes), 0) AS bytes
    FROM states_of(live.ids) AS state
  ) AS logs,
  LATERAL (
    SELECT coalesce(sum(files.bytes), 0) AS bytes
    FROM budgets JOIN files ON files.id = budgets.file_id
    WHERE budgets.tenant_id = tenants.id
  ) AS budget_files,
  LATERAL (
    -- An upload counts in full from its start. Each costs 200 bytes more, so that the quota also bounds their number.
    SELECT coalesce(sum(attachments.bytes + 200), 0) AS bytes
    FROM groups JOIN attachments ON attachments.lineage = coalesce(groups.lineage, groups.uid)
    WHERE groups.tenant_id = tenants.id AND groups.deleted_at IS NULL AND attachments.deleted_at IS NULL
  ) AS attached;
