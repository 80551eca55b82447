/** The trash, `create` and lost edits, between devices on the real server. */
import { Readable } from 'node:stream';
import { describe, expect, test, vi } from 'vitest';
import * as Y from 'yjs';
import { memoryStore, openRecords } from '../../src/client/index.ts';
import { bindDoc } from '../../src/yjs/index.ts';
import { device, listed, noise, syncAll } from './devices.ts';
import { editor, savedText } from './editors.ts';
import { answer } from './network.ts';
import { splitMessage, splitPage } from './replay.ts';
import { DAY_MS, noNetwork, numbered, offlineReplica, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
const trashOf = (records) =>
  records
    .deleted('c')
    .get()
    .map(({ deletedAt, ...row }) => row);

/** Two devices that share the note `n`, with a title and a text. `lost` has the second's lost edits. */
async function withNote(options = {}, recordsOptions = {}) {
  const [group, lost] = [tenant.newGroup(), []];
  const a = await editor(group, options, recordsOptions);
  await a.set('c', 'n', { title: 'secret plan', tag: 'home' });
  await a.type('secret text');
  await a.sync();
  const b = await editor(group, {}, { onError: ({ code, edit }) => lost.push(edit ?? code) });
  await b.sync();
  return { group, a, b, lost };
}

/** All that a message holds, with a snapshot's first page inflated. */
function textOf({ content }) {
  const { header, rest } = splitMessage(content);
  return header.snapshot ? splitPage(rest).columns.join() : String(rest);
}

describe('the trash', () => {
  test('hides a record, lists it, and restores it whole on every device', async () => {
    const { a, b } = await withNote();
    const listener = vi.fn();
    b.deleted('c').subscribe(listener);
    await a.delete('c', 'n');
    await syncAll(a, b);
    expect([b.list('c'), savedText(b), listener.mock.calls.length]).toEqual([[], '', 1]);
    expect(b.deleted('c').get()).toEqual([
      { id: 'n', title: 'secret plan', tag: 'home', deletedAt: a.deleted('c').get()[0].deletedAt },
    ]);
    expect(Math.abs(Date.parse(b.deleted('c').get()[0].deletedAt) - Date.now())).toBeLessThan(60_000);
    await b.restore('c', 'n');
    await syncAll(b, a);
    for (const one of [a, b])
      expect([one.get('c', 'n'), savedText(one), trashOf(one)]).toEqual([
        { title: 'secret plan', tag: 'home' },
        'secret text',
        [],
      ]);
  });

  test.each(['before', 'after'])('keeps the edits that a device made %s it saw the deletion', async (when) => {
    const { a, b, lost } = await withNote();
    await a.delete('c', 'n');
    await a.sync();
    if (when === 'after') await b.sync();
    await b.update('c', 'n', { tag: 'work' });
    await b.type(', and an hour of typing');
    await a.restore('c', 'n');
    expect(b.list('c')).toHaveLength(when === 'after' ? 0 : 1);
    await syncAll(a, b);
    for (const one of [a, b])
      expect([one.get('c', 'n', 'tag'), one.shown()]).toEqual(['work', 'secret text, and an hour of typing']);
    expect(lost).toEqual([]);
  });

  test('a `set` shows the record anew, and a restore then merges the two', async () => {
    const { a } = await withNote();
    await a.delete('c', 'n');
    await a.set('c', 'n', { title: 'new' });
    expect([a.get('c', 'n'), savedText(a), trashOf(a)]).toEqual([{ title: 'new' }, '', [{ id: 'n', tag: 'home' }]]);
    await a.delete('c', 'n');
    await a.restore('c', 'n');
    expect(a.get('c', 'n')).toEqual({ title: 'new' });
    await a.restore('c', 'n');
    expect([a.get('c', 'n'), savedText(a)]).toEqual([{ title: 'new', tag: 'home' }, 'secret text']);
  });

  test('one restore cancels the deletions that two devices made apart', async () => {
    const { a, b } = await withNote();
    await Promise.all([a.delete('c', 'n'), b.delete('c', 'n')]);
    await syncAll(a, b);
    await a.restore('c', 'n');
    await syncAll(a, b);
    expect(b.get('c', 'n', 'tag')).toBe('home');
  });

  test.each([
    ['set delete', undefined, [{ id: 'x', a: 0 }]],
    ['set delete update', undefined, [{ id: 'x', a: 2 }]],
    ['set delete restore', { a: 0 }, []],
    ['set delete restore update delete', undefined, [{ id: 'x', a: 3 }]],
    ['set delete create', undefined, [{ id: 'x', a: 0 }]],
    ['set erase create', { a: 2 }, []],
    ['create update', { a: 1 }, []],
    ['create delete restore', { a: 0 }, []],
    ['set delete erase', undefined, []],
  ])('%s gives the same in a batch, without waiting, and one by one', async (calls, shown, trash) => {
    const makers = calls
      .split(' ')
      .map((call, a) => (writer) => writer[call]('c', 'x', ...(/set|update|create/.test(call) ? [{ a }] : [])));
    const ways = [
      (records) => records.batch((batch) => makers.map((make) => make(batch))),
      (records) => Promise.all(makers.map((make) => make(records))),
    ];
    for (const way of [
      ...ways,
      (records) => makers.reduce((last, make) => last.then(() => make(records)), Promise.resolve()),
    ]) {
      const records = await openRecords(await offlineReplica());
      const saving = way(records);
      if (ways.includes(way)) expect([records.get('c', 'x'), trashOf(records)]).toEqual([shown, trash]);
      await saving;
      expect([records.get('c', 'x'), trashOf(records)]).toEqual([shown, trash]);
    }
  });

  test('a restore that was made in time holds after a compaction has emptied the trash, and only an erasure beats it', async () => {
    const { group, a, b } = await withNote();
    await a.set('c', 'erased', { n: 1 });
    await a.batch((batch) => ['n', 'erased'].map((id) => batch.delete('c', id)));
    await syncAll(a, b);
    await a.erase('c', 'erased');
    await a.compact();
    expect([trashOf(a), (await group.stored()).map(textOf).join()]).toEqual([
      [],
      expect.not.stringContaining('secret'),
    ]);
    await b.batch((batch) => ['n', 'erased'].map((id) => batch.restore('c', id)));
    await syncAll(b, a);
    for (const one of [a, b])
      expect([one.list('c'), savedText(one)]).toEqual([
        [{ id: 'n', title: 'secret plan', tag: 'home' }],
        'secret text',
      ]);
  });

  test("a record leaves it at the deleter's expiry, on every device, and a subscriber hears of it", async () => {
    const { a, b } = await withNote({}, { trashDays: 1500 / DAY_MS });
    const sizes = [];
    b.deleted('c').subscribe(() => sizes.push(b.deleted('c').get().length));
    // Time stands still until both devices have the deletion, or a slow sync would bring it already expired.
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now());
    await a.delete('c', 'n');
    await a.sync();
    await b.sync();
    clock.mockRestore();
    await expect.poll(() => sizes, { timeout: 10_000 }).toEqual([1, 0]);
    await a.restore('c', 'n');
    expect([a.list('c'), a.errors]).toEqual([[], ['edit-lost']]);
  });

  test.each([
    ['erase', 30, false],
    ['delete', 0, false],
    ['delete', 30, true],
  ])(
    'after %s with %i trash days and an automatic compaction, the log and the stores hold the content: %s',
    async (call, trashDays, isKept) => {
      const store = memoryStore();
      const { group, a, b } = await withNote({ store }, { trashDays });
      await a[call]('c', 'n');
      for (const _ of numbered(4)) await a.set('c', 'large', { text: noise(40_000) });
      await syncAll(a, b);
      const onDevice = await Readable.from(b.replica.messages()).toArray();
      for (const messages of [await group.stored(), onDevice])
        expect(messages.map((one) => textOf(one).includes('secret'))).toEqual([isKept]);
      await a.replica.close();
      const stored = [
        ...(await store.read(0)).entries,
        ...(await Promise.all((await store.chunks.list()).map(store.chunks.get))),
      ];
      expect(Buffer.concat(stored).includes('secret')).toBe(isKept);
    },
  );

  test('a deletion that a released client wrote is final', async () => {
    const replica = await offlineReplica();
    await write(
      replica,
      '{"v":2}\n[{"collection":"c","id":"x","set":{"a":1}}]',
      '{"v":2}\n[{"collection":"c","id":"x","delete":true}]',
    );
    const records = await openRecords(replica, { onError() {} });
    await records.restore('c', 'x');
    expect([records.list('c'), trashOf(records)]).toEqual([[], []]);
  });

  test.each([-1, Number.NaN, '30'])('trashDays of %s is refused', async (trashDays) => {
    await expect(openRecords(await offlineReplica(), { trashDays })).rejects.toThrow('trashDays must be a number');
  });
});

