/** Most tenants have many small groups, so the work on them must not pay a transaction or a write for each. */
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { afterEach, expect, test, vi } from 'vitest';
import { exportTenant } from '../../src/maintenance/archive/export.ts';
import { decodeFrames, encodeFrames } from '../../src/maintenance/archive/frames.ts';
import { writeArchive } from '../../src/maintenance/archive/write.ts';
import { emptyTrash } from '../../src/maintenance/trash.ts';
import { readState } from '../../src/maintenance/verify/stored.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { Page } from '../../src/protocol/page.ts';
import { message, messages } from '../support/messages.ts';
import { roundTripsOf } from '../support/round-trips.ts';
import { useServer } from '../support/server.ts';
import { exportBytes, importInto, inChunks, rowsOf } from './archives.ts';

const world = useServer();

const NAMES = Array.from({ length: 40 }, (_, index) => `note-${index}`);

afterEach(() => vi.restoreAllMocks());

async function addBusyTenant() {
  const tenant = await world.addTenant();
  for (const [index, name] of NAMES.entries()) {
    await tenant.sync(name, { messages: messages(2, index) });
    await tenant.putKeyring(name, 0, name);
  }
  return tenant;
}

/** The clock stands still, so that a slow machine ends no transaction early. */
async function transactionsWith(statement, work) {
  vi.spyOn(performance, 'now').mockReturnValue(performance.now());
  const names = (await roundTripsOf(world, work)).flat();
  vi.restoreAllMocks();
  const transactions = names.join('\n').split(/^BEGIN/m);
  return transactions.filter((transaction) => transaction.includes(statement)).length;
}

test('small logs are erased in one transaction, and a long one among them is erased whole', async () => {
  const tenant = await addBusyTenant();
  await tenant.sync(NAMES[20], { messages: messages(5001, 100), limit: 0 });
  for (const name of NAMES.slice(1)) await tenant.request('DELETE', tenant.groupPath(name));

  expect(await transactionsWith('purge/delete-from-log', () => emptyTrash(world.db.aboutTenant(tenant.id)))).toBe(2);
  expect(await rowsOf(world, tenant)).toMatchObject({ messages: 2, arrivals: 1, group_states: 1, keyrings: 1 });
  expect((await tenant.pullAll(NAMES[0])).messages).toEqual(messages(2));
});

test('a log with more arrivals or bytes than a batch takes is erased whole', async () => {
  const tenant = await world.addTenant();
  const content = randomBytes(9_000_000).toString('base64');
  for (const index of [0, 1, 2]) await tenant.sync('large', { messages: [message(index, { content })], limit: 0 });
  for (let index = 0; index < 501; index++) await tenant.sync('old', { messages: [message(index)], limit: 0 });
  for (const name of ['large', 'old']) await tenant.request('DELETE', tenant.groupPath(name));

  expect(await transactionsWith('purge/delete-from-log', () => emptyTrash(world.db.aboutTenant(tenant.id)))).toBe(2);
  expect(await rowsOf(world, tenant)).toMatchObject({ messages: 0, arrivals: 0, group_states: 0 });
}, 120_000);

test("a group's small files are erased in one transaction, and one of many chunks is erased whole", async () => {
  const tenant = await world.addTenant();
  for (const name of NAMES.slice(0, 10)) await tenant.attach('photos', name, Buffer.from(name));
  await tenant.attach('photos', 'film', randomBytes(17 * 65_536), 65_536);
  await tenant.request('DELETE', tenant.groupPath('photos'));

  expect(await transactionsWith('purge/delete-chunks', () => emptyTrash(world.db.aboutTenant(tenant.id)))).toBe(2);
  for (const table of ['files', 'dropped_files', 'file_chunks', 'attachments'])
    expect(await world.sql(`SELECT FROM ${table}`)).toEqual([]);
});

test('verify reads small groups in one snapshot, and finds the damaged one among them', async () => {
  const tenant = await addBusyTenant();
  const run = () => verify(world.db, { tenantId: tenant.id });
  expect(await transactionsWith('verify/read-state', run)).toBe(1);
  expect(await run()).toEqual({ groups: 40, messages: 80, differing: [] });

  const [{ id }] = await world.sql('SELECT id FROM groups WHERE tenant_id = $1 AND name = $2', [tenant.id, NAMES[7]]);
  await world.sql('UPDATE group_states SET count = 9 WHERE group_id = $1', [id]);
  expect(await run()).toMatchObject({ groups: 40, differing: [{ name: NAMES[7], differences: [{ what: 'count' }] }] });
});

