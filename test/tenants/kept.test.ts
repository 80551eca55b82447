/** All that a tenant keeps, wherever it is, stays within three times its quota. */
import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { KiB, MiB } from '../../src/protocol/limits.ts';
import { fileId, moment, startHousehold } from '../hosting/household.ts';
import { exportBytes, importInto } from '../maintenance/archives.ts';
import { compact, startCompaction } from '../support/compactions.ts';
import { createTestDatabase, postgresTest } from '../support/database.ts';
import { message } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const QUOTA = 10_000;
const TIMESTAMP_BYTES = 46;
const TRASH_IS_FULL = { code: 'quota-exceeded', quota: 'maxBytes', detail: expect.stringContaining('trash emptied') };

let nextMessage = 0;
/** One new message that takes `bytes` of a quota. */
const sized = (bytes) => [message(nextMessage++, { content: randomBytes(bytes - TIMESTAMP_BYTES).toString('base64') })];
const addApp = (maxBytes = QUOTA) => world.addTenant({ quota: { maxBytes } });
const admin = async (method, app, path = '', body = undefined) =>
  (await world.admin.request(method, `/v1/admin/tenants/${app.name}${path}`, body)).body;
const trashOf = async (app) => (await admin('GET', app, '/trash')).entries.map(({ kind, bytes }) => `${kind} ${bytes}`);

/** It goes by the rows themselves, and not by the server's sums. */
async function storedBytes({ id }) {
  const groups = await world.sql('SELECT id FROM groups WHERE tenant_id = $1', [id]);
  const ids = [0, ...groups.map((group) => group.id)];
  const sums = await Promise.all(
    [
      `SELECT sum(octet_length(content) + ${TIMESTAMP_BYTES}) FROM messages WHERE group_id IN ($2:csv)`,
      'SELECT sum(octet_length(keyring)) FROM keyrings WHERE group_id IN ($2:csv)',
      'SELECT sum(octet_length(data)) FROM file_chunks WHERE group_id IN (SELECT group_id FROM files WHERE tenant_id = $1) OR group_id IN ($2:csv)',
      'SELECT sum(200) FROM attachments WHERE lineage IN (SELECT lineage FROM groups WHERE tenant_id = $1)',
    ].map((text) => world.sql(text, [id, ids])),
  );
  return sums.reduce((total, [{ sum }]) => total + Number(sum), 0);
}

async function uploadAndDelete(app, id, data) {
  const declared = await app.declare('files', id, data.length);
  if (declared.status !== 200) return declared;
  const stored = await app.putChunk('files', id, 0, data);
  await app.request('DELETE', app.attachmentPath('files', id));
  return stored;
}

test('uploading and deleting stops at the bound, loses nothing, and goes on once the trash is emptied', async () => {
  const [app, neighbour] = [await addApp(4_000_000), await addApp()];
  await uploadAndDelete(neighbour, 'theirs', randomBytes(100));
  const replies = [];
  for (let count = 0; count < 13; count++) replies.push(await uploadAndDelete(app, `file-${count}`, randomBytes(MiB)));

  expect(replies.map(({ status }) => status)).toEqual([...Array(11).fill(200), 403, 403]);
  expect(replies[12].body).toMatchObject(TRASH_IS_FULL);
  expect(await trashOf(app)).toHaveLength(11);
  const bytes = await storedBytes(app);
  expect(await admin('GET', app)).toMatchObject({
    usage: { bytes: 0 },
    kept: { bytes, trash: 11 * MiB, keyrings: 11 * 200, maxBytes: 12e6 },
  });

  expect(await admin('DELETE', app, '/trash')).toEqual({ entries: 11 });
  // The ids of deleted attachments last as long as their group.
  expect([await storedBytes(app), await trashOf(neighbour)]).toEqual([11 * 200, ['deleted-attachment 100']]);
  expect((await uploadAndDelete(app, 'more', randomBytes(MiB))).status).toBe(200);
});

