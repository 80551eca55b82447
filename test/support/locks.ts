import pgPromise from 'pg-promise';
import { onTestFinished } from 'vitest';
import { isCitus } from './database.ts';

/** When each statement that waits for a lock in the test's database began, on whichever node. */
export async function listLockWaiters({ sql }) {
  const waiting = `SELECT coalesce(array_agg(query_start), '{}') AS result FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'`;
  const source = isCitus ? 'run_command_on_all_nodes($1)' : '($1:raw) AS node';
  return sql(`SELECT unnest(result::text[]) AS since FROM ${source}`, [waiting]);
}

/** Runs a statement in a transaction that stays open until the returned function is called. */
export async function holdLock(databaseUrl, statement, values = []) {
  const client = new (pgPromise().pg.Client)({ connectionString: databaseUrl });
  await client.connect();
  onTestFinished(() => client.end());
  await client.query('BEGIN');
  await client.query(statement, values);
  return () => client.query('ROLLBACK');
}

/** Holds the state rows of a tenant's groups, as a frozen server would. */
export function holdGroups(databaseUrl, tenant) {
  const statement = 'SELECT revise_state(id) FROM groups WHERE tenant_id = $1';
  return holdLock(databaseUrl, statement, [tenant.id]);
}
