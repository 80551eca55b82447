SELECT size.group_id AS id, sum(size.bytes) FILTER (WHERE NOT size.is_keyring)::bigint AS "logBytes",
  coalesce(sum(size.bytes) FILTER (WHERE size.is_keyring), 0)::bigint AS "keyringBytes"
FROM sizes_of($(groupIds)) AS size
GROUP BY size.group_id
