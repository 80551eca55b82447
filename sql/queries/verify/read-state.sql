-- If the group has lost its state row, isDeleted is null.
SELECT coalesce(state.count, 0) AS count, coalesce(state.bytes, 0) AS bytes, coalesce(state.hash, 0) AS hash,
  coalesce(state.arrival, 0) AS arrival, coalesce(state.newest, '') AS newest, coalesce(state.trie, '') AS trie,
  coalesce(state.trie_tail, '') AS "trieTail", state.is_deleted AS "isDeleted", coalesce(last.number, 0) AS "lastArrival",
  (state.arrival, state.mark) = (coalesce(last.number, 0), coalesce(last.mark, 0)) AS "endsAtLastArrival"
FROM (SELECT) AS always
  LEFT JOIN (
    SELECT own.count, own.bytes, own.hash, own.arrival, own.mark, own.newest, own.trie, own.trie_tail, own.is_deleted
    FROM group_states AS own WHERE own.group_id = $(groupId)
  ) AS state ON true
  LEFT JOIN (
    SELECT run.number, run.mark FROM arrivals AS run WHERE run.group_id = $(groupId) ORDER BY run.number DESC LIMIT 1
  ) AS last ON true