const tripsWith = async (statement, work) =>
  (await roundTripsOf(world, work)).filter((trip) => trip.includes(statement));

test('small groups share the round trips of a verify and an export, and a large one or one of unknown size shares none', async () => {
  const tenant = await addBusyTenant();
  const readers = [() => verify(world.db, { tenantId: tenant.id }), () => exportBytes(world.db, tenant)];
  const readsOf = async (work) => (await tripsWith('sync/read-by-timestamp', work)).map(({ length }) => length);
  for (const read of readers) expect(await readsOf(read)).toEqual([32, 8]);

  const content = randomBytes(2_200_000).toString('base64');
  await tenant.sync(NAMES[10], { messages: [message(100, { content })], limit: 0 });
  const [{ id }] = await world.sql('SELECT id FROM groups WHERE tenant_id = $1 AND name = $2', [tenant.id, NAMES[30]]);
  await world.sql('DELETE FROM group_states WHERE group_id = $1', [id]);
  // The large log is outlined, and then read in two parts. A verify reads the damaged one again, in a snapshot of its own.
  expect(await readsOf(readers[0])).toEqual([10, 1, 1, 1, 19, 1, 1, 9]);
  expect(await readsOf(readers[1])).toEqual([10, 1, 1, 1, 19, 1, 9]);
});

test('a snapshot gives the first failure to all who wait, and sends nothing once it has ended', async () => {
  let ended;
  const outcomes = await world.db.snapshot((snapshot) => {
    ended = snapshot;
    const groupIds = ['no number', ...NAMES.keys()];
    return Promise.allSettled(groupIds.map((groupId) => readState(snapshot, { groupId })));
  });
  expect(new Set(outcomes.map(({ reason }) => reason.code))).toEqual(new Set(['22P02']));
  await expect(readState(ended, { groupId: 1 })).rejects.toThrow('The snapshot has ended.');
});

test('an export of small groups writes them together', async () => {
  const pieces = [];
  await exportTenant(world.db, await addBusyTenant(), async (chunks) => {
    for await (const chunk of chunks) pieces.push(chunk);
  });
  expect(pieces).toHaveLength(2);
});

test('an import stages small groups together, also around a large one and one with an attachment', async () => {
  const [source, target] = [await addBusyTenant(), await world.addTenant()];
  await source.sync(NAMES[3], { messages: messages(9000, 100), limit: 0 });
  await source.attach(NAMES[5], 'photo', Buffer.from('pixels'));
  const archive = await exportBytes(world.db, source);

  let imported;
  const run = async () => {
    imported = await importInto(world.db, target, archive);
  };
  // They end with the large group, the one with an attachment, and the last.
  expect(await transactionsWith('staging/stage-group', run)).toBe(3);
  expect(imported).toMatchObject({ groups: 40, messages: 9080, attachments: 1 });
  for (const name of NAMES) {
    for (const part of ['/digest', '/keyring'])
      expect((await target.get(name, part)).body).toEqual((await source.get(name, part)).body);
  }
  expect((await target.get(NAMES[5], '/attachments/photo/chunks/0')).bytes.toString()).toBe('pixels');
});

/** An archive of groups that each hold one message. */
function archiveOf(names) {
  const page = Page.of([{ ...message(0), content: new Uint8Array(1) }]);
  const empty = { keyringVersions: [], attachmentCount: 0, attachments: [] };
  const entries = names.map((name) => ({ kind: 'group', name, ...empty, pages: [page] }));
  const counts = { groups: names.length, messages: names.length, bytes: 47 * names.length };
  const header = { tenant: 'source', createdAt: new Date().toISOString(), ...counts };
  return buffer(writeArchive({ header, entries, damage: [] }));
}

const MANY_NAMES = Array.from({ length: 150 }, (_, index) => `note-${index}`);

