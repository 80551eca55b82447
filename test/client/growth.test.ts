/** Work that must grow with a change, and not with the records. It is counted, never timed. */
import { expect, test, vi } from 'vitest';
import { memoryStore, openRecords } from '../../src/client/index.ts';
import { Page } from '../../src/client/records/page.ts';
import { View } from '../../src/client/records/view.ts';
import { device, syncAll } from './devices.ts';
import { numbered, offlineReplica } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();

/** Records that a launch has read from saved pages. */
async function launchWith(fill) {
  const store = memoryStore();
  const first = await offlineReplica({ store });
  await (await openRecords(first)).batch(fill);
  await first.close();
  return openRecords(await offlineReplica({ store }));
}
const manyRows = (batch) => numbered(3000).map((id, n) => batch.set('c', id, { n, key: n % 3 }));
const idsOf = (query) => query.get().map(({ id }) => id);

test('the pages of one query share one scan, however many are read, and each follows changes', async () => {
  const db = await launchWith(manyRows);
  const scans = vi.spyOn(View.prototype, 'parts');
  const page = (number) => db.query('c', { orderBy: 'n', offset: 2 * number, limit: 2 });
  const [first, second, listener] = [page(0), page(1), vi.fn()];
  second.subscribe(listener);
  for (let number = 0; number < 300; number++) expect(page(number).get()[0].n).toBe(2 * number);
  await db.delete('c', 'm0');
  expect([first, second, page(299)].map(idsOf).join(' ')).toBe('m1,m2 m3,m4 m599,m600');
  expect([scans.mock.calls.length, listener.mock.calls.length]).toEqual([1, 1]);
});

test('pages that other queries have pushed out catch up when they are read again, and then follow changes', async () => {
  const db = await launchWith(manyRows);
  const page = (offset) => db.query('c', { orderBy: 'n', offset, limit: 1 });
  const [first, second, listener] = [page(0), page(1), vi.fn()];
  expect([first, second].flatMap(idsOf)).toEqual(['m0', 'm1']);
  for (const id of numbered(300)) db.query('c', { where: { id } });
  await db.delete('c', 'm0');
  const third = page(2);
  expect([third, first].flatMap(idsOf)).toEqual(['m3', 'm1']);
  second.subscribe(listener);
  await db.delete('c', 'm1');
  expect([[first, second, third].flatMap(idsOf), listener.mock.calls.length]).toEqual([['m2', 'm3', 'm4'], 1]);
});

test('totals follow edits without reading the other records again', async () => {
  const db = await launchWith(manyRows);
  const totals = db.totals('c', { by: 'key', sum: 'n' });
  totals.subscribe(() => {});
  const scans = vi.spyOn(View.prototype, 'parts');
  await Promise.all([db.update('c', 'm1', { key: 0 }), db.delete('c', 'm2'), db.set('c', 'new', { key: 2, n: 7 })]);
  expect(totals.get().map(({ count, sum }) => [count, sum])).toEqual([
    [1001, 1_498_501],
    [999, 1_499_499],
    [1000, 1_500_505],
  ]);
  expect(scans).not.toHaveBeenCalled();
});

test('totals stay right when the changed records move into the pages between two readings', async () => {
  const db = await launchWith(manyRows);
  const totals = db.totals('c', { sum: 'n' });
  totals.get();
  const saved = vi.spyOn(Page.prototype, 'release');
  await db.batch((batch) => numbered(1500).map((id) => batch.update('c', id, { n: 0 })));
  await expect.poll(() => saved.mock.calls.length, { timeout: 30_000 }).toBeGreaterThan(0);
  expect(totals.get()).toEqual([{ key: undefined, count: 3000, sum: 3_374_250 }]);
});

test.each([0.2, 1e17, 1e-30, Number.MAX_VALUE])('%d leaves no trace in a sum once it is taken away', async (n) => {
  const db = await openRecords(await offlineReplica());
  const totals = db.totals('c', { sum: 'n' });
  totals.subscribe(() => {});
  await db.set('c', 'stays', { n: 0.1 });
  for (const id of ['a', 'b']) await db.set('c', id, { n });
  expect(totals.get()[0].sum).toBe(2 * n + 0.1);
  for (const id of ['a', 'b']) await db.delete('c', id);
  expect(totals.get()[0].sum).toBe(0.1);
});

test('a full trash is not sorted again for one edit or deletion', async () => {
  const db = await launchWith(manyRows);
  await db.batch((batch) => numbered(2000).map((id) => batch.delete('c', id)));
  const trash = db.deleted('c');
  trash.subscribe(() => {});
  const sorts = vi.spyOn(Array.prototype, 'sort');
  await db.update('c', 'm2500', { n: 0 });
  await db.delete('c', 'm2501');
  const longSorts = sorts.mock.contexts.filter(({ length }) => length >= 2000);
  sorts.mockRestore();
  expect([trash.get().length, longSorts.length]).toEqual([2001, 0]);
});

test('a compaction decodes a record a few times, however many writes have left a field in it', async () => {
  const group = tenant.newGroup();
  const [a, b] = [await device(group, {}, { autoCompact: false }), await device(group, {}, { autoCompact: false })];
  await Promise.all(numbered(200).map((field) => a.set('c', 'settings', field, true)));
  await syncAll(a, b);
  const decodings = vi.spyOn(Page.prototype, 'rowAt');
  expect(await a.compact()).toBe(true);
  await b.sync();
  expect(Object.keys(b.get('c', 'settings'))).toHaveLength(200);
  expect(decodings.mock.calls.length).toBeLessThan(20);
});

test('a device that follows a compaction checks only the pages that have changed, and each once', async () => {
  const group = tenant.newGroup();
  const [a, b] = [await device(group), await device(group)];
  await a.batch(manyRows);
  await a.compact();
  await b.sync();
  await a.set('c', 'm0', { n: -1 });
  await a.compact();
  const checks = vi.spyOn(Page.prototype, 'check');
  await b.sync();
  expect([b.get('c', 'm0', 'n'), b.list('c').length]).toEqual([-1, 3000]);
  // One is the new page, and the other the page that it replaces.
  expect(checks).toHaveBeenCalledTimes(2);
});
