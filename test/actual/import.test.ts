import { copyFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hash as bcrypt } from '@node-rs/bcrypt';
import sqlite from 'node-sqlite3-wasm';
import { expect, test, vi } from 'vitest';
import { importActual } from '../../src/actual/import/import.ts';
import { withStaging } from '../../src/groups/staging.ts';
import { hashPassword } from '../../src/tenants/passwords.ts';
import { openTenant, requireTenant } from '../../src/tenants/tenants.ts';
import { actualClient, logIn } from '../support/actual.ts';
import { postgresTest } from '../support/database.ts';
import { message, messages, referenceTrie, stamp, timestampsOf } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { useServer } from '../support/server.ts';
import { addTables, budgetRow, groupTables, makeFolder } from './data-folder.ts';

const world = useServer();
const idsOf = (id) => ({ fileId: id, groupId: `g-${id}` });
const sessions = [{ token: 'old-token', expires_at: -1, user_id: 'u1' }];

async function addTarget(settings = {}) {
  const { name } = await world.addTenant(settings);
  const url = `${world.url}/t/${name}`;
  const run = async (folder, { users = [], add = () => {} } = {}) =>
    importActual(world.db, await requireTenant(world.db, name), folder.path, {
      users,
      startProgress: () => ({ add, stop() {} }),
    });
  return { name, url, run, device: actualClient(url, 'old-token') };
}

const statusOf = async (url, token) => (await actualClient(url, token).get('/account/validate')).status;
const fingerprint = (path) =>
  ['', ...readdirSync(path, { recursive: true })].map((name) => [name, statSync(join(path, name)).mtimeMs]);

test('budgets, keys, messages, the password and logins move in, and the folder is untouched', async () => {
  const key = { encrypt_keyid: 'k', encrypt_salt: 's', encrypt_test: 't', encrypt_meta: '{"keyId":"k"}' };
  const folder = makeFolder({
    auth: [{ method: 'password', extra_data: await hashPassword('old password') }],
    users: [{ id: 'u1', user_name: '', owner: 1, enabled: 1 }],
    sessions: [...sessions, { token: 'expired', expires_at: 1000, user_id: 'u1' }],
    files: [
      budgetRow('a', key),
      budgetRow('unsynced'),
      budgetRow('reset', { group_id: null }),
      budgetRow('gone', { deleted: 1 }),
      budgetRow('bare'),
    ],
    secrets: [{ name: 'simplefin_token', value: 'secret' }],
    server_prefs: [{ key: 'flags.plugins', value: 'true' }],
  });
  folder.writeGroup('a', messages(300));
  folder.writeGroup('bare', messages(2));
  rmSync(folder.filePath('bare'));
  const before = fingerprint(folder.path);
  const { url, run, device } = await addTarget({ openBootstrap: true });

  const report = await run(folder);
  expect(fingerprint(folder.path)).toEqual(before);
  expect(report).toMatchObject({ hasTakenPassword: true, logins: 1, warnings: [], failures: [] });
  expect(report.budgets.map(({ id, trie }) => `${id} ${trie}`)).toEqual([
    'a matches',
    'unsynced none',
    'reset none',
    'bare matches',
  ]);
  expect(report.leftOut).toEqual(
    [/Bank secrets \(1\)/, /gone.*deleted/, /bare.*missing/].map((words) => expect.stringMatching(words)),
  );

  expect((await device.sync({ ...idsOf('a'), keyId: 'k' })).messages).toEqual(messages(300));
  expect((await device.call('/sync/user-get-key', idsOf('a'))).body.data).toEqual({ id: 'k', salt: 's', test: 't' });
  expect((await device.download('a')).bytes.toString()).toBe('a');
  expect((await device.sync(idsOf('unsynced'))).merkle).toBe('{}');
  expect((await device.trySync(idsOf('reset'))).body).toBe('file-needs-upload');
  expect((await device.sync(idsOf('bare'))).messages).toEqual(messages(2));
  expect((await device.download('bare')).body).toBe('User or file not found');
  expect((await device.get('/account/validate')).body.data.prefs).toEqual({ 'flags.plugins': 'true' });
  expect(await statusOf(url, 'expired')).toBe(401);
  await logIn(url, 'old password');
});

