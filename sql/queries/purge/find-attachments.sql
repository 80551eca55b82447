SELECT id, group_id AS "groupId" FROM attachments WHERE lineage IS NULL AND id > $(after) ORDER BY id LIMIT $(limit)
