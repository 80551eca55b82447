/** A server of many tenants may have no statistics yet, and a prepared statement may get one plan for all its values. */
import pgPromise from 'pg-promise';
import { beforeAll, expect, test } from 'vitest';
import { listTroubles } from '../../src/actual/troubles/troubles.ts';
import { statementText } from '../../src/db/statements/statements.ts';
import { BEGIN } from '../../src/db/statements/transactions.ts';
import { purge } from '../../src/maintenance/purge.ts';
import { roundTripsOf } from '../support/round-trips.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const TENANTS = 2000;

beforeAll(async () => {
  for (const table of ['tenants', 'groups']) await world.sql(`ALTER TABLE ${table} SET (autovacuum_enabled = off)`);
  await world.sql(
    `INSERT INTO tenants (name, max_bytes) SELECT 't' || n, n - 1 FROM generate_series(1, ${TENANTS}) AS n`,
  );
  await world.sql("INSERT INTO groups (tenant_id, kind, name) SELECT id, 'app', 'notes' FROM tenants");
});

const mostRowsOf = (node) =>
  Math.max(
    node['Actual Loops'] * (node['Actual Rows'] + (node['Rows Removed by Filter'] ?? 0)),
    ...(node.Plans ?? []).map(mostRowsOf),
  );

/** Runs a statement by its generic plan, and resolves to the most rows that one step handled. It changes nothing. */
function mostRowsHandled({ text, values }) {
  const given = values.map((value) => pgPromise.as.format('$1', [value])).join();
  return world.db.withConnection(60_000, async ({ script }) => {
    await script([...BEGIN.indexed, 'SET LOCAL plan_cache_mode = force_generic_plan'].join(';'));
    await script(`PREPARE plan AS ${text}`);
    const [explained] = await script(`EXPLAIN (ANALYZE, FORMAT JSON) EXECUTE plan (${given})`);
    await script('DEALLOCATE plan; ROLLBACK');
    return mostRowsOf(explained['QUERY PLAN'][0].Plan);
  });
}

test('the list of troubles reads each tenant a few times, and not once for every other', async () => {
  let sent;
  const run = (query) => {
    sent = query;
    return world.db.scans.run(query);
  };
  expect(await listTroubles({ tenantId: undefined, run })).toMatchObject([{ tenant: 't1', kind: 'full' }]);
  expect(await mostRowsHandled(sent)).toBeLessThan(3 * TENANTS);
});

test('the purge finds what an erased tenant has without reading the other tenants or their groups', async () => {
  const { name } = await world.addTenant();
  await world.sql("INSERT INTO groups (tenant_id, kind, name) SELECT id, 'app', 'notes' FROM tenants WHERE name = $1", [
    name,
  ]);
  await world.sql('UPDATE tenants SET erased_at = now(), name = NULL WHERE name = $1', [name]);
  const steps = ['purge/release-erased', 'purge/delete-tombstones', 'purge/delete-tenants'];
  for (const step of steps)
    expect(await mostRowsHandled({ text: statementText(step, { limit: 'bigint' }), values: [500] }), step).toBeLessThan(
      10,
    );

  const sent = (await roundTripsOf(world, () => purge(world.db, 30))).flat();
  for (const step of steps) expect(sent[sent.indexOf(step) - 1], step).toBe(BEGIN.indexed.join('; '));
  expect(await world.sql('SELECT FROM tenants WHERE erased_at IS NOT NULL')).toEqual([]);
});
