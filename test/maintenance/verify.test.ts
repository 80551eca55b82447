import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { openReplica } from '../../src/client/index.ts';
import { findGroup } from '../../src/groups/groups.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { packTimestamp } from '../../src/protocol/packed-timestamp.ts';
import { startCompaction } from '../support/compactions.ts';
import { postgresTest } from '../support/database.ts';
import { byTimestamp, message, messages, referenceHash, referenceTrie, timestampsOf } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const SENT = messages(900);
const EXTRA = message(5000, { content: '', isEncrypted: false });
const key = ({ timestamp }) => `'\\x${Buffer.from(packTimestamp(timestamp)).toString('hex')}'`;

/** Three arrivals: a range, a list of older timestamps, and another range. */
async function startGroup(sent = SENT) {
  const device = await world.addTenant();
  for (const first of [300, 0, 600]) await device.sync('notes', { messages: sent.slice(first, first + 300) });
  const { id } = await findGroup(world.db.forTenant(device.id), 'notes');
  const { cursor } = await device.pullAll('notes');
  const check = (repair = false) => verify(world.db, { tenantId: device.id, repair });
  return { device, cursor, check, damage: (text) => world.sql(text, [id]) };
}

const setState = (columns) => `UPDATE group_states SET ${columns} WHERE group_id = $1`;
const addRow = (arrival) => `INSERT INTO messages VALUES ($1, ${arrival}, false, ${key(EXTRA)}, '')`;
const OF_ROWS = ['count', 'bytes', 'hash', 'newest', 'trie'];

test('a healthy group is counted and not reported', async () => {
  const { check } = await startGroup();
  expect(await check()).toEqual({ groups: 1, messages: 900, differing: [] });
});

test.each([
  ['a wrong count', setState('count = 7'), ['count'], SENT],
  ['wrong bytes', setState('bytes = 7'), ['bytes'], SENT],
  ['a wrong hash', setState('hash = 7'), ['hash'], SENT],
  ['a wrong newest key', setState(`newest = ${key(message(1))}`), ['newest'], SENT],
  ['a wrong mark', setState('mark = 7'), ['state'], SENT],
  ['a wrong leaf in the trie', setState('trie = set_byte(trie, length(trie) - 1, 7)'), ['trie'], SENT],
  ['a trie that is cut off', setState('trie = substr(trie, 1, 12)'), ['trie'], SENT],
  ['a tail that is cut off', setState("trie_tail = '\\x010203'"), ['trie'], SENT],
  ['a false tombstone', setState('is_deleted = true'), ['state'], SENT],
  ['a state row behind its arrivals', setState('arrival = 1'), ['state', 'unreachable'], SENT],
  ['a state row ahead of its arrivals', setState('arrival = 9'), ['state'], SENT],
  ['a lost state row', 'DELETE FROM group_states WHERE group_id = $1', ['state', 'unreachable'], SENT],
  ['a lost arrival', 'DELETE FROM arrivals WHERE group_id = $1 AND number = 2', ['unreachable'], SENT],
  ['the loss of all arrivals', 'DELETE FROM arrivals WHERE group_id = $1', ['state', 'unreachable'], SENT],
  ['a miscounted arrival', 'UPDATE arrivals SET content_bytes = 1 WHERE group_id = $1', ['arrivals'], SENT],
  [
    'an arrival that lost keys',
    // Citus 13.2 crashes if the new value is a bare slice.
    'UPDATE arrivals SET keys = keys[1:100] || ARRAY[]::bytea[] WHERE group_id = $1',
    ['arrivals', 'unreachable'],
    SENT,
  ],
  ['a row that its arrival does not name', addRow(1), [...OF_ROWS, 'unreachable'], [...SENT, EXTRA]],
  ["a row above the state's arrival", addRow(4), [...OF_ROWS, 'unreachable'], [...SENT, EXTRA]],
  ['the loss of every row', 'DELETE FROM messages WHERE group_id = $1', [...OF_ROWS, 'arrivals'], []],
])('%s is found, and a repair makes the group agree with its rows', async (_name, statement, expected, rows) => {
  const { device, check, damage } = await startGroup();
  await damage(statement);

  const [found] = (await check()).differing;
  expect(found).toMatchObject({ tenant: device.name, kind: 'app', name: 'notes', repaired: false });
  expect(found.differences.map(({ what }) => what)).toEqual(expected);
  expect((await check(true)).differing).toEqual([{ ...found, repaired: true }]);

  // The server's cached trie must give way to the repaired one, also for the next write.
  const all = [...rows, message(6000)];
  await device.sync('notes', { messages: [message(6000)] });
  const pulled = await device.pullAll('notes', { limit: 250 });
  expect(byTimestamp(pulled.messages)).toEqual(all);
  expect(pulled).toMatchObject({ count: all.length, hash: referenceHash(timestampsOf(all)) });
  expect((await device.get('notes', '/merkle')).body).toEqual(referenceTrie(timestampsOf(all)));
  expect((await check()).differing).toEqual([]);
});

test('after a repair a device sees what was lost, and what it sends again reaches those who follow a cursor', async () => {
  const { device, cursor, check, damage } = await startGroup();
  const lost = [message(10), message(450), message(899)];
  await damage(`DELETE FROM messages WHERE group_id = $1 AND timestamp IN (${lost.map(key)})`);
  const follower = await device.pullAll('notes');
  await check(true);

  const hash = referenceHash(timestampsOf(SENT));
  const seen = await device.sync('notes', { cursor });
  expect(seen).toMatchObject({ count: 897, hash: hash ^ referenceHash(timestampsOf(lost)), hasMore: false });
  expect(await device.sync('notes', { cursor, messages: SENT })).toMatchObject({ inserted: 3, count: 900, hash });
  expect((await device.pullAll('notes', { cursor: follower.cursor })).messages).toEqual(lost);
  expect((await check()).differing).toEqual([]);
});

