SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') AS "isCreated",
  EXISTS (SELECT FROM pg_available_extensions WHERE name = 'citus') AS "isAvailable"