test('an old folder imports, and its bcrypt hash is upgraded at login without ending a login', async () => {
  const folder = makeFolder({
    auth: [{ password: await bcrypt('old', 4) }],
    sessions: [{ token: 'old-token' }],
    files: [budgetRow('a')],
  });
  const { name, url, run } = await addTarget();
  expect(await run(folder)).toMatchObject({ hasTakenPassword: true, logins: 1, failures: [] });
  await expect(logIn(url, 'wrong')).rejects.toThrow('invalid-password');
  const fresh = await logIn(url, 'old');
  const [{ password_hash }] = await world.sql('SELECT password_hash FROM tenants WHERE name = $1', [name]);
  expect(password_hash).toMatch(/^\$argon2id\$/);
  expect([await statusOf(url, 'old-token'), await statusOf(url, fresh.token)]).toEqual([200, 200]);
});

test('an interrupted import shows no budget, and running it again finishes it', async () => {
  const folder = makeFolder({ sessions, files: [budgetRow('a')] });
  const large = (index) => message(index, { content: Buffer.alloc(8 * 1024 * 1024).toString('base64') });
  folder.writeGroup('a', [large(0), ...messages(9, 1)]);
  const { name, run, device } = await addTarget({ quota: { maxGroups: 1 } });
  const closeTheTerminal = () => {
    throw new Error('interrupted');
  };
  expect((await run(folder, { add: closeTheTerminal })).failures).toEqual([expect.stringContaining('interrupted')]);
  expect((await device.get('/sync/list-user-files')).body.data).toEqual([]);

  expect((await run(folder)).budgets).toMatchObject([{ messages: 10, inserted: 9, trie: 'matches' }]);
  expect((await world.admin.request('GET', `/v1/admin/tenants/${name}`)).body.usage).toMatchObject({
    groups: 1,
    messages: 10,
  });
});

test("the group that an archive's import is staging under the same name is left to it", async () => {
  const folder = makeFolder({ sessions, files: [budgetRow('a')] });
  folder.writeGroup('a', messages(3));
  const { name, run } = await addTarget();
  await withStaging(await openTenant(world.db, name), { isResumable: false }, async ({ addGroup }) => {
    const staged = await addGroup('budget', 'g-a');
    expect(await run(folder)).toMatchObject({ budgets: [{ inserted: 3 }], failures: [] });
    expect(await world.sql('SELECT 1 FROM messages WHERE group_id = $1', [staged])).toEqual([]);
  });
});

test('a budget past the quota of groups is refused before it is copied, and the others move in', async () => {
  const folder = makeFolder({ sessions, files: [budgetRow('a'), budgetRow('b')] });
  for (const id of ['a', 'b']) folder.writeGroup(id, messages(3));
  const { run } = await addTarget({ quota: { maxGroups: 1 } });
  const add = vi.fn();
  const failures = [expect.stringContaining('quota of 1 groups')];
  expect(await run(folder, { add })).toMatchObject({ budgets: [{ id: 'a' }], failures });
  expect(add).toHaveBeenCalledOnce();
});

test('a second import adds what is new, and undoes nothing that happened here', async () => {
  const folder = makeFolder({
    auth: [{ password: await hashPassword('old') }],
    sessions,
    files: [budgetRow('a'), budgetRow('b')],
  });
  folder.writeGroup('a', messages(5));
  const { url, run, device } = await addTarget();
  await run(folder);
  await device.sync(idsOf('a'), { messages: [message(50)] });
  await device.upload(idsOf('a'), 'newer');
  await device.call('/sync/reset-user-file', idsOf('b'));
  await (await logIn(url, 'old')).call('/account/change-password', { password: 'a new one' });
  const current = await logIn(url, 'a new one');

  folder.writeGroup('a', messages(7));
  const report = await run(folder);
  expect(report).toMatchObject({
    hasTakenPassword: false,
    logins: 0,
    budgets: [{ id: 'a', inserted: 2, trie: 'matches' }],
  });
  expect(report.failures).toEqual([expect.stringMatching(/\(b\).*another history/)]);
  expect(await statusOf(url, 'old-token')).toBe(401);
  expect((await current.sync(idsOf('a'))).messages).toEqual([...messages(7), message(50)]);
  expect((await current.download('a')).bytes.toString()).toBe('newer');
});

test('a budget of several pages moves in whole, and its trie still matches once a device has added to it', async () => {
  const folder = makeFolder({ sessions, files: [budgetRow('a')] });
  folder.writeGroup('a', messages(16_000));
  const { run, device } = await addTarget();
  expect((await run(folder)).budgets).toMatchObject([{ messages: 16_000, inserted: 16_000, trie: 'matches' }]);

  await device.sync(idsOf('a'), { messages: [message(20_000)] });
  expect((await run(folder)).budgets).toMatchObject([{ messages: 16_000, inserted: 0, trie: 'matches' }]);
});

