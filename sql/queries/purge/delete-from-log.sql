-- Deletes a log's next messages, bounded by rows and by bytes, and its next arrivals. Its state and keyrings go with the last of them.
WITH ahead AS (
  SELECT message.timestamp,
    sum(octet_length(message.content)) OVER (ORDER BY message.timestamp ROWS UNBOUNDED PRECEDING)
      - octet_length(message.content) < $(maxBytes) AS fits
  FROM messages AS message
  WHERE message.group_id = $(groupId) AND message.timestamp > $(lastTimestamp)
  ORDER BY message.timestamp
  LIMIT $(maxMessages)
), runs AS (
  SELECT run.number FROM arrivals AS run
  WHERE run.group_id = $(groupId) AND run.number > $(lastArrival)
  ORDER BY run.number
  LIMIT $(maxArrivals)
), batch AS (
  SELECT count(*) FILTER (WHERE ahead.fits) AS count,
    coalesce((SELECT last.timestamp FROM ahead AS last WHERE last.fits ORDER BY last.timestamp DESC LIMIT 1), $(lastTimestamp)) AS last_timestamp,
    coalesce((SELECT max(runs.number) FROM runs), $(lastArrival)) AS last_arrival,
    count(*) < $(maxMessages) AND bool_and(ahead.fits) IS NOT false AND (SELECT count(*) FROM runs) < $(maxArrivals) AS is_last
  FROM ahead
), deleted_messages AS (
  DELETE FROM messages AS message
  WHERE message.group_id = $(groupId) AND message.timestamp > $(lastTimestamp)
    AND message.timestamp <= (SELECT batch.last_timestamp FROM batch)
), deleted_arrivals AS (
  DELETE FROM arrivals AS run
  WHERE run.group_id = $(groupId) AND run.number > $(lastArrival) AND run.number <= (SELECT batch.last_arrival FROM batch)
), deleted_keyrings AS (
  DELETE FROM keyrings AS kept WHERE kept.group_id = $(groupId) AND (SELECT batch.is_last FROM batch)
), deleted_state AS (
  DELETE FROM group_states AS state WHERE state.group_id = $(groupId) AND (SELECT batch.is_last FROM batch)
)
SELECT batch.count AS messages, batch.last_timestamp AS "lastTimestamp", batch.last_arrival AS "lastArrival", batch.is_last AS "isLast"
FROM batch