describe('edit-lost', () => {
  const ways = {
    erased: (a) => a.erase('c', 'n'),
    'deleted and compacted': (a) => a.delete('c', 'n').then(a.compact),
  };

  test.each(Object.keys(ways))('gives back, once, what was unsent when the record was %s', async (way) => {
    const { a, b, lost } = await withNote();
    await b.update('c', 'n', { tag: 'work' });
    await b.type(' typed offline');
    await ways[way](a);
    await syncAll(a, b);
    expect(lost).toEqual([
      {
        collection: 'c',
        id: 'n',
        fields: { tag: 'work' },
        texts: [expect.objectContaining({ field: 'body', typed: ' typed offline' })],
      },
    ]);
    expect([a.errors, b.list('c')]).toEqual([[], []]);
  });

  test.each([1, 2, 3])('comes once though the sync fails after %i requests, and the app restarts', async (passing) => {
    const [{ group, a }, store] = [await withNote(), memoryStore()];
    const b = await device(group, { store, retries: 0 });
    await b.sync();
    await b.update('c', 'n', { tag: 'work' });
    await ways['deleted and compacted'](a);
    b.network.fault = (_, send) => (passing-- > 0 ? send() : noNetwork());
    await expect(b.sync()).rejects.toMatchObject({ code: 'offline' });
    await b.replica.close();
    const again = await device(group, { store });
    await again.sync();
    expect([...b.errors, ...again.errors]).toEqual(['edit-lost']);
  });

  test('comes to an app that syncs before it opens its records', async () => {
    const [{ group, a }, store, onError] = [await withNote(), memoryStore(), vi.fn()];
    const b = await device(group, { store });
    await b.sync();
    await b.update('c', 'n', { tag: 'work' });
    await b.replica.close();
    await a.erase('c', 'n');
    await a.sync();
    const replica = await group.open({ store });
    await replica.sync();
    await openRecords(replica, { onError });
    expect(onError.mock.calls).toMatchObject([[{ edit: { fields: { tag: 'work' } } }]]);
  });

  test('has each key once, though failed syncs have merged the typing', async () => {
    const { a, b, lost } = await withNote();
    b.network.fault = answer(400);
    for (const word of ['one ', 'two ', 'three'])
      await b
        .type(word)
        .then(b.sync)
        .catch(() => {});
    b.network.fault = undefined;
    await a.erase('c', 'n');
    await syncAll(a, b);
    expect(lost).toMatchObject([{ texts: [{ typed: 'one two three' }] }]);
  });

  test('tells of an update and of typing after the erasure', async () => {
    const { a, b, lost } = await withNote();
    await a.erase('c', 'n');
    await syncAll(a, b);
    await b.update('c', 'n', { tag: 'work' });
    b.text.insert(0, 'late');
    expect(lost).toMatchObject([{ fields: { tag: 'work' } }, { texts: [{ typed: 'late' }] }]);
  });

  test('is silent about what was sent before, and about what the device itself erases', async () => {
    const { a, b, lost } = await withNote();
    await b.update('c', 'n', { tag: 'sent' });
    await syncAll(b, a);
    await a.update('c', 'n', { tag: 'own' });
    await a.erase('c', 'n');
    await syncAll(a, b);
    expect([lost, a.errors]).toEqual([[], []]);
  });

  test.each(['restore', 'compact'])(
    'what is typed into a document that was bound in the trash goes with the record: %s',
    async (call) => {
      const [{ group, a }, doc] = [await withNote(), new Y.Doc()];
      await a.delete('c', 'n');
      await bindDoc(a, 'c', 'n', 'body', doc);
      doc.getText().insert(0, 'LATE');
      await a[call]('c', 'n');
      const newcomer = await device(group);
      await syncAll(a, newcomer);
      expect(savedText(newcomer).includes('LATE')).toBe(call === 'restore');
    },
  );

  test('a document that is bound to a record in the trash gets its text with the restore', async () => {
    const { a } = await withNote();
    await a.delete('c', 'n');
    const doc = new Y.Doc();
    await bindDoc(a, 'c', 'n', 'body', doc);
    await a.restore('c', 'n');
    expect([doc.getText().toString(), a.errors]).toEqual(['secret text', []]);
  });
});

