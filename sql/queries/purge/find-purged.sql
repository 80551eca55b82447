-- Those of the groups that have been purged.
SELECT asked.id FROM unnest($(ids)::integer[]) AS asked (id)
WHERE NOT EXISTS (SELECT FROM groups WHERE groups.id = asked.id AND groups.purged_at IS NULL)
