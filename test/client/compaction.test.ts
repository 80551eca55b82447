/** Compactions between devices, on the real server. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { generateKey, memoryStore } from '../../src/client/index.ts';
import { FRESH_MS } from '../../src/tenants/brief-cache.ts';
import { device, listed, noise, syncAll } from './devices.ts';
import { answer, loseReply } from './network.ts';
import { writesIn } from './replay.ts';
import { allMessages, asleep, noNetwork, numbered, texts, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
const logText = async (group) => JSON.stringify(writesIn(await group.stored()));

test('invariant 11: neither the log nor any store keeps a deleted record or an overwritten value', async () => {
  const [group, stores] = [tenant.newGroup(), [memoryStore(), memoryStore()]];
  const [a, b] = [await device(group, { store: stores[0] }), await device(group, { store: stores[1] })];
  await a.set('c', 'deleted', { body: 'secret' });
  await a.set('c', 'kept', { bySet: 'secret', byUpdate: 'secret', removed: 'secret' });
  await syncAll(a, b);
  const sleeper = await device(group, { store: asleep(stores[1]) });
  await a.delete('c', 'deleted');
  await a.set('c', 'kept', { bySet: 1 });
  await a.update('c', 'kept', { byUpdate: 2 });
  await a.delete('c', 'kept', 'removed');
  expect([await a.compact(), await a.compact()]).toEqual([true, false]);
  await syncAll(b, sleeper);
  expect([await logText(group), (await group.stored()).length]).toEqual([expect.not.stringContaining('secret'), 1]);
  for (const store of stores) expect(Buffer.concat((await store.read(0)).entries).includes('secret')).toBe(false);
  for (const one of [a, b, sleeper]) expect(one.list('c')).toEqual([{ id: 'kept', bySet: 1, byUpdate: 2 }]);
  expect(b.network.uploaded() + sleeper.network.uploaded()).toBe(0);
});

test('invariant 10: what a device cannot read is carried over, an unsent write is not folded, and the keyring stays', async () => {
  const [group, elsewhere] = [tenant.newGroup(), tenant.newGroup()];
  const a = await device(group, { passphrase: 'correct horse' });
  await elsewhere.fill(['under another key'], { key: generateKey() });
  await group.post(await elsewhere.stored());
  await write(a.replica, 'not a record', '{"v":3}\nfrom a newer client');
  await a.sync();
  const carried = await group.stored();
  await a.set('c', 'sent', { n: 1 });
  await a.set('c', 'refused', { text: noise(200_000) });
  a.network.fault = (request, send) => (request.route === 'sync' && request.bytes > 100_000 ? answer(413)() : send());
  expect(await a.compact()).toBe(true);
  expect([await group.stored(), a.replica.status.pending]).toEqual([expect.arrayContaining(carried), 1]);
  expect(await listed(group, { passphrase: 'correct horse', create: false })).toEqual([{ id: 'sent', n: 1 }]);
});

test.each([
  ['a write with an unknown member', '{"v":2}\n[{"collection":"c","id":"n","set":{"n":2},"expires":1}]'],
  ['a write that names its own time', '{"v":2}\n[{"collection":"c","id":"n","set":{"n":2},"at":"9999"}]'],
  ["a newer client's snapshot", '{"v":3,"snapshot":true}\n…'],
  ['a damaged snapshot', '{"v":2,"snapshot":true}\nnot gzip'],
])('invariant 10: %s is reported and carried over, and stops no device', async (_, content) => {
  const group = tenant.newGroup();
  const [a, b] = [await device(group), await device(group)];
  await a.set('c', 'n', { n: 1 });
  await write(a.replica, content);
  await syncAll(a, b);
  expect(await a.compact()).toBe(true);
  await b.sync();
  expect([b.errors, b.list('c')]).toEqual([['unreadable-record'], [{ id: 'n', n: 1 }]]);
  expect((await group.stored()).map((message) => String(message.content))).toContain(content);
});

test('a tab that slept through a compaction brings its queries up to date', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const [front, back] = [await device(group, { store }), await device(group, { store: asleep(store) })];
  await back.set('c', 'doomed', { n: 0 });
  await back.sync();
  await back.set('c', 'unsent', { n: 1 });
  const query = back.query('c');
  query.subscribe(() => {});
  await front.sync();
  await front.set('c', 'new', { n: 2 });
  await front.delete('c', 'doomed');
  await front.compact();
  await back.sync();
  expect(query.get().map(({ id }) => id)).toEqual(['new', 'unsent']);
});

describe('invariant 9', () => {
  test('of two compactions at once, one wins', async () => {
    const [group, waiting] = [tenant.newGroup(), []];
    const devices = [await device(group), await device(group)];
    for (const [n, one] of devices.entries()) {
      await one.set('c', `${n}`, { n });
      one.network.fault = async ({ route }, send) => {
        if (route === 'commit') await new Promise((go) => waiting.push(go) >= 2 && waiting.map((other) => other()));
        return send();
      };
    }
    expect((await Promise.all(devices.map((one) => one.compact()))).sort()).toEqual([false, true]);
    expect(await listed(group)).toHaveLength(2);
  });

  test('a commit whose reply is lost is known to have won', async () => {
    const one = await device(tenant.newGroup());
    await one.set('c', 'n', { n: 1 });
    let commits = 0;
    one.network.fault = (request, send) =>
      request.route === 'commit' && !commits++ ? loseReply(request, send) : send();
    expect([await one.compact(), commits]).toEqual([true, 2]);
  });
});

describe('invariants 8 and 12: a device that alone holds edits which the server lost', () => {
  /** The server loses three of the holder's writes, and another device overwrites one of them and compacts. */
  async function lostThenCompacted(secret = {}) {
    const [group, store] = [tenant.newGroup(), memoryStore()];
    const [holder, compactor] = [await device(group, { store, ...secret }), await device(group, secret)];
    await holder.set('c', 'n', { a: 'folded' });
    await syncAll(holder, compactor);
    const restore = await group.backUp();
    for (const fields of [{ b: 'stale' }, { b: 'wins' }, { a: 'stale' }]) await holder.set('c', 'n', fields);
    await write(holder.replica, 'not a record');
    await holder.sync();
    await holder.replica.close();
    await restore();
    await compactor.set('c', 'n', { a: 'newest' });
    await compactor.compact();
    return { group, store };
  }
  const MERGED = [{ id: 'n', a: 'newest', b: 'wins' }];

  test('uploads just what still wins, and what it cannot judge, though it is cut off at any request', async () => {
    for (let after = 0, isDone = false; !isDone; after++) {
      const { group, store } = await lostThenCompacted();
      const cutOff = await device(group, { store, retries: 0 });
      cutOff.network.fault = (_, send) => (cutOff.network.requests.length > after ? noNetwork() : send());
      isDone = await cutOff.sync().then(
        () => true,
        () => false,
      );
      // A replica without records does the same.
      await (await group.open({ store })).sync();
      const others = (await group.stored())
        .filter(({ content }) => !content.includes('snapshot'))
        .map(({ content }) => String(content));
      expect([others, await listed(group)]).toEqual([[expect.stringContaining('wins'), 'not a record'], MERGED]);
    }
  });

  test('goes on if the keyring changes just after it has dropped the rest', async () => {
    const secret = { passphrase: 'correct horse' };
    const { group, store } = await lostThenCompacted(secret);
    const [holder, other] = [await device(group, { store, ...secret }), await group.open(secret)];
    holder.network.onNextUpload(async (_, send) => {
      const reply = await send();
      await other.createRecoveryCode();
      return reply;
    });
    await holder.sync();
    expect([holder.list('c'), await listed(group, secret)]).toEqual([MERGED, MERGED]);
  });

  test('as a reader, is in step once a writer has put back what still wins', async () => {
    const { group, store } = await lostThenCompacted();
    const reader = await device(group, { store, token: await group.token('read') });
    await reader.sync();
    const held = await allMessages(reader.replica);
    const wins = held.filter(({ text }) => /wins|not a record/.test(text));
    await group.post(wins.map(({ timestamp, text }) => ({ timestamp, content: Buffer.from(text) })));
    await reader.sync();
    expect([reader.list('c'), (await texts(reader.replica)).length]).toEqual([MERGED, 3]);
  });

  test('keeps just what still wins while it may not send, and sends that once it may', async () => {
    const { group, store } = await lostThenCompacted();
    const reader = await device(group, { store, token: await group.token('read') });
    await reader.sync();
    expect([reader.list('c'), (await texts(reader.replica)).length]).toEqual([MERGED, 3]);
    await (await group.open({ store })).sync();
    expect(await listed(group)).toEqual(MERGED);
  });
});

