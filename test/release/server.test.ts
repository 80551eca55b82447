/** Today's server and command line open the dump and the archive that the release wrote. */
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { actualClient, logIn } from '../support/actual.ts';
import { apiClient } from '../support/api.ts';
import { byTimestamp, EPOCH, message, referenceHash, referenceTrie, stamp, timestampsOf } from '../support/messages.ts';
import { ADMIN_TOKEN } from '../support/server.ts';
import { fixturePath, openDatabase, written } from './fixtures.ts';

const { budget, resetBudget, deleted, groups } = written;
const notes = groups.notes.messages;

async function expectGroup(app, name) {
  // An import gives a group a new time of change.
  const { updatedAt, ...summary } = groups[name].summary;
  expect((await app.get(name)).body).toMatchObject(summary);
  expect((await app.get(name, '/digest')).body).toEqual(groups[name].digest);
  expect((await app.get(name, '/merkle')).body).toEqual(JSON.parse(groups[name].merkle));
}

async function expectBudgets(device) {
  const { fileId, groupId } = budget.ids;
  const listed = (await device.get('/sync/list-user-files')).body.data;
  expect(listed.toSorted((a, b) => a.fileId.localeCompare(b.fileId))).toMatchObject([
    { ...resetBudget.after, name: 'Holiday', encryptKeyId: null },
    { fileId, groupId, name: 'Household', encryptKeyId: budget.key.id },
  ]);
  expect((await device.download(fileId)).bytes.toString('base64')).toBe(budget.file);
  expect((await device.call('/sync/user-get-key', { fileId })).body.data).toEqual(budget.key);
  expect((await device.get('/sync/get-user-file-info', fileId)).body.data.encryptMeta).toEqual(budget.encryptMeta);
  expect(await device.sync(budget.ids)).toMatchObject({ messages: budget.messages, merkle: budget.merkle });
  expect((await device.download('holiday')).bytes.toString()).toBe('the file after the reset');
  expect((await device.sync(resetBudget.after)).messages).toEqual([]);
}

describe("the release's database, migrated and purged", () => {
  let [database, trash, url, app, device] = [];
  beforeAll(async () => {
    database = await openDatabase('database.sql');
    await database.cli('migrate');
    await database.cli('purge');
    trash = (await database.cli('trash', 'list', '--tenant', 'home')).entries;
    url = await database.serve();
    app = apiClient(url, written.apiKey);
    device = actualClient(`${url}/t/home`, written.login);
  });
  afterAll(() => database?.close());

  test("keeps the tenant's settings, usage, keys and trash", async () => {
    const admin = apiClient(url, ADMIN_TOKEN);
    expect((await admin.request('GET', '/v1/admin/tenants/home')).body).toMatchObject(written.tenant);
    expect((await admin.request('GET', '/v1/admin/tenants/home/keys')).body.keys).toMatchObject(written.keys);
    // The release listed the upload after a reset as an entry of its own.
    const events = written.trash.filter(({ kind, budgetId }) => kind !== 'replaced-file' || budgetId !== 'holiday');
    expect(trash).toMatchObject(events.map(({ expiresAt, ...entry }) => entry));
  });

  test('lists the live groups to the API key', async () => {
    const summaries = Object.values(groups).map(({ summary }) => summary);
    expect((await app.request('GET', '/v1/groups')).body.groups).toMatchObject(summaries);
  });

  test.each(Object.keys(groups))('serves the counters, trie and order of arrival of the group %s', async (name) => {
    await expectGroup(app, name);
    expect((await app.pullAll(name)).messages).toEqual(groups[name].messages);
  });

  test.each(Object.keys(written.cursors))('goes on from a cursor %s', async (place) => {
    const { group, cursor, read } = written.cursors[place];
    expect((await app.pullAll(group, { cursor, limit: 2 })).messages).toEqual(groups[group].messages.slice(read));
  });

  test("tells a deleted group's cursor from another group's", async () => {
    expect((await app.trySync('deleted', { cursor: deleted.cursor })).body.code).toBe('group-deleted');
    expect((await app.trySync('notes', { cursor: deleted.cursor })).body.code).toBe('cursor-invalid');
  });

  test('gives a minted token the access that it was minted with, and no more', async () => {
    const reader = apiClient(url, written.token);
    expect((await reader.pullAll('notes')).messages).toEqual(notes);
    expect((await reader.trySync('notes', { messages: [message(0)] })).status).toBe(403);
    expect((await reader.trySync('diary')).status).toBe(403);
  });

  test("serves the budgets' files, keys and logs to a device that is still logged in", async () => {
    expect((await device.get('/account/validate')).body.data.prefs).toEqual(written.prefs);
    await expectBudgets(device);
  });

  test('accepts the password, and no other', async () => {
    const newDevice = await logIn(device.url, written.password);
    expect((await newDevice.get('/account/validate')).body.data.validated).toBe(true);
    await expect(logIn(device.url, `${written.password}!`)).rejects.toThrow('invalid-password');
  });
});

