-- Stretches of arrivals, each packed as src/sync/stored-page.ts describes. A stretch is one arrival, or several ranges
-- in a row, which one scan finds. Of the first, only the timestamps above $(after), and of each at most $(limit).
-- Returns nothing if they pass $(maxReplyBytes), or once the group is deleted, since the purge may have begun.
SELECT run.number, run.mark, packed.timestamps, packed.sizes, packed.contents
FROM unnest($(firsts)::integer[], $(lasts)::integer[]) WITH ORDINALITY AS stretch (first, last, rank),
  LATERAL (
    SELECT ending.number, ending.mark, ending.is_range, ending.keys,
      CASE WHEN stretch.rank = 1 THEN $(after) ELSE ''::bytea END AS above,
      CASE WHEN stretch.first = stretch.last THEN ending.keys[1] ELSE (
        SELECT opening.keys[1] FROM arrivals AS opening WHERE opening.group_id = $(groupId) AND opening.number = stretch.first
      ) END AS lowest
    FROM arrivals AS ending
    WHERE ending.group_id = $(groupId) AND ending.number = stretch.last
    LIMIT 1
  ) AS run,
  LATERAL (
    SELECT encode(string_agg(found.timestamp, '\x00'::bytea), 'base64') AS timestamps,
      encode(string_agg(int4send(octet_length(found.content) * 2 + found.is_encrypted::integer), ''::bytea), 'base64') AS sizes,
      encode(string_agg(found.content, ''::bytea), 'base64') AS contents
    FROM (
      (
        SELECT message.is_encrypted, message.timestamp, message.content
        FROM messages AS message
        WHERE run.is_range AND message.group_id = $(groupId) AND message.timestamp BETWEEN run.lowest AND run.keys[2]
          AND message.timestamp > run.above AND message.arrival BETWEEN stretch.first AND stretch.last
        ORDER BY message.timestamp
        LIMIT $(limit)
      ) UNION ALL (
        SELECT listed.is_encrypted, listed.timestamp, listed.content
        FROM unnest(run.keys) WITH ORDINALITY AS wanted (timestamp, rank),
          LATERAL (
            SELECT message.arrival, message.is_encrypted, message.timestamp, message.content
            FROM messages AS message
            WHERE message.group_id = $(groupId) AND message.timestamp = wanted.timestamp
            LIMIT 1
          ) AS listed
        WHERE NOT run.is_range AND wanted.timestamp > run.above AND listed.arrival = run.number
        ORDER BY wanted.rank
        LIMIT $(limit)
      )
    ) AS found
  ) AS packed
WHERE NOT (SELECT state.is_deleted FROM group_states AS state WHERE state.group_id = $(groupId))
  AND ($(maxReplyBytes)::bigint IS NULL OR $(maxReplyBytes) >= (
    SELECT sum(sized.content_bytes / 3 * 4 + sized.count * 100) FROM arrivals AS sized
    WHERE sized.group_id = $(groupId) AND sized.number = ANY ($(lasts))
  ))
ORDER BY stretch.rank
