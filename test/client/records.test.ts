import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { memoryStore, openRecords } from '../../src/client/index.ts';
import { Table } from '../../src/client/records/table.ts';
import { replay, writesInPages } from './replay.ts';
import { allMessages, numbered, offlineReplica, texts, write } from './replicas.ts';

test('sets, gets, lists and deletes, in the documented format, and remembers it after a restart', async () => {
  const store = memoryStore();
  const replica = await offlineReplica({ store });
  const records = await openRecords(replica);
  const changes = [];
  records.subscribe((changed) => changes.push(...changed.map(({ id }) => id)));
  await records.set('notes', 'b', { title: 'B', tags: ['x'] });
  await records.set('notes', 'a', 'title', null);
  await records.delete('notes', 'b', 'title');
  await records.set('notes', 'c', 'title', 'C');
  await records.erase('notes', 'c');

  expect(changes).toEqual(['b', 'a', 'b', 'c', 'c']);
  for (const view of [records, await openRecords(await offlineReplica({ store }))]) {
    view.get('notes', 'b').tags.push('only in the copy');
    expect(view.list('notes')).toEqual([
      { id: 'a', title: null },
      { id: 'b', tags: ['x'] },
    ]);
    expect([view.get('notes', 'b', 'tags'), view.get('notes', 'c'), view.list('other')]).toEqual([
      ['x'],
      undefined,
      [],
    ]);
  }
  expect((await texts(replica)).slice(2)).toEqual([
    '{"v":2}\n[{"collection":"notes","id":"b","unset":["title"]}]',
    '{"v":2}\n[{"collection":"notes","id":"c","set":{"title":"C"}}]',
    '{"v":2}\n[{"collection":"notes","id":"c","delete":true}]',
  ]);
});

test('names such as __proto__ stay text', async () => {
  const records = await openRecords(await offlineReplica());
  await records.set('__proto__', 'constructor', '__proto__', { polluted: '家計 🏠\0' });
  expect(JSON.stringify(records.list('__proto__'))).toBe(
    '[{"__proto__":{"polluted":"家計 🏠\\u0000"},"id":"constructor"}]',
  );
  expect([records.get('__proto__', 'constructor', 'toString'), {}.polluted]).toEqual([undefined, undefined]);
});

const cycle = {};
cycle.self = cycle;
test.each([[Number.NaN], [undefined], [new Date(0)], [10n], [[1, undefined]], [{ a: new Map() }], [cycle]])(
  'refuses %o, which JSON would alter',
  async (value) => {
    const replica = await offlineReplica();
    const refusal = { code: 'invalid-argument', message: expect.stringContaining('fields.amount') };
    await expect((await openRecords(replica)).set('c', 'id', 'amount', value)).rejects.toMatchObject(refusal);
    expect(replica.status.pending).toBe(0);
  },
);

test('skips and reports messages that are not records, and listeners that throw', async () => {
  const replica = await offlineReplica();
  const errors = [];
  const records = await openRecords(replica, { onError: ({ code }) => errors.push(code) });
  records.subscribe(() => Promise.reject(new Error('bug')));
  await write(replica, 'null', 'not json', '{"v":2,"collection":"c","id":"x","set":{"a":1}}', '{"v":1,"set":7}');
  await records.set('c', 'id', 'a', 1);
  expect(records.list('c')).toEqual([{ id: 'id', a: 1 }]);
  expect(errors).toEqual([...Array(4).fill('unreadable-record'), 'listener-failed']);
});

describe('a table', () => {
  const field = fc.constantFrom('a', 'b', 'c');
  const fields = fc.dictionary(field, fc.nat(99), { noNullPrototype: true });
  const earlier = fc.oneof(
    fc.constant(''),
    fc.nat(12).map((index) => String(100 + index)),
  );
  const edit = fc.oneof(
    fc.record({ set: fields }),
    fc.record({ set: fields, since: fc.nat(12).map((index) => String(100 + index)) }),
    fc.record({ unset: fc.tuple(field) }),
    fc.constant({ delete: true }),
    fc.record({ trash: fc.constant(1), since: earlier }),
    fc.record({ restore: earlier }),
    fc.record({ set: fields, create: fc.constant(true), since: earlier }),
  );
  const histories = fc.array(edit).chain((edits) => {
    const writes = edits.map((one, index) => ({ collection: 'c', id: 'id', at: String(100 + index), ...one }));
    return fc.tuple(
      fc.shuffledSubarray([...writes, ...writes], { minLength: 2 * writes.length }),
      fc.nat(writes.length * 2),
    );
  });
  const tableOf = (writes) => {
    const table = new Table();
    for (const write of writes) table.apply('unused', write);
    return table;
  };

  test('invariant 10: in any order, repeated, and folded at any point, writes come to what a replay gives', async () => {
    const property = fc.asyncProperty(histories, async ([writes, cut]) => {
      const folded = tableOf(writes.slice(0, cut));
      await folded.flush();
      const snapshot = writesInPages(Buffer.concat(folded.pages().map(({ bytes }) => bytes)));
      expect(writes.slice(0, cut).filter((write) => folded.apply('unused', write))).toEqual([]);
      for (const write of writes.slice(cut)) folded.apply('unused', write);
      const [{ id, ...expected } = {}] = replay(writes, 'c');
      const orders = [writes, [...snapshot, ...writes.slice(cut)], [...writes.slice(cut), ...snapshot]];
      for (const table of [folded, ...orders.map(tableOf)])
        expect({ ...table.fields({ collection: 'c', id: 'id' }) }).toEqual(expected);
    });
    await fc.assert(property, { numRuns: 2000 });
  });
});

