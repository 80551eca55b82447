/** Wrong clocks, on a device and on the server. */
import { describe, expect, test } from 'vitest';
import { generateKey, memoryStore, openRecords } from '../../src/client/index.ts';
import { trueTime, useServerClock } from '../support/clock.ts';
import { device, listed, syncAll } from './devices.ts';
import { loseReply, noUploadsAfterRefusal, watchedNetwork } from './network.ts';
import { allMessages, DAY_MS, HOUR_MS, numbered, synced, texts, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
const ahead = (ms) => () => trueTime() + ms;

describe('a clock that is ahead', () => {
  test('is corrected, and the refused messages are stamped and sealed again in order', async () => {
    const [group, key] = [tenant.newGroup(), generateKey()];
    let skew = 0;
    const replica = await group.open({ key, now: () => trueTime() + skew, pageSize: 2 });
    skew = HOUR_MS;
    const refused = await write(replica, ...numbered(5));
    const withdrawn = [];
    replica.subscribe((_, timestamps) => withdrawn.push(...timestamps));
    await replica.sync();
    const [later] = await write(replica, 'later');
    await replica.sync();
    expect(withdrawn).toEqual(refused);
    const other = await group.open({ key });
    await other.sync();
    expect(await allMessages(other)).toEqual(await allMessages(replica));
    expect(await texts(other)).toEqual([...numbered(5), 'later']);
    expect((await allMessages(other)).at(-1).timestamp).toBe(later);
  });

  test('does not duplicate or overtake a message whose reply was lost', async () => {
    const [group, network] = [tenant.newGroup(), watchedNetwork()];
    let skew = 4 * 60_000;
    const replica = await group.open({ now: () => Date.now() + skew, fetch: network.fetch, retries: 0 });
    const [stored] = await write(replica, 'stored');
    network.onNextUpload(loseReply);
    await expect(replica.sync()).rejects.toMatchObject({ code: 'offline' });
    skew = 2 * HOUR_MS;
    await write(replica, 'refused');
    await replica.sync();
    expect(await allMessages(replica)).toMatchObject([{ timestamp: stored, text: 'stored' }, { text: 'refused' }]);
    expect(await synced(group.open())).toEqual(['stored', 'refused']);
  });

  test('leaves a message alone that the server took while its own clock was ahead too', async () => {
    const [group, network, setServerClock] = [tenant.newGroup(), watchedNetwork(), useServerClock()];
    const replica = await group.open({ fetch: network.fetch, retries: 0, now: ahead(HOUR_MS) });
    setServerClock(HOUR_MS);
    const [stored] = await write(replica, 'stored');
    network.onNextUpload(loseReply);
    await expect(replica.sync()).rejects.toMatchObject({ code: 'offline' });
    setServerClock(0);
    await write(replica, 'later');
    await replica.sync();
    expect(await allMessages(replica)).toMatchObject([{ timestamp: stored, text: 'stored' }, { text: 'later' }]);
  });

  test('by only a little too much is mended too', async () => {
    const group = tenant.newGroup();
    await group.fill(['early'], { now: ahead(5 * 60_000 + 1500) });
    expect(await synced(group.open())).toEqual(['early']);
  });

  test('is mended once by two tabs, whose records then follow later writes', async () => {
    const [group, store] = [tenant.newGroup(), memoryStore()];
    const tabs = [await group.open({ store, now: ahead(HOUR_MS) }), await group.open({ store, now: ahead(HOUR_MS) })];
    const other = await group.open();
    const views = await Promise.all([...tabs, other].map((replica) => openRecords(replica)));
    await views[0].set('notes', 'n', 'title', 'from the future');
    await Promise.all(tabs.map((tab) => tab.sync()));
    await other.sync();
    await views[2].set('notes', 'n', 'title', 'last');
    for (const replica of [other, ...tabs]) await replica.sync();
    await expect.poll(() => views.map((view) => view.get('notes', 'n', 'title'))).toEqual(['last', 'last', 'last']);
    expect(await texts(other)).toHaveLength(2);
  });
});

test('a tab that slept through a re-stamping and a compaction does not send the old timestamp', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const awake = await group.open({ store, now: () => Date.now() + HOUR_MS });
  await write(awake, 'early');
  const asleep = await group.open({ store: { read: store.read, write: store.write } });
  await awake.sync();
  for (const text of numbered(520)) await write(awake, text);
  expect((await store.read(0)).entries.length).toBeLessThan(100);
  await asleep.sync();
  expect([await texts(asleep), await synced(group.open())]).toEqual(Array(2).fill(['early', ...numbered(520)]));
  // The log has the notice of the withdrawal too.
  expect(await group.stored()).toHaveLength(522);
});

