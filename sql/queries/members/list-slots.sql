SELECT slot.key, slot.user_id AS "user", slot.access, slot.is_confirmed AS "isConfirmed", slot.joined_at AS "joinedAt",
  coalesce(slot.key = ANY (account.renewable_keys), false) AS "isRenewed", account.tag AS "accountTag"
FROM member_slots AS slot
  LEFT JOIN accounts AS account ON account.tenant_id = slot.tenant_id AND account.user_id = slot.user_id
WHERE slot.lineage = $(lineage)
ORDER BY slot.place
