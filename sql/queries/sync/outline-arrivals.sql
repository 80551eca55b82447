-- The next arrivals, as three columns of 32-bit numbers. A size is twice the content's, plus one for a range.
SELECT encode(string_agg(int4send(ahead.number), ''::bytea), 'base64') AS numbers,
  encode(string_agg(int4send(ahead.count), ''::bytea), 'base64') AS counts,
  encode(string_agg(int4send(ahead.content_bytes * 2 + ahead.is_range::integer), ''::bytea), 'base64') AS sizes
FROM (
  SELECT run.number, run.count, run.content_bytes, run.is_range
  FROM arrivals AS run
  WHERE run.group_id = $(groupId) AND run.number BETWEEN $(first) AND $(last)
    AND NOT (run.number > $(ownAfter) AND run.number <= $(ownThrough))
  ORDER BY run.number
  LIMIT $(limit)
) AS ahead
