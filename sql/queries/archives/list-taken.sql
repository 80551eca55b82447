-- Those of the names that a group in use has. OFFSET 0 holds each to a look-up in the index, whatever the statistics say.
SELECT wanted.name
FROM unnest($(names)::text[]) AS wanted (name),
  LATERAL (
    SELECT FROM groups, state_of(groups.id) AS state
    WHERE groups.tenant_id = $(tenantId) AND groups.name = wanted.name AND groups.kind = 'app' AND groups.deleted_at IS NULL
      AND is_in_use(groups, state.arrival)
    OFFSET 0
  ) AS taken