postgresTest('the command line shows what is kept, and empties the trash only when told to', async () => {
  const app = await addApp();
  const cli = (...args) => runCli(args, { DATABASE_URL: world.databaseUrl });
  await app.sync('notes', { messages: sized(4321) });
  await app.request('DELETE', app.groupPath('notes'));
  expect((await cli('trash', 'empty', '--tenant', app.name)).code).toBe(2);
  expect((await cli('tenant', 'list')).stdout).toMatch(new RegExp(`${app.name}.* 4,?321 `));
  expect((await cli('trash', 'empty', '--tenant', app.name, '--yes')).stdout).toContain('Entries erased: 1.');
  expect(await storedBytes(app)).toBe(0);
});

test('replaced logs give way, the oldest last, and not for a write that is refused all the same', async () => {
  const app = await addApp();
  await uploadAndDelete(app, 'deleted', randomBytes(4800));
  await app.sync('notes', { messages: sized(7000) });
  for (const bytes of [6000, 5000, 4000]) await compact(app, 'notes', sized(bytes));
  const all = ['replaced-log 5000', 'replaced-log 6000', 'replaced-log 7000', 'deleted-attachment 4800'];
  expect((await app.trySync('notes', { messages: sized(7000) })).status).toBe(403);
  await app.declare('files', 'never-sent', 5000);
  expect(await trashOf(app)).toEqual(all);

  await app.sync('notes', { messages: sized(4000) });
  expect(await trashOf(app)).toEqual([all[0], all[2], all[3]]);
  expect(await storedBytes(app)).toBe(25_200);
});

test('the log that a restore displaced does not give way', async () => {
  const app = await addApp();
  await app.sync('notes', { messages: sized(5000) });
  await compact(app, 'notes', sized(4000));
  await admin('POST', app, `/trash/${(await admin('GET', app, '/trash')).entries[0].id}/restore`);
  for (let count = 0; count < 5; count++) await uploadAndDelete(app, `file-${count}`, randomBytes(4800));
  expect((await trashOf(app)).at(-1)).toMatch(/ 4000$/);
  expect(await storedBytes(app)).toBeLessThanOrEqual(3 * QUOTA);
});

test('with a full trash a keyring is refused too, and a compaction that shrinks passes after an abandoned one', async () => {
  const app = await addApp();
  await app.putKeyring('notes', 0, 'first');
  const { cursor } = await app.sync('notes', { messages: sized(5000) });
  for (let count = 0; count < 4; count++) await uploadAndDelete(app, `file-${count}`, randomBytes(4790));
  expect((await app.trySync('notes', { messages: sized(100) })).body).toMatchObject(TRASH_IS_FULL);
  expect((await app.putKeyring('notes', 1, randomBytes(KiB))).body).toMatchObject(TRASH_IS_FULL);
  expect((await app.putKeyring('notes', 0, 'first')).status).toBe(200);

  await (await startCompaction(app, 'notes', cursor)).stage(sized(4900));
  await compact(app, 'notes', sized(4800));
  expect(await storedBytes(app)).toBeLessThanOrEqual(3 * QUOTA);
  expect((await trashOf(app)).filter((entry) => entry.startsWith('deleted'))).toHaveLength(4);
});

test('an import is refused where the trash leaves no room for it', async () => {
  const [source, app] = [await addApp(), await addApp()];
  await source.sync('notes', { messages: sized(3000) });
  for (let count = 0; count < 6; count++) await uploadAndDelete(app, `file-${count}`, randomBytes(4600));
  await expect(importInto(world.db, app, await exportBytes(world.db, source))).rejects.toThrow('trash emptied');
});

test('writes that arrive together keep to the quota, and use all of it', async () => {
  const app = await addApp();
  const replies = await Promise.all(
    Array.from({ length: 30 }, (_, index) => app.trySync(`group-${index % 5}`, { messages: sized(2000) })),
  );
  expect(replies.filter(({ status }) => status === 200)).toHaveLength(5);
  expect(await storedBytes(app)).toBe(QUOTA);
});

