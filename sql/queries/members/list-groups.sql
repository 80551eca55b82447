-- Each group is one look-up, so that the cost is that of the user's groups, on a server of any size.
SELECT live.name AS "group", members.access, state.keyring_tag AS "keyringTag", live.is_rotation_due AS "isRotationDue"
FROM members,
  LATERAL (
    SELECT named.id, named.name, shared.is_rotation_due
    FROM shared_groups AS shared,
      LATERAL (
        SELECT found.id, found.name, found.lineage FROM named_groups AS found
        WHERE found.tenant_id = shared.tenant_id AND found.name = shared.name
        OFFSET 0
      ) AS named
    WHERE shared.lineage = members.lineage AND named.lineage = shared.lineage
    LIMIT 1
  ) AS live,
  state_of(live.id) AS state
WHERE members.tenant_id = $(tenantId) AND members.user_id = $(user)
ORDER BY members.joined_at, live.name