test.each([
  ['no key to an encrypted group', { key: generateKey() }, {}],
  ['a key to a plain group', {}, { key: generateKey() }],
])('invariant 12: a device with %s keeps its copy of a replaced log, and uploads none of it', async (_, own, other) => {
  const group = tenant.newGroup();
  const [owner, misfit] = [await device(group, own), await device(group, other)];
  await owner.set('c', 'n', { n: 1 });
  await owner.sync();
  await expect(misfit.sync()).rejects.toMatchObject({ code: 'wrong-key' });
  await owner.compact();
  await expect(misfit.sync()).rejects.toMatchObject({ code: 'wrong-key' });
  expect(misfit.network.uploaded()).toBe(0);
});

test('invariant 12: a device follows a group that was compacted and then moved, and sends no old value', async () => {
  const [group, store, moved] = [tenant.newGroup(), memoryStore(), await tenant.world.addTenant()];
  const [old, compactor] = [await device(group, { store }), await device(group)];
  await old.set('c', 'kept', { a: 1 });
  await old.set('c', 'n', { a: 'secret' });
  await syncAll(old, compactor);
  await compactor.delete('c', 'n');
  await compactor.compact();
  await moved.sync(group.name, { messages: (await tenant.api.pullAll(group.name)).messages });
  const following = await device(group, { store, token: moved.bearer });
  await following.sync();
  expect([following.list('c'), following.network.uploaded()]).toEqual([[{ id: 'kept', a: 1 }], 0]);
});

