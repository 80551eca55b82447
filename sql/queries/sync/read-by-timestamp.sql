-- The next messages by timestamp, as the group stood at one arrival, packed as src/sync/stored-page.ts describes.
-- Contents over $(largeBytes) are set aside, which bounds the work without a running total. They are fetched
-- afterwards, unless the page's mean is that large too. Then all contents are withheld.
SELECT page.timestamps, page.sizes,
  CASE
    WHEN page.large IS NULL THEN encode(page.small, 'base64')
    WHEN page.bytes <= $(limit)::bigint * $(largeBytes)::integer THEN encode(coalesce(page.small, '') || (
      SELECT string_agg(fetched.content, ''::bytea ORDER BY wanted.rank DESC)
      FROM unnest(page.large) WITH ORDINALITY AS wanted (timestamp, rank),
        LATERAL (
          SELECT message.content FROM messages AS message
          WHERE message.group_id = $(groupId) AND message.timestamp = wanted.timestamp
          LIMIT 1
        ) AS fetched
    ), 'base64')
  END AS contents,
  EXISTS (SELECT FROM group_states AS state WHERE state.group_id = $(groupId) AND NOT state.is_deleted) AS "isLive"
FROM (
  SELECT encode(string_agg(found.timestamp, '\x00'::bytea), 'base64') AS timestamps,
    encode(string_agg(int4send(found.size * 2 + found.is_encrypted::integer), ''::bytea), 'base64') AS sizes,
    string_agg(found.content, ''::bytea) FILTER (WHERE found.size <= $(largeBytes)) AS small,
    array_agg(found.timestamp) FILTER (WHERE found.size > $(largeBytes)) AS large,
    sum(found.size) AS bytes
  FROM (
    SELECT message.timestamp, message.is_encrypted, message.content, octet_length(message.content) AS size
    FROM messages AS message
    WHERE message.group_id = $(groupId) AND message.timestamp > $(after)
      AND message.arrival <= $(throughArrival) AND NOT message.arrival <@ $(withoutArrivals)::int4multirange
    ORDER BY message.timestamp
    LIMIT $(limit)
  ) AS found
) AS page
