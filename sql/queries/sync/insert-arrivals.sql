-- An array of arrays must be rectangular, so the timestamps of all arrivals come in one, and each takes its slice.
-- With SELECT in place of VALUES, Citus would copy the rows to their shard, and commit in two phases.
INSERT INTO arrivals (group_id, mark, number, count, content_bytes, is_range, keys)
VALUES ($(groupId), $(mark), unnest($(numbers)::integer[]), unnest($(counts)::integer[]),
  unnest($(contentBytes)::integer[]), unnest($(areRanges)::boolean[]),
  ($(timestamps)::bytea[])[unnest($(sliceStarts)::integer[]):unnest($(sliceEnds)::integer[])])
