import { expect, test } from 'vitest';
import { storeFile } from '../../src/groups/files/files.ts';
import { purge } from '../../src/maintenance/purge.ts';
import { restoreFromTrash } from '../../src/maintenance/trash.ts';
import { listTrash } from '../../src/maintenance/trash-list.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { postgresTest } from '../support/database.ts';
import { message, messages } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { startTestServer, useServer } from '../support/server.ts';
import { rowsOf } from './archives.ts';

const world = useServer();

const trashOf = (tenant) => listTrash(world.db.aboutTenant(tenant.id), { retentionDays: 30 });
const restore = (tenant, id) => restoreFromTrash(world.db.aboutTenant(tenant.id), id);
const PURGED = { messages: 0, arrivals: 0, group_states: 0, trash: 0 };

/** A tenant whose group `notes` is in the trash, with a cursor from before. */
async function withDeletedGroup(sent = messages(5)) {
  const tenant = await world.addTenant();
  const { cursor } = await tenant.sync('notes', { messages: sent });
  await tenant.request('DELETE', tenant.groupPath('notes'));
  const [entry] = await trashOf(tenant);
  return { tenant, cursor, entry };
}

test('a restored group is whole, and its old cursors work again', async () => {
  const { tenant, cursor, entry } = await withDeletedGroup();
  expect(entry).toMatchObject({ kind: 'deleted-group', name: 'notes', messages: 5, bytes: 275 });
  expect(entry.expiresAt - entry.trashedAt).toBeGreaterThan(29 * 86_400_000);
  expect((await tenant.trySync('notes', { cursor })).status).toBe(410);

  expect(await restore(tenant, entry.id)).toMatchObject({ name: 'notes', displaced: null });
  await tenant.sync('notes', { messages: [message(5)] });
  expect(await tenant.pullAll('notes', { cursor })).toMatchObject({ messages: [message(5)], count: 6 });
  expect(await trashOf(tenant)).toEqual([]);
});

test('a group that took the name goes to the trash, and restoring that undoes the restore', async () => {
  const { tenant, entry } = await withDeletedGroup();
  const { cursor } = await tenant.sync('notes', { messages: messages(2, 50) });

  const { displaced } = await restore(tenant, entry.id);
  expect((await tenant.pullAll('notes')).messages).toEqual(messages(5));
  expect((await tenant.trySync('notes', { cursor })).status).toBe(410);

  await restore(tenant, displaced);
  expect((await tenant.pullAll('notes')).messages).toEqual(messages(2, 50));
  expect(await trashOf(tenant)).toMatchObject([{ messages: 5 }]);
});

test.each([0, 2])(
  'the keyring of a group with %i messages goes to the trash, and comes back with its versions',
  async (count) => {
    const tenant = await world.addTenant();
    await tenant.sync('notes', { messages: messages(count) });
    for (const replaces of [0, 1]) await tenant.putKeyring('notes', replaces, `keys ${replaces}`);
    const before = (await tenant.get('notes', '/keyring/versions')).body;
    await tenant.request('DELETE', tenant.groupPath('notes'));
    await purge(world.db, 30);
    const [entry] = await trashOf(tenant);
    expect(entry).toMatchObject({ kind: 'deleted-group', name: 'notes', messages: count });

    await tenant.putKeyring('notes', 0, 'other keys');
    const { displaced } = await restore(tenant, entry.id);
    expect((await tenant.get('notes', '/keyring/versions')).body).toEqual(before);
    await restore(tenant, displaced);
    expect((await tenant.get('notes', '/keyring')).body.keyring).toBe(btoa('other keys'));
    await purge(world.db, 0);
    expect(await rowsOf(world, tenant)).toMatchObject({ keyrings: 1, messages: 0 });
  },
);

test("the purge removes all of an erased tenant's keyrings, those in its trash too, and no one else's", async () => {
  const [erased, kept] = [await world.addTenant(), await world.addTenant()];
  for (const name of ['live', 'deleted']) await erased.putKeyring(name, 0, erased.name);
  await kept.putKeyring('live', 0, kept.name);
  await erased.request('DELETE', erased.groupPath('deleted'));
  const keyringsOf = async ({ name }) =>
    (await world.sql("SELECT FROM keyrings WHERE keyring = convert_to($1, 'UTF8')", [name])).length;
  expect(await keyringsOf(erased)).toBe(2);

  await world.admin.request('DELETE', `/v1/admin/tenants/${erased.name}`);
  expect(await purge(world.db, 30)).toMatchObject({ tenants: 1, groups: 2 });
  expect([await keyringsOf(erased), await keyringsOf(kept)]).toEqual([0, 1]);
});

test("invariant 6: a tenant neither sees nor restores another's trash", async () => {
  const [{ entry }, other] = [await withDeletedGroup(), await world.addTenant()];
  expect(await trashOf(other)).toEqual([]);
  for (const id of [entry.id, "not an id'"])
    await expect(restore(other, id)).rejects.toMatchObject({ code: 'not-found' });
});

