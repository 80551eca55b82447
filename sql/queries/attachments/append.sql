-- A repeat changes no chunk, but touches the row, so that its commit too waits for the standbys.
WITH grown AS (
  UPDATE attachments SET received = greatest(attachments.received, $(number)::integer + 1), touched_at = now()
  WHERE attachments.id = $(id) AND attachments.received >= $(number)
    AND attachments.lineage IS NOT NULL AND attachments.deleted_at IS NULL
  RETURNING attachments.received, store_chunk(attachments.group_id, attachments.id, $(number), $(data))
)
SELECT grown.received FROM grown
