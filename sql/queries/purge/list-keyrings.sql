-- The next groups that have a keyring.
SELECT DISTINCT group_id AS id FROM keyrings WHERE group_id > $(after) ORDER BY 1 LIMIT $(limit)