describe('a write', () => {
  /** Records on a store whose writes a test can count, hold up and make fail. */
  async function onWatchedStore() {
    const [store, watched] = [memoryStore(), { writes: 0, slowness: undefined, failure: undefined, errors: [] }];
    const write = async (...entry) => {
      await watched.slowness;
      return watched.failure ? Promise.reject(watched.failure) : ++watched.writes && store.write(...entry);
    };
    const replica = await offlineReplica({ store: { ...store, write } });
    const records = await openRecords(replica, { onError: (error) => watched.errors.push(error) });
    return { store, replica, records, watched };
  }

  test('shows at once, shares its save with others that wait, and is finished by close', async () => {
    const { store, replica, records, watched } = await onWatchedStore();
    const [before, fields] = [watched.writes, { tags: ['as given'] }];
    const saving = numbered(500).map((id) => records.set('c', id, fields));
    saving.push(records.update('c', 'm1', { n: 1 }), records.delete('c', 'm2'));
    fields.tags.push('changed afterwards');
    const shown = records.list('c');
    expect([shown.length, records.get('c', 'm1')]).toEqual([499, { n: 1, tags: ['as given'] }]);
    await Promise.all([...saving, replica.close()]);
    expect([watched.writes - before, (await openRecords(await offlineReplica({ store }))).list('c')]).toEqual([
      1,
      shown,
    ]);
  });

  test('whose save fails is undone and reported, and one that is too large fails no other', async () => {
    const { records, watched } = await onWatchedStore();
    await records.set('c', 'id', { n: 1 });
    const [query, seen] = [records.query('c'), []];
    query.subscribe(() => seen.push(query.get()[0].n));
    watched.failure = new Error('disk full');
    await expect(records.set('c', 'id', { n: 2 })).rejects.toMatchObject({ code: 'store-failed' });
    expect([seen, watched.errors]).toMatchObject([[2, 1], [{ code: 'store-failed' }]]);
    watched.failure = undefined;
    const results = await Promise.allSettled([
      records.set('c', 'big', 'text', 'x'.repeat(2 ** 28)),
      records.set('c', 'id', 'n', 3),
    ]);
    expect([results[0].reason.code, records.list('c')]).toEqual(['message-too-large', [{ id: 'id', n: 3 }]]);
  });

  test('that is not awaited shows what it would if each were', async () => {
    const fields = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.nat(3), { minKeys: 1 });
    const step = fc.oneof(
      { weight: 4, arbitrary: fc.tuple(fc.constantFrom('set', 'set', 'update', 'create'), fields) },
      fc.tuple(fc.constant('delete'), fc.constantFrom('a', 'b', 'c')),
      fc.tuple(fc.constantFrom('delete', 'restore', 'erase')),
    );
    const shown = (records) => [
      records.list('c'),
      records
        .deleted('c')
        .get()
        .map(({ deletedAt, ...row }) => row),
    ];
    const showsAlike = async (saved, steps) => {
      // Two unsaved deletions count as one, as the next test shows.
      fc.pre(steps.filter(([call, field]) => call === 'delete' && !field).length < 2);
      const [{ records: patient }, { records: hasty }] = [await onWatchedStore(), await onWatchedStore()];
      const take = (records, [call, ...rest]) => records[call]('c', 'id', ...rest);
      for (const one of saved) await Promise.all([take(patient, one), take(hasty, one)]);
      const [expected, seen, saving] = [[], [], []];
      for (const one of steps) expected.push(await take(patient, one).then(() => shown(patient)));
      for (const one of steps) {
        saving.push(take(hasty, one));
        seen.push(shown(hasty));
      }
      await Promise.all(saving);
      expect([...seen, shown(hasty)]).toEqual([...expected, shown(patient)]);
    };
    await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 3 }), fc.array(step), showsAlike), { numRuns: 300 });
  });

  test.each([
    ['an erasure', 'erase', { b: 2, c: 3 }],
    ['a deletion', 'delete', { a: 1, b: 2, c: 3 }],
  ])('to a record in the trash is kept, even while %s before it is not saved', async (_, remove, restored) => {
    const { store, replica, records, watched } = await onWatchedStore();
    await records.set('c', 'id', { a: 1 });
    await Promise.all([
      records[remove]('c', 'id'),
      records.set('c', 'id', { b: 2 }),
      records.delete('c', 'id'),
      records.update('c', 'id', { c: 3 }),
    ]);
    expect((await texts(replica)).filter((text) => text.includes('"a":1'))).toHaveLength(1);
    const reopened = await openRecords(await offlineReplica({ store }));
    expect(reopened.list('c')).toEqual([]);
    await reopened.restore('c', 'id');
    expect([reopened.get('c', 'id'), watched.errors]).toEqual([restored, []]);
  });

  test('that is refused at once uncovers the unsaved one that it overwrote', async () => {
    const { replica, records, watched } = await onWatchedStore();
    let finishWrite;
    watched.slowness = new Promise((resolve) => {
      finishWrite = resolve;
    });
    const pending = [records.set('c', 'id', { n: 1 }), replica.close()];
    await expect(records.set('c', 'id', { n: 2 })).rejects.toMatchObject({ code: 'closed' });
    expect(records.get('c', 'id')).toEqual({ n: 1 });
    finishWrite();
    await Promise.all(pending);
  });

  test('by update makes no record, and is stored in the documented format', async () => {
    const { replica, records } = await onWatchedStore();
    await records.update('c', 'id', { a: 1 });
    expect([replica.status.pending, records.collections()]).toEqual([0, []]);
    await records.set('c', 'id', { a: 1 });
    await records.update('c', 'id', { a: 2, b: 2 });
    const [{ timestamp }, { text }] = await allMessages(replica);
    expect(text).toBe(`{"v":2}\n[{"collection":"c","id":"id","set":{"a":2,"b":2},"since":"${timestamp}"}]`);
    expect(records.collections()).toEqual(['c']);
  });
});

