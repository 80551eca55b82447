-- A null trie leaves the stored base untouched. It is an upsert for the reason given in claim-state.sql.
INSERT INTO group_states AS state (group_id) VALUES ($(groupId))
ON CONFLICT (group_id) DO UPDATE SET
  count = $(count), bytes = $(bytes), hash = $(hash), arrival = $(arrival), mark = $(mark), newest = $(newest),
  trie_version = $(trieVersion), trie_tail = $(trieTail), trie = coalesce($(trie), state.trie),
  updated_at = CASE WHEN state.count = $(count) THEN state.updated_at ELSE excluded.updated_at END