describe('create', () => {
  test.each(['earlier', 'later'])('loses to what another device has set %s, also across a compaction', async (when) => {
    const group = tenant.newGroup();
    const [a, b] = [
      await device(group),
      await device(group, { now: () => Date.now() + (when === 'earlier' ? 9000 : -9000) }),
    ];
    await a.set('c', '2026-03:food', { cents: 50_000 });
    await b.create('c', '2026-03:food', { cents: 0, note: '' });
    expect(b.get('c', '2026-03:food')).toEqual({ cents: 0, note: '' });
    await b.compact();
    await syncAll(a, b);
    for (const rows of [a.list('c'), b.list('c'), await listed(group)])
      expect(rows).toEqual([{ id: '2026-03:food', cents: 50_000, note: '' }]);
  });

  test('writes nothing if the record exists, and leaves one that another device has deleted in the trash', async () => {
    const group = tenant.newGroup();
    const [a, b] = [await device(group), await device(group)];
    await a.set('c', 'x', { n: 1 });
    await a.create('c', 'x', { n: 0, more: 0 });
    expect([a.get('c', 'x'), a.replica.status.pending]).toEqual([{ n: 1 }, 1]);
    await a.delete('c', 'x');
    await b.create('c', 'x', { n: 0 });
    await syncAll(a, b);
    expect([b.list('c'), trashOf(b)]).toEqual([[], [{ id: 'x', n: 1 }]]);
  });
});

test('attachments.list has the sent and the unsent ones, and no deleted one', async () => {
  const group = tenant.newGroup();
  const [a, b] = [await group.open(), await group.open()];
  expect(await a.attachments.list()).toEqual([]);
  const [sent, deleted] = [await a.attachments.put(new Blob(['sent'])), await a.attachments.put(new Blob(['deleted']))];
  await a.sync();
  await a.attachments.delete(deleted);
  const unsent = await b.attachments.put(new Blob(['unsent']));
  expect(await b.attachments.list()).toMatchObject([
    { id: sent, bytes: 4, isSent: true },
    { id: unsent, bytes: 6, isSent: false },
  ]);
});