test("the release's groups and budgets take new messages, which its cursors then reach", async () => {
  const { serve, stopServer, cli, close } = await openDatabase('database.sql');
  onTestFinished(close);
  const url = await serve();
  const [app, device] = [apiClient(url, written.apiKey), actualClient(`${url}/t/home`, written.login)];

  // The first write stays in the trie's tail, and the second has enough minutes to fold the tail into the base.
  const late = [message(0)];
  const later = Array.from({ length: 40 }, (_, at) => message(at, { timestamp: stamp(EPOCH + (100 + at) * 60_000) }));
  expect(await app.sync('notes', { messages: [...late, ...notes] })).toMatchObject({ inserted: 1, duplicates: 42 });
  await app.sync('notes', { messages: later });
  const all = [...notes, ...late, ...later];
  expect((await app.get('notes')).body).toMatchObject({ count: 83, hash: referenceHash(timestampsOf(all)) });
  expect((await app.get('notes', '/merkle')).body).toEqual(referenceTrie(timestampsOf(all)));
  for (const { cursor, read } of Object.values(written.cursors)) {
    expect((await app.pullAll('notes', { cursor })).messages).toEqual(all.slice(read));
  }

  await app.sync('unborn', { messages: late });
  expect((await app.pullAll('unborn', { cursor: written.unbornCursor })).messages).toEqual(late);

  const log = byTimestamp([...budget.messages, message(10)]);
  await device.sync(budget.ids, { messages: [message(10), budget.messages[0]] });
  const { messages, trie } = await device.sync(budget.ids);
  expect({ messages, trie }).toEqual({ messages: log, trie: referenceTrie(timestampsOf(log)) });

  await stopServer();
  expect(await cli('verify')).toMatchObject({ groups: 9, messages: 104, differing: [] });
});

test("the release's trash gives back a deleted group, a reset budget and a replaced file, and all then verifies", async () => {
  const { serve, cli, close } = await openDatabase('database.sql');
  onTestFinished(close);
  await cli('migrate');
  await cli('purge');
  for (const [kind, name] of [
    ['deleted-group', 'deleted'],
    ['reset-budget', 'Holiday'],
    ['replaced-file', 'Household'],
  ]) {
    const { id } = written.trash.find((entry) => entry.kind === kind && entry.name === name);
    await cli('trash', 'restore', '--tenant', 'home', id);
  }
  expect(await cli('verify')).toMatchObject({ groups: 9, messages: 68, differing: [] });

  const url = await serve();
  const [app, device] = [apiClient(url, written.apiKey), actualClient(`${url}/t/home`, written.login)];
  expect((await app.pullAll('deleted', { cursor: deleted.cursor })).messages).toEqual(deleted.messages.slice(1));
  expect((await device.download('holiday')).bytes.toString()).toBe('the file before the reset');
  expect((await device.sync(resetBudget.before)).messages).toEqual(resetBudget.messages);
  expect((await device.download('household')).bytes.toString()).toBe('the file before the key');
});

test("the release's budget can be rolled back to before its reset", async () => {
  const { serve, cli, close } = await openDatabase('database.sql');
  onTestFinished(close);
  await cli('migrate');
  const { earliestRollback } = (await cli('budget', 'list', '--tenant', 'home')).budgets.find(
    ({ id }) => id === 'holiday',
  );
  const { syncId } = await cli('budget', 'rollback', '--tenant', 'home', 'holiday', '--to', earliestRollback);

  const device = actualClient(`${await serve()}/t/home`, written.login);
  expect((await device.download('holiday')).bytes.toString()).toBe('the file before the reset');
  expect((await device.sync({ fileId: 'holiday', groupId: syncId })).messages).toEqual(resetBudget.messages);
});

test("the release's archive imports with all its groups and budgets", async () => {
  const { serve, cli, close } = await openDatabase();
  onTestFinished(close);
  await cli('migrate');
  const { apiKey } = await cli('tenant', 'create', 'moved', '--password-stdin');
  expect(await cli('import', '--tenant', 'moved', fixturePath('home.syncline'))).toMatchObject(written.exported);
  expect(await cli('verify')).toMatchObject(written.verified);

  const url = await serve();
  const app = apiClient(url, apiKey);
  for (const [name, { messages }] of Object.entries(groups)) {
    await expectGroup(app, name);
    expect((await app.pullAll(name)).messages).toEqual(byTimestamp(messages));
  }
  await expectBudgets(await logIn(`${url}/t/moved`));
});