test('the purge waits for the retention, spares live groups, and leaves the tombstone behind 410', async () => {
  const { tenant, cursor } = await withDeletedGroup(messages(12_000));
  await tenant.sync('kept', { messages: messages(3) });
  const age = (days) =>
    world.sql('UPDATE trash SET trashed_at = now() - make_interval(days => $2) WHERE tenant_id = $1', [
      tenant.id,
      days,
    ]);

  await age(29);
  expect(await purge(world.db, 30)).toMatchObject({ trashEntries: 0, messages: 0 });
  await age(31);
  expect(await purge(world.db, 30)).toMatchObject({ trashEntries: 1, groups: 1, messages: 12_000 });
  expect(await rowsOf(world, tenant)).toMatchObject({ groups: 2, messages: 3, arrivals: 1, group_states: 1, trash: 0 });
  expect((await tenant.trySync('notes', { cursor })).body.code).toBe('group-deleted');
});

test('a purge that stops halfway through a group is finished by the next', async () => {
  await purge(world.db, 0);
  const { tenant } = await withDeletedGroup(messages(12_000));
  const stop = new AbortController();
  const transaction = async (work) => {
    const result = await world.db.transaction(work);
    if ((await rowsOf(world, tenant)).messages < 12_000) stop.abort();
    return result;
  };

  expect(await purge({ ...world.db, transaction }, 0, stop.signal)).toMatchObject({ groups: 0, messages: 5000 });
  expect(await purge(world.db, 30)).toMatchObject({ groups: 1, messages: 7000 });
  expect(await rowsOf(world, tenant)).toMatchObject(PURGED);
});

test('a file that nothing names is purged only once it cannot be an upload in progress', async () => {
  const tenant = await world.addTenant();
  const { id } = await storeFile(world.db.aboutTenant(tenant.id), [Buffer.from('half')]);
  expect((await purge(world.db, 0)).files).toBe(0);
  await world.sql("UPDATE files SET touched_at = now() - interval '25 hours' WHERE id = $1", [id]);
  expect((await purge(world.db, 0)).files).toBe(1);
});

postgresTest('several purges at once delete each message once', async () => {
  await purge(world.db, 0);
  for (let index = 0; index < 4; index++) await withDeletedGroup(messages(6000));
  const results = await Promise.all([1, 2, 3].map(() => purge(world.db, 0)));
  const sum = (field) => results.reduce((total, result) => total + result[field], 0);
  expect(['trashEntries', 'groups', 'messages'].map(sum)).toEqual([4, 4, 24_000]);
});

postgresTest('of a restore and a purge at once, one gets the whole group', async () => {
  for (let round = 0; round < 15; round++) {
    const { tenant, entry } = await withDeletedGroup();
    const [restored, purged] = await Promise.allSettled([restore(tenant, entry.id), purge(world.db, 0)]);
    expect(purged.status).toBe('fulfilled');
    const expected = restored.reason?.code === 'not-found' ? [] : messages(5);
    expect((await tenant.pullAll('notes')).messages).toEqual(expected);
    expect(await rowsOf(world, tenant)).toMatchObject({ messages: expected.length });
  }
});

postgresTest('the purge passes over a group whose restore has yet to commit', async () => {
  const { tenant, entry } = await withDeletedGroup();
  const db = world.db.aboutTenant(tenant.id);
  const transaction = (work) => db.transaction((tx) => work(tx).finally(() => purge(world.db, 0)));
  await restoreFromTrash({ ...db, transaction }, entry.id);
  expect(await verify(world.db, { tenantId: tenant.id })).toEqual({ groups: 1, messages: 5, differing: [] });
});

test('a server purges by itself', async () => {
  const { tenant } = await withDeletedGroup();
  const server = await startTestServer(world.db, { SYNCLINE_PURGE_SECONDS: '1', SYNCLINE_RETENTION_DAYS: '0' });
  await expect.poll(() => server.logs.some(({ msg }) => msg === 'purged')).toBe(true);
  await server.stop();
  expect(await rowsOf(world, tenant)).toMatchObject(PURGED);
});

postgresTest('the commands list, restore and purge', async () => {
  const { tenant, entry } = await withDeletedGroup();
  const run = (...args) => runCli(args, { DATABASE_URL: world.databaseUrl, SYNCLINE_RETENTION_DAYS: '0' });

  expect((await run('trash', 'list', '--tenant', tenant.name)).stdout).toContain(
    `${entry.id}  deleted-group  "notes"  5`,
  );
  expect(await run('trash', 'restore', '--tenant', tenant.name, entry.id)).toMatchObject({
    code: 0,
    stdout: 'Restored the group "notes".\n',
  });
  await tenant.request('DELETE', tenant.groupPath('notes'));
  expect(JSON.parse((await run('purge', '--json')).stdout)).toMatchObject({ trashEntries: 1, messages: 5 });
});
