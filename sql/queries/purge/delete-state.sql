DELETE FROM group_states WHERE group_id = $(groupId)
