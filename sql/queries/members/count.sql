-- Of these names, those that stand for a shared group. Each is one look-up, whatever the planner believes of the tenant.
SELECT wanted.name, (SELECT count(*) FROM members WHERE members.lineage = found.lineage) AS members
FROM unnest($(names)::text[]) AS wanted (name),
  LATERAL (
    SELECT live.lineage FROM named_groups AS live JOIN shared_groups AS shared ON shared.lineage = live.lineage
    WHERE live.tenant_id = $(tenantId) AND live.name = wanted.name
    LIMIT 1
  ) AS found