test('an import looks for taken names a batch at a time, and claims no state row of its small groups', async () => {
  const [target, archive] = [await world.addTenant(), await archiveOf(MANY_NAMES)];
  const sent = (await roundTripsOf(world, () => importInto(world.db, target, archive))).flat();
  const timesSent = (statement) => sent.filter((name) => name === statement).length;

  expect(['archives/list-taken', 'groups/find', 'sync/claim-state'].map(timesSent)).toEqual([3, 0, 0]);
  expect(await verify(world.db, { tenantId: target.id })).toEqual({ groups: 150, messages: 150, differing: [] });
});

test('a name that is taken amid a batch refuses the import, or is the only one skipped', async () => {
  const [target, archive] = [await world.addTenant(), await archiveOf(MANY_NAMES)];
  await target.sync('note-70', { messages: messages(3) });

  await expect(importInto(world.db, target, archive)).rejects.toThrow('already has the group "note-70"');
  expect(await verify(world.db, { tenantId: target.id })).toMatchObject({ groups: 1 });
  expect(await importInto(world.db, target, archive, { skipExisting: true })).toMatchObject({
    groups: 149,
    skipped: 1,
  });
  expect(await verify(world.db, { tenantId: target.id })).toEqual({ groups: 150, messages: 152, differing: [] });
});

/** The same archive, in which each log's only message has an unknown field that brings it to 2 MiB. */
async function* padded(archive) {
  const varint = (value) => [value | 0x80, (value >> 7) | 0x80, (value >> 14) | 0x80, value >> 21];
  for await (const { type, payload } of decodeFrames(inChunks(archive))) {
    const head = [0x0a, ...varint(2 ** 21), ...payload.subarray(2), 0x22, ...varint(2 ** 21 - payload.length - 3)];
    yield { type, payload: type === 'M' ? Buffer.concat([Buffer.from(head)], 2 ** 21 + 5) : payload };
  }
}

test('an import keeps no group waiting whose frames are large, however little of them it stores', async () => {
  const [source, target] = [await world.addTenant(), await world.addTenant()];
  for (const name of NAMES.slice(0, 3)) await source.sync(name, { messages: messages(1) });
  const archive = await buffer(encodeFrames(padded(await exportBytes(world.db, source))));

  expect(await transactionsWith('staging/stage-group', () => importInto(world.db, target, archive))).toBe(3);
  expect((await target.pullAll(NAMES[2])).messages).toEqual(messages(1));
});

test("an import sends a large keyring's versions one at a time", async () => {
  const [source, target] = [await world.addTenant(), await world.addTenant()];
  for (const version of [0, 1, 2]) await source.putKeyring('notes', version, randomBytes(300_000));
  const archive = await exportBytes(world.db, source);

  expect(await transactionsWith('keyrings/insert', () => importInto(world.db, target, archive))).toBe(3);
  expect((await target.get('notes', '/keyring')).body).toEqual((await source.get('notes', '/keyring')).body);
});

test('an import stores small attachments in one transaction, and one of several chunks in its own', async () => {
  const [source, target] = [await world.addTenant(), await world.addTenant()];
  const film = randomBytes(70_000);
  for (const name of NAMES.slice(0, 10)) await source.attach('photos', name, Buffer.from(name));
  await source.attach('photos', 'note-4-film', film, 65_536);
  const archive = await exportBytes(world.db, source);

  expect(await transactionsWith('attachments/add', () => importInto(world.db, target, archive))).toBe(2);
  const read = async (name, chunk) => (await target.get('photos', `/attachments/${name}/chunks/${chunk}`)).bytes;
  for (const name of NAMES.slice(0, 10)) expect(await read(name, 0)).toEqual(Buffer.from(name));
  expect(Buffer.concat([await read('note-4-film', 0), await read('note-4-film', 1)])).toEqual(film);
});

test('a listing gives each tenant the figures that it has alone', async () => {
  const [empty, full] = [await world.addTenant(), await world.addTenant()];
  await full.sync('notes', { messages: messages(3) });
  await full.attach('notes', 'photo', Buffer.from('pixels'));
  const { tenants } = (await world.admin.request('GET', '/v1/admin/tenants')).body;

  const usageOf = ({ name }) => tenants.find((tenant) => tenant.name === name).usage;
  expect([usageOf(empty).bytes, usageOf(full).messages]).toEqual([0, 3]);
  for (const tenant of tenants)
    expect(tenant).toEqual((await world.admin.request('GET', `/v1/admin/tenants/${tenant.name}`)).body);
});
