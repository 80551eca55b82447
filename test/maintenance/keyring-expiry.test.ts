import { expect, test } from 'vitest';
import { KEPT_KEYRING_VERSIONS } from '../../src/groups/keyrings/versions.ts';
import { purge } from '../../src/maintenance/purge.ts';
import { messages } from '../support/messages.ts';
import { useServer } from '../support/server.ts';
import { exportBytes, importInto } from './archives.ts';

const world = useServer();

const PATH = '/v1/groups/notes/keyring';

async function put(tenant, version) {
  const keyring = Buffer.from(`keyring ${version}`).toString('base64');
  expect((await tenant.request('PUT', PATH, { replaces: version - 1, keyring })).status).toBe(200);
}

// Citus refuses arithmetic on a column that depends on the time zone.
const earlier = (column) => `${column} = timezone('UTC', timezone('UTC', ${column}) - make_interval(days => $1))`;
const passDays = (days) => world.sql(`UPDATE keyrings SET ${earlier('created_at')}, ${earlier('replaced_at')}`, [days]);

async function keptAfterPurge(tenant) {
  await purge(world.db, 30);
  return (await tenant.request('GET', `${PATH}/versions`)).body.versions.map(({ version }) => version);
}

test('a version expires 30 days after it was replaced, and the current one never', async () => {
  const tenant = await world.addTenant();
  await put(tenant, 1);
  await passDays(400);
  await put(tenant, 2);
  await passDays(29);
  await put(tenant, 3);
  expect(await keptAfterPurge(tenant)).toEqual([3, 2, 1]);
  await passDays(2);
  expect(await keptAfterPurge(tenant)).toEqual([3, 2]);
  expect((await tenant.request('POST', `${PATH}/restore`, { version: 1, replaces: 3 })).status).toBe(404);
  await passDays(400);
  expect(await keptAfterPurge(tenant)).toEqual([3]);
  await put(tenant, 4);
});

test('the first version expires on time though its successor is no longer kept', async () => {
  const tenant = await world.addTenant();
  for (const version of [1, 2]) await put(tenant, version);
  await passDays(29);
  for (let version = 3; version < 5 + KEPT_KEYRING_VERSIONS; version++) await put(tenant, version);
  const kept = await keptAfterPurge(tenant);
  expect(kept.slice(-2)).toEqual([6, 1]);
  await passDays(2);
  expect(await keptAfterPurge(tenant)).toEqual(kept.slice(0, -1));
});

test('a compaction neither renews a version, nor keeps a copy of it in the trash', async () => {
  const tenant = await world.addTenant();
  for (const version of [1, 2]) await put(tenant, version);
  await passDays(29);
  const { cursor } = await tenant.sync('notes', { messages: messages(1) });
  const compactions = '/v1/groups/notes/compactions';
  const { id } = (await tenant.request('POST', compactions, { cursor })).body;
  await tenant.request('POST', `${compactions}/${id}/messages`, { messages: messages(1, 1) });
  expect((await tenant.request('POST', `${compactions}/${id}/commit`, { cursor, count: 1 })).status).toBe(200);
  await passDays(2);
  expect(await keptAfterPurge(tenant)).toEqual([2]);
  expect(await world.sql("SELECT group_id FROM keyrings WHERE keyring = 'keyring 1'")).toEqual([]);
});

test('an import does not renew a version', async () => {
  const [tenant, copy] = [await world.addTenant(), await world.addTenant()];
  for (const version of [1, 2]) await put(tenant, version);
  await passDays(31);
  await put(tenant, 3);
  await importInto(world.db, copy, await exportBytes(world.db, tenant));
  expect(await keptAfterPurge(copy)).toEqual([3, 2]);
});