test('after a repair the client sends what was lost by itself', async () => {
  const plain = SENT.map((one) => ({ ...one, isEncrypted: false }));
  const { device, check, damage } = await startGroup(plain);
  const replica = await openReplica({ url: world.url, group: 'notes', token: device.bearer });
  await replica.sync();
  await damage('DELETE FROM messages WHERE group_id = $1 AND arrival = 2');
  await check(true);

  await replica.sync();
  await replica.close();
  expect(byTimestamp((await device.pullAll('notes')).messages)).toEqual(plain);
});

test('a row that no cursor reached comes to a device that was up to date', async () => {
  const { device, cursor, check, damage } = await startGroup();
  await damage(addRow(2));
  await check(true);
  expect((await device.pullAll('notes', { cursor })).messages).toEqual([EXTRA]);
});

test('a cursor into a lost arrival is refused as invalid', async () => {
  const { device, cursor, check, damage } = await startGroup();
  await damage('DELETE FROM arrivals WHERE group_id = $1 AND number = 3');
  await check(true);
  expect((await device.trySync('notes', { cursor })).body.code).toBe('cursor-invalid');
});

test('a group that cannot be read stops a repair only after the groups before it are repaired', async () => {
  const device = await world.addTenant();
  const ids = [];
  for (const name of ['first', 'second', 'unreadable', 'last']) {
    await device.sync(name, { messages: messages(2) });
    ids.push((await findGroup(world.db.forTenant(device.id), name)).id);
  }
  for (const id of ids.slice(0, 2)) await world.sql(setState('count = 7'), [id]);
  await world.sql("INSERT INTO messages VALUES ($1, 1, false, '\\xff', '')", [ids[2]]);

  await expect(verify(world.db, { tenantId: device.id, repair: true })).rejects.toThrow(
    `Stopped at the group "unreadable" of the tenant ${device.name}.`,
  );
  for (const name of ['first', 'second']) expect(await device.sync(name, {})).toMatchObject({ count: 2 });
});

test('a group whose compaction ends while verify is at earlier groups is checked all the same', async () => {
  const device = await world.addTenant();
  const content = randomBytes(2_200_000).toString('base64');
  await device.sync('large', { messages: [message(0, { content })], limit: 0 });
  const { cursor } = await device.sync('compacted', { messages: messages(2) });
  const compaction = await startCompaction(device, 'compacted', cursor);
  await compaction.stage([message(5)]);
  await device.sync('last', { messages: messages(3) });

  const db = world.db.until(undefined);
  let swapping;
  db.snapshot = (work) => world.db.snapshot(work).finally(() => (swapping ??= compaction.commit(1)));
  expect(await verify(db, { tenantId: device.id })).toEqual({ groups: 3, messages: 5, differing: [] });
});

/** Keeps three devices writing, old timestamps and new, until `work` is done. Returns what they sent. */
async function whileWriting(device, work) {
  const sent = [];
  let isDone = false;
  const writers = [100_000, 200_000, 300_000].map(async (first) => {
    for (let index = first; !isDone; index += 5) {
      await device.sync('notes', { messages: messages(5, index), limit: 0 });
      sent.push(...messages(5, index));
    }
  });
  await work(sent).finally(() => {
    isDone = true;
  });
  await Promise.all(writers);
  return sent;
}

postgresTest('a healthy group is never reported while devices write to it', async () => {
  const { device, check } = await startGroup();
  await whileWriting(device, async () => {
    for (const sizes = new Set(); sizes.size < 25; ) {
      const report = await check();
      expect(report.differing).toEqual([]);
      sizes.add(report.messages);
    }
  });
});

postgresTest('two repairs at once lose nothing of what devices write meanwhile', async () => {
  const { device, check, damage } = await startGroup();
  const bulk = messages(45_000, 1000);
  for (const page of [bulk.slice(20_000), bulk.slice(0, 20_000)])
    await device.sync('notes', { messages: page, limit: 0 });
  await damage(`${setState('count = 7, hash = 7')}; DELETE FROM arrivals WHERE group_id = $1 AND number % 2 = 0`);

  const sent = await whileWriting(device, () => Promise.all([check(true), check(true)]));

  const all = timestampsOf(byTimestamp([...SENT, ...bulk, ...sent]));
  const pulled = await device.pullAll('notes');
  expect(sent.length).toBeGreaterThan(15);
  expect(timestampsOf(pulled.messages).sort()).toEqual(all);
  expect(pulled).toMatchObject({ count: all.length, hash: referenceHash(all) });
  expect((await check()).differing).toEqual([]);
});

postgresTest('the command exits with 1 and names the group, until it is repaired', async () => {
  const { device, damage } = await startGroup();
  const run = (...args) => runCli(['verify', '--tenant', device.name, ...args], { DATABASE_URL: world.databaseUrl });
  await damage(setState('count = 7'));

  expect(await run()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/"notes" differs\n {2}count is 7, .* 900/),
  });
  expect(await run('--repair')).toMatchObject({ code: 0, stdout: expect.stringContaining('"notes" was repaired') });
  const { code, stdout } = await run('--json');
  expect([code, JSON.parse(stdout)]).toEqual([0, { groups: 1, messages: 900, differing: [] }]);
});
