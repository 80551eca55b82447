-- Citus makes a distributed table depend on the extension. A restored dump has the migration's row, but no shards.
SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') AS "isCreated",
  EXISTS (SELECT FROM pg_available_extensions WHERE name = 'citus') AS "isAvailable",
  EXISTS (
    SELECT FROM pg_depend JOIN pg_extension ON pg_extension.oid = pg_depend.refobjid
    WHERE pg_depend.objid = 'group_states'::regclass AND pg_extension.extname = 'citus'
  ) AS "hasShards"