test('a full tenant that is restored to before its compaction can compact again', async () => {
  const [group, api] = [tenant.newGroup(), await tenant.world.addTenant({ quota: { maxBytes: 100_000 } })];
  const one = await device(group, { token: api.bearer }, { autoCompact: false });
  for (const _ of numbered(4)) await one.set('c', 'n', { text: noise(24_000) });
  await one.sync();
  const restore = await group.backUp();
  await one.compact();
  await one.set('c', 'later', { text: noise(24_000) });
  await one.sync();
  await restore();
  // The server remembers a tenant's usage for this long.
  await sleep(FRESH_MS);
  await expect(one.sync()).rejects.toMatchObject({ code: 'quota-exceeded' });
  expect(await one.compact()).toBe(true);
  expect(await listed(group, { token: api.bearer })).toEqual(one.list('c'));
});

test('a tenant at its quota compacts by itself, and then has room for what was refused', async () => {
  const [group, api] = [tenant.newGroup(), await tenant.world.addTenant({ quota: { maxBytes: 100_000 } })];
  let ahead = 0;
  const one = await device(group, { token: api.bearer, now: () => Date.now() + ahead });
  for (const _ of numbered(5)) await one.set('c', 'n', { text: noise(24_000) });
  await expect(one.sync()).rejects.toMatchObject({ code: 'quota-exceeded' });
  ahead = 30_000;
  await one.sync();
  expect(one.replica.status.pending).toBe(0);
});
