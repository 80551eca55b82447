SELECT FROM attachment_chunks WHERE group_id = $(groupId) AND attachment_id = $(id) LIMIT 1