describe('a batch', () => {
  test('makes its writes in order, as one change', async () => {
    const store = memoryStore();
    const [records, heard] = [await openRecords(await offlineReplica({ store })), []];
    await records.set('c', 'replaced', { old: true });
    records.subscribe((changed) => heard.push(changed.length));
    await records.batch((batch) => {
      batch.delete('c', 'replaced');
      batch.set('c', 'replaced', { a: 1, b: 1 });
      batch.update('c', 'replaced', { a: 2 });
      batch.delete('c', 'replaced', 'b');
      batch.set('c', 'gone', { a: 1 });
      batch.delete('c', 'gone');
      batch.update('c', 'gone', { a: 2 });
    });
    for (const view of [records, await openRecords(await offlineReplica({ store }))]) {
      expect(view.list('c')).toEqual([{ id: 'replaced', a: 2 }]);
    }
    expect(heard).toEqual([2]);
  });

  test.each([
    ['throws', (batch) => batch.set('c', 'b', { n: Number.NaN }), 'fields.n'],
    ['is async', async (batch) => batch.set('c', 'b', await { n: 1 }), 'must not be async'],
  ])('whose function %s writes nothing', async (_, rest, cause) => {
    const replica = await offlineReplica();
    const records = await openRecords(replica);
    const fill = (batch) => batch.set('c', 'a', { n: 1 }) ?? rest(batch);
    await expect(records.batch(fill)).rejects.toThrow(cause);
    expect([records.list('c'), replica.status.pending]).toEqual([[], 0]);
  });

  test.each([
    ['{"v":4}\n[]'],
    ['{"v":3}\n[{"collection":"c","id":"x","set":{"a":1}}]'],
    ['{"v":3,"snapshot":true}\nnot pages'],
    ['{"v":2}\n{"collection":"c"}'],
    ['{"v":2}\n[{"collection":"c","id":"x","set":{"a":1}},null]'],
    ['{"v":2}\n[{"collection":"c","id":"x","set":{"a":1},"at":5}]'],
    ['{"v":2,"snapshot":true}\nnot gzip'],
    ['{"v":2,"batch":"b","part":2,"parts":2}\n[]'],
  ])('%j is skipped whole, and reported', async (text) => {
    const [replica, errors] = [await offlineReplica(), []];
    await write(replica, text);
    const records = await openRecords(replica, { onError: ({ code }) => errors.push(code) });
    expect([records.list('c'), errors]).toEqual([[], ['unreadable-record']]);
  });
});

test('a field that is undefined deletes nothing', async () => {
  const db = await openRecords(await offlineReplica());
  await db.set('notes', 'a', { title: 'kept' });
  await expect(db.delete('notes', 'a', undefined)).rejects.toMatchObject({ code: 'invalid-argument' });
  expect(db.get('notes', 'a')).toEqual({ title: 'kept' });
});
