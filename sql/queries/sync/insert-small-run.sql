-- Does what insert-messages.sql does, for one small run. Citus sends a bare INSERT of VALUES straight to its shard and
-- commits it in one phase. It sends the values as text, though, which is too slow for a large page.
-- As the argument of unnest, the arrival's number is worked out once, and not for each row.
INSERT INTO messages (group_id, arrival, is_encrypted, timestamp, content)
VALUES ($(groupId), unnest(array_fill(last_arrival_of($(groupId)) + 1, ARRAY[cardinality($(timestamps)::bytea[])])),
  unnest($(areEncrypted)::boolean[]), unnest($(timestamps)::bytea[]), unnest($(contents)::bytea[]))
ON CONFLICT DO NOTHING
RETURNING timestamp