test("a budget's spare files give way, its deleted copies do not, and a rollback keeps to the bound", async () => {
  const home = await startHousehold(world, { quota: { maxBytes: QUOTA } });
  const { device } = home;
  await home.device.sync(home.budget, { messages: sized(3000) });
  const to = await moment();
  for (let count = 0; count < 8; count++)
    expect((await device.upload(home.budget, randomBytes(7000))).status).toBe(200);
  expect(await storedBytes(device.tenant)).toBeLessThanOrEqual(3 * QUOTA);
  expect((await home.rollBack(to)).status).toBe(200);

  const statuses = [];
  for (let count = 0; count < 3; count++) {
    statuses.push((await device.upload({ fileId: `other-${count}` }, randomBytes(6000))).status);
    await device.call('/sync/delete-user-file', { fileId: `other-${count}` });
  }
  expect(statuses).toEqual([200, 200, 403]);
  expect((await home.rollBack(to)).status).toBe(200);
  expect((await home.rollBack(to)).body).toMatchObject(TRASH_IS_FULL);
  expect(await storedBytes(device.tenant)).toBeLessThanOrEqual(3 * QUOTA);
  expect((await device.download(fileId)).bytes.toString()).toBe('first');
});

test('after any history the sum is what is stored, within the bound, and nothing deleted is gone', async () => {
  const kinds = ['write', 'write', 'compact', 'abandon', 'attach', 'attach', 'half', 'keyring', 'delete'];
  const step = fc.tuple(fc.constantFrom(...kinds), fc.constantFrom('a', 'b'), fc.integer({ min: 1000, max: 5000 }));
  const property = fc.asyncProperty(fc.array(step, { minLength: 25, maxLength: 25 }), async (steps) => {
    const app = await addApp();
    let deleted = 0;
    for (const [index, [kind, group, bytes]] of steps.entries()) {
      const logBytes = (await app.get(group)).body.bytes ?? 0;
      if (kind === 'write') await app.trySync(group, { messages: sized(bytes) });
      if (kind === 'compact' && logBytes > 100) await compact(app, group, sized(logBytes - 10));
      if (kind === 'abandon' && logBytes > 0)
        await (await startCompaction(app, group, (await app.pullAll(group)).cursor)).stage(sized(bytes));
      if (kind === 'attach') await uploadAndDelete(app, `file-${index}`, randomBytes(bytes));
      if (kind === 'half') await app.declare(group, `file-${index}`, bytes);
      if (kind === 'keyring')
        await app.putKeyring(group, (await app.get(group, '/keyring')).body.version ?? 0, randomBytes(bytes));
      if (kind === 'delete') await app.request('DELETE', app.groupPath(group));

      const { usage, kept } = await admin('GET', app);
      expect(kept.bytes).toBe(await storedBytes(app));
      expect([usage.bytes <= QUOTA, kept.bytes <= 3 * QUOTA]).toEqual([true, true]);
      const count = (await trashOf(app)).filter((entry) => entry.startsWith('deleted')).length;
      expect(count).toBeGreaterThanOrEqual(deleted);
      deleted = count;
    }
  });
  await fc.assert(property, { numRuns: Number(process.env.MODEL_RUNS ?? 4), endOnFailure: true });
});

test("a tenant's storage is summed without reading other tenants' groups, also before there are statistics", async () => {
  const { sql, drop } = await createTestDatabase();
  onTestFinished(drop);
  await sql(`ALTER TABLE groups SET (autovacuum_enabled = false);
    INSERT INTO tenants (name) SELECT 't' || n FROM generate_series(1, 10000) AS n;
    INSERT INTO groups (tenant_id, kind, name) SELECT id, 'app', 'notes' FROM tenants`);

  const [{ read }] = await sql(`
    CREATE FUNCTION pg_temp.groups_read() RETURNS bigint LANGUAGE sql AS $$
      SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) + pg_stat_get_xact_tuples_returned('groups'::regclass)
      FROM pg_index WHERE indrelid = 'groups'::regclass
    $$;
    CREATE TEMP TABLE before AS SELECT pg_temp.groups_read();
    SELECT FROM tenants, storage_of(tenants.id) AS stored WHERE name = 't1' AND stored.total >= 0;
    SELECT (pg_temp.groups_read() - before.groups_read)::integer AS read FROM before`);
  expect(read).toBeLessThan(10);
});