describe.each([
  ['plain', {}],
  ['encrypted', { key: generateKey() }],
])('in a group that is %s', (_, secret) => {
  const options = { ...secret, now: trueTime };

  describe('an edit beats a value that the server took while its clock was a day ahead', () => {
    async function seenFromTheFuture() {
      const [group, setServerClock] = [tenant.newGroup(), useServerClock()];
      const [a, b] = [await device(group, options), await device(group, options)];
      setServerClock(DAY_MS);
      await a.sync();
      await a.set('c', 'rent', { amount: 10 });
      await a.sync();
      setServerClock(0);
      await b.sync();
      return { group, a, b };
    }

    test.each([
      ['a change', (b) => b.set('c', 'rent', { amount: 99 }), [{ id: 'rent', amount: 99 }]],
      ['a deletion', (b) => b.delete('c', 'rent'), []],
    ])('%s', async (_, edit, expected) => {
      const { group, a, b } = await seenFromTheFuture();
      await edit(b);
      await syncAll(b, a);
      expect([a.list('c'), b.list('c'), await listed(group, options)]).toEqual(Array(3).fill(expected));
      expect(await b.compact()).toBe(true);
      expect(await listed(group, options)).toEqual(expected);
    });

    test('also when the edit must be stamped again, since the device’s own clock is further ahead', async () => {
      const { group } = await seenFromTheFuture();
      let skew = 0;
      const c = await device(group, { ...secret, now: () => trueTime() + skew });
      await c.sync();
      skew = 7 * DAY_MS;
      await c.set('c', 'rent', { amount: 99 });
      await c.sync();
      expect(await listed(group, options)).toEqual([{ id: 'rent', amount: 99 }]);
    });
  });

  test('edits keep their order while the server’s clock is a day behind', async () => {
    const [group, setServerClock] = [tenant.newGroup(), useServerClock()];
    const [a, b] = [await device(group, options), await device(group, options)];
    await a.set('c', 'rent', { amount: 10 });
    await syncAll(a, b);
    setServerClock(-DAY_MS);
    await b.set('c', 'rent', { amount: 99 });
    await syncAll(b, a);
    expect(a.list('c')).toEqual([{ id: 'rent', amount: 99 }]);
  });

  describe('a refused copy that is stored after all', () => {
    /** `a` writes 10 with a clock that is an hour ahead. `deliver` gives the server the refused copy, an hour later. */
    async function refusedOnce() {
      const [group, setServerClock, store] = [tenant.newGroup(), useServerClock(), memoryStore()];
      let skew = 0;
      const [a, b] = [
        await device(group, { ...secret, store, now: () => trueTime() + skew, retries: 0 }),
        await device(group, options),
      ];
      skew = HOUR_MS;
      await a.set('c', 'rent', { amount: 10 });
      const entries = (await store.read(0)).entries;
      async function deliver() {
        setServerClock(HOUR_MS);
        const { body } = a.network.requests.find(({ messages }) => messages > 0);
        const { status } = await tenant.api.trySync(group.name, body, { 'content-type': 'application/x-protobuf' });
        setServerClock(0);
        expect(status).toBe(200);
      }
      return { group, a, b, entries, deliver };
    }
    const NEWER = [{ id: 'rent', amount: 99 }];

    test.each([false, true])('overrides no newer edit, with a compaction in between: %s', async (compacts) => {
      const { group, a, b, deliver } = await refusedOnce();
      await syncAll(a, b);
      await b.set('c', 'rent', { amount: 99 });
      await (compacts ? b.compact() : b.sync());
      await deliver();
      await syncAll(a, b);
      expect([a.list('c'), b.list('c'), await listed(group, options)]).toEqual([NEWER, NEWER, NEWER]);
      await a.compact();
      expect([await listed(group, options), a.errors, b.errors]).toEqual([NEWER, [], []]);
    });

    test.each([false, true])('stops counting if it came first, also once it was compacted: %s', async (compacts) => {
      const { group, a, b, deliver } = await refusedOnce();
      a.network.fault = noUploadsAfterRefusal();
      await expect(a.sync()).rejects.toMatchObject({ code: 'offline' });
      a.network.fault = undefined;
      await a.set('c', 'rent', { amount: 99 });
      await deliver();
      await (compacts ? b.compact() : b.sync());
      expect(b.get('c', 'rent', 'amount')).toBe(10);
      await syncAll(a, b);
      expect([a.list('c'), b.list('c'), await listed(group, options)]).toEqual([NEWER, NEWER, NEWER]);
    });

    test('is one message to an app that has no records', async () => {
      const { group, a, deliver } = await refusedOnce();
      await a.sync();
      await deliver();
      expect(await synced(group.open(options))).toEqual([expect.stringContaining('"amount":10')]);
    });

    test('is not stamped a second time by an old copy of the store', async () => {
      const { group, a, b, entries } = await refusedOnce();
      await syncAll(a, b);
      await b.set('c', 'rent', { amount: 99 });
      await b.sync();
      const store = memoryStore();
      for (const [position, entry] of entries.entries()) await store.write(position, entry, false);
      const copy = await device(group, { ...options, store });
      await copy.sync();
      expect([copy.list('c'), copy.replica.status.pending, await listed(group, options)]).toEqual([NEWER, 0, NEWER]);
    });
  });
});

test('a notice that the group’s keys did not seal withdraws nothing', async () => {
  const [group, key] = [tenant.newGroup(), generateKey()];
  await group.fill(['kept'], { key });
  const [{ timestamp }] = await group.stored();
  const content = Buffer.from(JSON.stringify({ v: 1, withdraws: [[timestamp, timestamp]] }));
  await group.post([{ timestamp: '2020-01-01T00:00:00.000Z-0000-withdraw00000000', content }]);
  expect(await synced(group.open({ key }))).toEqual(['kept']);
});
