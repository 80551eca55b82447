-- Ends the log with a new arrival, and moves into it those of the given rows that are still in their old arrival.
-- They are probed one by one: with stale statistics, a join would compare every row with every timestamp.
WITH moved AS (
  UPDATE messages SET arrival = $(number)
  WHERE messages.group_id = $(groupId) AND messages.ctid = ANY (ARRAY(
    SELECT found.ctid
    FROM unnest($(timestamps)::bytea[], $(oldArrivals)::integer[]) AS stray (timestamp, old_arrival),
      LATERAL (
        SELECT message.ctid, message.arrival FROM messages AS message
        WHERE message.group_id = $(groupId) AND message.timestamp = stray.timestamp
        LIMIT 1
      ) AS found
    WHERE found.arrival = stray.old_arrival
  ))
  RETURNING messages.timestamp, octet_length(messages.content) AS size
), recorded AS (
  INSERT INTO arrivals (group_id, number, mark, count, content_bytes, is_range, keys)
  SELECT $(groupId), $(number), $(mark), count(*), coalesce(sum(moved.size), 0), false,
    coalesce(array_agg(moved.timestamp ORDER BY moved.timestamp), '{}')
  FROM moved
)
UPDATE group_states AS state SET arrival = $(number), mark = $(mark) WHERE state.group_id = $(groupId)
