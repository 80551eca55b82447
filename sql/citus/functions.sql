-- Makes the functions that read sharded tables opaque, so that Citus plans each call by itself. Inlined, they would
-- read the coordinator's empty tables. Their bodies stay the same, and so do their results on plain PostgreSQL.
DO $convert$
DECLARE
  reader record;
BEGIN
  FOR reader IN
    SELECT oid, prosrc FROM pg_proc
    WHERE oid = ANY (ARRAY['state_of', 'states_of', 'mark_of', 'contents_of']::regproc[])
      AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'sql')
  LOOP
    EXECUTE format(
      'CREATE OR REPLACE FUNCTION %s RETURNS %s LANGUAGE plpgsql STABLE ROWS 1 AS %L',
      reader.oid::regprocedure, pg_get_function_result(reader.oid), format('BEGIN RETURN QUERY %s; END', reader.prosrc)
    );
  END LOOP;
END $convert$;
