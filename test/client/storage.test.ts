/** What a launch reads, and what is left of a store after a crash, damage or another tab's work. */
import { Readable } from 'node:stream';
import { deflateRawSync, gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { generateKey, memoryStore, openRecords } from '../../src/client/index.ts';
import { decodeChange } from '../../src/client/log/change.ts';
import { device, listed, noise } from './devices.ts';
import { replay, writesIn } from './replay.ts';
import { allMessages, clearableStore, mortal, numbered, offlineReplica, texts, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();

const changesIn = async (store) => (await store.read(0)).entries.map(decodeChange);
const stateOf = async (store) => (await changesIn(store)).findLast(({ state }) => state).state.blobs;
const segmentsOf = async (store) =>
  (await changesIn(store)).find(({ segments }) => segments).segments.map(({ blob }) => blob);

async function replayed(replica) {
  return replay(writesIn(await Readable.from(replica.messages()).toArray()), 'c');
}

function counting(store) {
  const bytes = { read: 0, written: 0 };
  const add = (kind, values) => {
    for (const value of values) bytes[kind] += value?.length ?? 0;
  };
  return {
    bytes,
    read: (from) => store.read(from).then((read) => add('read', read.entries) ?? read),
    write: (position, entry, replaces) => add('written', [entry]) ?? store.write(position, entry, replaces),
    chunks: {
      ...store.chunks,
      get: (name) => store.chunks.get(name).then((value) => add('read', [value]) ?? value),
      put: (name, value) => add('written', [value]) ?? store.chunks.put(name, value),
    },
  };
}

/** A closed store whose 1,500 rows have each been written `rounds` times, in a group that nobody compacts. */
async function withHistory(rounds, store = memoryStore()) {
  const [group, key] = [tenant.newGroup(), generateKey()];
  const one = await device(group, { store, key }, { autoCompact: false });
  for (const round of numbered(rounds)) {
    await Promise.all(
      numbered(1500, 'payment ').map((id) => one.set('c', id, { payee: `Müller ${round}`.padEnd(200) })),
    );
    await one.sync();
  }
  await one.replica.close();
  const open = (options) => device(group, { store, key, ...options }, { autoCompact: false });
  return { group, key, store, open, rows: one.list('c') };
}

describe('a launch', () => {
  test('reads and decrypts no more after a long history than after a short one', async () => {
    const costs = [];
    for (const { store, open, rows } of [await withHistory(2), await withHistory(20)]) {
      const [counted, decrypt] = [counting(store), vi.spyOn(crypto.subtle, 'decrypt').mockClear()];
      expect((await open({ store: counted })).list('c')).toEqual(rows);
      costs.push({ ...counted.bytes, decryptions: decrypt.mock.calls.length });
    }
    for (const { read, written, decryptions } of costs) {
      expect(read).toBeLessThan(600_000);
      expect([written, decryptions]).toEqual([0, costs[0].decryptions]);
    }
  });

  test('of a replica with no records reads none of its log, and `messages` gives it all in order', async () => {
    const [group, store, contents] = [
      tenant.newGroup(),
      memoryStore(),
      numbered(3000).map((text) => text.padEnd(1000)),
    ];
    const first = await group.open({ store });
    await write(first, ...contents);
    await first.sync();
    await first.close();
    const counted = counting(store);
    const second = await group.open({ store: counted });
    await second.sync();
    expect(counted.bytes.read).toBeLessThan(10_000);
    expect(await texts(second)).toEqual(contents);
  });

  test('that has had to replay much saves its state before it returns', async () => {
    const { store, open } = await withHistory(4);
    const before = await stateOf(store);
    await store.chunks.delete(`${before[0]}.0`);
    await open();
    expect(await stateOf(store)).not.toContain(before[0]);
  });

  test('leaves out a write that was discarded after the state was saved', async () => {
    const { open, rows } = await withHistory(1);
    const one = await open();
    await one.set('c', rows[0].id, { payee: 'discarded' });
    await one.replica.close();
    const two = await open();
    expect(two.get('c', rows[0].id, 'payee')).toBe('discarded');
    await two.replica.discard([(await allMessages(two.replica)).at(-1).timestamp]);
    await two.replica.close();
    expect([two.list('c'), (await open()).list('c')]).toEqual([rows, rows]);
  });
});

test('a large append is written once, and a checkpoint comes when less than half is unsent', async () => {
  const store = counting(memoryStore());
  const replica = await tenant.newGroup().open({ store });
  const hasCheckpoint = async () => (await changesIn(store)).some(({ isCheckpoint }) => isCheckpoint);
  await write(replica, ...numbered(3000).map((text) => text.padEnd(1000)));
  expect(await hasCheckpoint()).toBe(false);
  expect(store.bytes.written).toBeLessThan(3_200_000);

  await replica.sync();
  expect(await segmentsOf(store)).toHaveLength(5);
  await write(replica, 'large'.padEnd(600_000));
  await replica.sync();
  expect(await segmentsOf(store)).toHaveLength(6);
});

test('an upload in many pages writes its messages only once more, into segments', async () => {
  const store = counting(memoryStore());
  const replica = await tenant.newGroup().open({ store, pageSize: 300 });
  await write(replica, ...numbered(3000).map((text) => text.padEnd(1000)));
  const appended = store.bytes.written;
  await replica.sync();
  expect(await segmentsOf(store)).toHaveLength(5);
  expect(store.bytes.written - appended).toBeLessThan(1.1 * appended);
});

test('the store of an encrypted group shows no id, field name or value', async () => {
  const { store, open } = await withHistory(2);
  const one = await open();
  await one.set('c', 'payment 1', { payee: 'Müller' });
  await one.replica.close();
  const chunks = await Promise.all((await store.chunks.list()).map(store.chunks.get));
  expect(await stateOf(store)).toHaveLength(3);
  expect(Buffer.concat([...(await store.read(0)).entries, ...chunks]).toString()).not.toMatch(
    /payment|payee|Müller|collection/,
  );
});

describe('damage', () => {
  const kinds = {
    changed: async ({ chunks }, name) =>
      chunks.put(
        name,
        (await chunks.get(name)).map((byte, at) => byte ^ (at === 9)),
      ),
    missing: ({ chunks }, name) => chunks.delete(name),
  };

  test.each(Object.keys(kinds))(
    'saved state with any blob %s is rebuilt from the log, and saved again',
    async (kind) => {
      const { store, open, rows } = await withHistory(2);
      for (const index of (await stateOf(store)).keys()) {
        const before = await stateOf(store);
        await kinds[kind](store, `${before[index]}.0`);
        const one = await open();
        await one.replica.close();
        expect([one.list('c'), one.errors]).toEqual([rows, []]);
        expect(await stateOf(store)).not.toContain(before[index]);
      }
    },
  );

  test.each(Object.keys(kinds))('a %s part of the log is reported, and a sync brings it back', async (kind) => {
    const { group, store, open, rows } = await withHistory(3);
    await kinds[kind](store, `${(await segmentsOf(store))[0]}.0`);
    const one = await open();
    await allMessages(one.replica);
    await one.sync();
    expect(one.replica.errors.map(({ code }) => code)).toEqual(['store-damaged']);
    expect([one.list('c'), (await allMessages(one.replica)).length]).toEqual([rows, (await group.stored()).length]);
  });

  test('with all of its chunks gone, a store that was opened with a key still sends and fetches', async () => {
    const { group, key, store, open, rows } = await withHistory(2);
    for (const name of await store.chunks.list()) await store.chunks.delete(name);
    const one = await open();
    await one.set('c', 'a', { n: 1 });
    await one.sync();
    expect([one.list('c'), await listed(group, { key })]).toEqual(Array(2).fill([{ id: 'a', n: 1 }, ...rows]));
  });

  test('a read that fails once leaves no wrong records behind', async () => {
    const { store, open } = await withHistory(1);
    const get = vi.fn(store.chunks.get);
    const [sleeper, other] = [
      await open({ store: { ...store, watch: undefined, chunks: { ...store.chunks, get } } }),
      await open(),
    ];
    await other.batch((batch) => numbered(3).map((id) => batch.set('c', id, { text: noise(300_000) })));
    await other.sync();
    get.mockRejectedValueOnce(new Error('The disk is busy.'));
    await sleeper.set('c', 'own', { n: 1 });
    await sleeper.sync();
    await sleeper.replica.close();
    expect(sleeper.replica.errors.map(({ code }) => code)).toEqual(['store-failed']);
    expect([sleeper.list('c'), (await open()).list('c')]).toEqual(Array(2).fill(await replayed(other.replica)));
  });

  test('a write that is stored, and then reported as turned down, keeps the blobs that it names', async () => {
    const store = memoryStore();
    const write = async (position, entry, replaces) => (await store.write(position, entry, replaces)) && !replaces;
    const { open, rows } = await withHistory(2, { ...store, write });
    const one = await open();
    expect([await replayed(one.replica), one.replica.errors]).toEqual([rows, []]);
  });

  test('a store that is emptied under an open replica loses no unsent write, and the rest comes from the server', async () => {
    const { store, open, rows } = await withHistory(2, clearableStore());
    const one = await open();
    await one.set('c', 'a', { n: 1 });
    store.clear();
    await one.set('c', 'b', { n: 2 });
    const all = [{ id: 'a', n: 1 }, { id: 'b', n: 2 }, ...rows];
    expect(one.list('c')).toEqual(all);
    await one.sync();
    await one.replica.close();
    expect([one.list('c'), (await open()).list('c')]).toEqual([all, all]);
  });
});

test.each([false, true])(
  'a crash at any write loses nothing that was acknowledged (the last is stored: %s)',
  async (isLastStored) => {
    let crashes = 0;
    for (let hasCrashed = true; hasCrashed; crashes++) {
      const [group, store, acknowledged] = [tenant.newGroup(), memoryStore(), []];
      const dying = mortal(store);
      const one = await device(group, { store: dying, retries: 0 }, { autoCompact: false });
      Object.assign(dying.life, { writesLeft: crashes, isLastStored });
      const set = (id, text) => () => one.set('c', id, { text }).then(() => acknowledged.push(id));
      const steps = [
        set('a', noise(300_000)),
        set('a', noise(300_000)),
        one.sync,
        one.compact,
        set('b', 'b'),
        one.replica.close,
      ];
      for (const step of steps) await step().catch(({ code }) => expect(code).toBe('store-failed'));
      hasCrashed = dying.life.writesLeft < 0;

      const two = await device(group, { store }, { autoCompact: false });
      const rows = two.list('c');
      expect(rows).toEqual(await replayed(two.replica));
      expect(rows.map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));
      await two.sync();
      expect([two.list('c'), await listed(group), two.replica.errors]).toEqual([rows, rows, []]);
    }
    expect(crashes).toBeGreaterThan(12);
  },
);

test('a tab that slept through the checkpoints and a compaction of another catches up, and tells its queries', async () => {
  const { store, open } = await withHistory(1);
  const [sleeper, other] = [await open({ store: { ...store, watch: undefined } }), await open()];
  const query = sleeper.query('c', { where: { payee: 'new' } });
  query.subscribe(() => {});
  expect(query.get()).toEqual([]);
  await other.batch((batch) => numbered(3).map((id) => batch.set('c', id, { payee: 'new', text: noise(300_000) })));
  await other.compact();
  await other.replica.close();
  await sleeper.set('c', 'own', { payee: 'new' });
  await sleeper.replica.close();
  expect(query.get().map(({ id }) => id)).toEqual(['m0', 'm1', 'm2', 'own']);
  expect((await open()).list('c')).toEqual(sleeper.list('c'));
});

test('`messages` repeats none, though the log is compacted while it is read', async () => {
  const { open } = await withHistory(6);
  const [one, timestamps] = [await open(), []];
  for await (const { timestamp } of one.replica.messages()) if (timestamps.push(timestamp) === 1) await one.compact();
  expect(timestamps).toEqual([...new Set(timestamps)].sort());
});

test('a wipe leaves only a marker that every release can read', async () => {
  const { store, open } = await withHistory(2);
  await (await open()).replica.wipe();
  expect([(await store.read(0)).entries.map(([version]) => version), await store.chunks.list()]).toEqual([[1], []]);
});

test('state is saved after a sync has confirmed writes, without a close', async () => {
  const store = memoryStore();
  const one = await device(tenant.newGroup(), { store });
  const savedCount = async () => (await changesIn(store)).findLast(({ state }) => state)?.state.count;
  await one.set('c', 'n', { text: noise(100_000) });
  await expect.poll(savedCount, { timeout: 10_000 }).toBe(0);
  await one.sync();
  await expect.poll(savedCount, { timeout: 10_000 }).toBe(1);
});

describe('small writes that wait together', () => {
  test('travel as a few messages, and the later of two to one field wins', async () => {
    const group = tenant.newGroup();
    const one = await device(group, {}, { autoCompact: false });
    await Promise.all([
      ...numbered(1000).map((text) => one.set('c', 'n', { text })),
      one.delete('c', 'gone'),
      one.set('c', 'gone', { a: 1 }),
    ]);
    await one.sync();
    expect((await group.stored()).length).toBeLessThan(10);
    expect(await listed(group)).toEqual([
      { id: 'gone', a: 1 },
      { id: 'n', text: 'm999' },
    ]);
  });

  test('share no message with a large one', async () => {
    const replica = await offlineReplica();
    const records = await openRecords(replica);
    await Promise.all(['a', 'b', 'c'.repeat(20_000), 'd', 'e'].map((text) => records.set('c', text[0], { text })));
    const messages = await Readable.from(replica.messages()).toArray();
    expect(messages.map((message) => writesIn([message]).map(({ id }) => id))).toEqual([['a', 'b'], ['c'], ['d', 'e']]);
  });
});

test('a small snapshot that inflates to millions of bad writes is given up at the first', async () => {
  const [replica, errors] = [await offlineReplica(), []];
  const bomb = gzipSync(`[${'{},'.repeat(8_000_000)}{}]`);
  await replica.append([Buffer.concat([Buffer.from('{"v":2,"snapshot":true}\n'), bomb])]);
  const parse = vi.spyOn(JSON, 'parse');
  await openRecords(replica, { onError: ({ code }) => errors.push(code) });
  expect(errors).toEqual(['unreadable-record']);
  expect(parse.mock.calls.reduce((bytes, [text]) => bytes + text.length, 0)).toBeLessThan(100_000);
});

describe('a snapshot of pages', () => {
  const at = '2026-01-01T00:00:00.000Z-0000-0123456789abcdef';
  /** A page with the one row `x`, whose field `a` has `value` in its column. */
  function snapshotWith(steps, value) {
    const plain = [[['x'], []], [steps], [], undefined, [null, [value]]].map((column) =>
      Buffer.from(JSON.stringify(column) ?? ''),
    );
    const stored = plain.map((column) => (column.length > 1000 ? deflateRawSync(column) : column));
    const sizes = stored.map(({ length }, number) => [length, plain[number].length]);
    const head = Buffer.from(JSON.stringify({ v: 1, collection: 'c', rows: 1, fields: ['a'], sizes }));
    const [length, hash] = [Buffer.alloc(4), Buffer.from('fd0c5087', 'hex')];
    length.writeUInt32BE(head.length);
    return Buffer.concat([Buffer.from('{"v":3,"snapshot":true}\n'), length, head, hash, ...stored]);
  }

  test.each([
    ['is read', [[at, null, [0]]], 'shown', [[{ id: 'x', a: 'shown' }], []]],
    ['is skipped if a column shows what its history does not', [[at]], 'ghost', [[], ['unreadable-record']]],
    ['is skipped if it inflates too far', [[at, null, [0]]], 'x'.repeat(100_000), [[], ['unreadable-record']]],
  ])('%s', async (_, steps, value, expected) => {
    const [replica, errors] = [await offlineReplica(), []];
    await replica.append([snapshotWith(steps, value)]);
    const records = await openRecords(replica, { onError: ({ code }) => errors.push(code) });
    expect([records.list('c'), errors]).toEqual(expected);
  });

  test('is readable though its rows would deflate to almost nothing', async () => {
    const group = tenant.newGroup();
    const one = await device(group);
    for (const sign of 'ab') await one.set('c', 'n', { text: sign.repeat(100_000) });
    await one.compact();
    expect([await group.stored(), await listed(group)]).toEqual([[expect.anything()], one.list('c')]);
  });
});

describe('attachments', () => {
  test('2,000 small ones that wait cost the store work in proportion', async () => {
    const store = counting(memoryStore());
    const replica = await offlineReplica({ store });
    for (const _ of numbered(2000)) await replica.attachments.put(new Blob(['x'.repeat(100)]));
    expect(replica.status.pending).toBe(2000);
    expect(store.bytes.written).toBeLessThan(4_000_000);
  });

  test('one that a restore has lost comes back, though the cursor still holds', async () => {
    const group = tenant.newGroup();
    const replica = await group.open();
    await write(replica, 'before the backup');
    await replica.sync();
    const id = await replica.attachments.put(new Blob(['receipt']));
    await replica.sync();
    await tenant.world.sql('DELETE FROM attachments WHERE name = $1', [id]);
    const other = await group.open();
    await expect(other.attachments.get(id)).rejects.toMatchObject({ code: 'no-attachment' });
    await replica.sync();
    expect(await (await other.attachments.get(id)).text()).toBe('receipt');
  });
});