test("of several users, only the named one's budgets and logins are taken", async () => {
  const folder = makeFolder({
    auth: [{ method: 'password', extra_data: await hashPassword('of the owner') }],
    users: [
      { id: 'u1', user_name: 'ada', owner: 0 },
      { id: 'u2', user_name: 'bo', owner: 1 },
    ],
    sessions: [...sessions, { token: 'of-bo', expires_at: -1, user_id: 'u2' }],
    files: [budgetRow('a', { owner: 'u1' }), budgetRow('b', { owner: 'u2' }), budgetRow('ownerless')],
  });
  const { url, run } = await addTarget();
  await expect(run(folder, { users: ['cy'] })).rejects.toThrow('no user "cy"');
  expect(await statusOf(url, 'old-token')).toBe(401);

  expect(await run(folder, { users: ['ada'] })).toMatchObject({ hasTakenPassword: false, budgets: [{ id: 'a' }] });
  expect([await statusOf(url, 'old-token'), await statusOf(url, 'of-bo')]).toEqual([200, 401]);
});

test('damage is named, and the other budgets are still imported', async () => {
  const ids = ['corrupt', 'busy', 'wrong-trie', 'zoneless', 'ahead', '../escape'];
  const folder = makeFolder({ sessions, files: ids.map((id) => budgetRow(id)) });
  const ahead = message(0, { timestamp: stamp(Date.now() + 86_400_000) });
  writeFileSync(folder.groupPath('corrupt'), 'not a database'.repeat(100));
  folder.writeGroup('busy', messages(3));
  writeFileSync(`${folder.groupPath('busy')}-journal`, 'half a transaction');
  folder.writeGroup('wrong-trie', messages(3), referenceTrie(timestampsOf(messages(4))));
  const western = message(2, { timestamp: '2025-01-01T22:04:05-05:00-0000-b' });
  folder.writeGroup('zoneless', [message(1), western, message(0, { timestamp: '2025-01-02T03:04:05-0000-a' })], {});
  folder.writeGroup('ahead', [ahead]);
  const { run, device } = await addTarget({ password: 'its own' });

  const { failures, warnings } = await run(folder);
  const expected = [
    /corrupt.*not a database/,
    /busy.*middle of a write/,
    /trie of.*wrong-trie/,
    /zoneless.*no zone/,
    /trie of.*zoneless/,
    /escape.*malformed/,
  ];
  expect(failures).toEqual(expected.map((words) => expect.stringMatching(words)));
  expect(warnings).toEqual([expect.stringMatching(/ahead.*future/)]);
  expect((await device.sync(idsOf('zoneless'))).messages).toEqual([
    { ...western, timestamp: '2025-01-02T03:04:05.000Z-0000-000000000000000b' },
    message(1),
  ]);
  expect((await device.sync(idsOf('ahead'), { messages: [ahead] })).messages).toEqual([ahead]);
});

test('messages that are only in a write-ahead log are imported', async () => {
  const folder = makeFolder({ sessions, files: [budgetRow('a')] });
  const live = join(folder.path, 'live.sqlite');
  const database = new sqlite.Database(live);
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL');
  addTables(database, groupTables(messages(5)));
  for (const suffix of ['', '-wal']) copyFileSync(live + suffix, folder.groupPath('a') + suffix);
  database.close();
  expect((await (await addTarget()).run(folder)).budgets).toMatchObject([{ inserted: 5, trie: 'matches' }]);
});

postgresTest('the command shows progress and a report, and exits 1 on a failure', async () => {
  const folder = makeFolder({ sessions, files: [budgetRow('a')] });
  folder.writeGroup('a', messages(5));
  const { name } = await addTarget();
  const run = (...args) => runCli(['import-actual', '--tenant', name, ...args], { DATABASE_URL: world.databaseUrl });
  expect(await run(folder.path)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Budget a +a +5 +5 +matches/),
    stderr: expect.stringContaining('5 / 5 messages'),
  });

  folder.writeGroup('a', messages(5), {});
  const { code, stdout } = await run(folder.path, '--json');
  expect([code, JSON.parse(stdout).budgets[0].trie]).toEqual([1, 'differs']);
  expect(await run(join(folder.path, 'user-files'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Name the folder that holds'),
  });
});

test('an imported login that a new password ended stays ended when that password is cleared', async () => {
  const { name, url, run } = await addTarget();
  await run(makeFolder({ sessions, files: [] }));
  const change = (changes) => world.admin.request('PATCH', `/v1/admin/tenants/${name}`, changes);

  await change({ quota: { maxGroups: 5 } });
  expect(await statusOf(url, 'old-token')).toBe(200);
  for (const password of ['a secret', null]) {
    await change({ password });
    expect(await statusOf(url, 'old-token')).toBe(401);
  }
});
