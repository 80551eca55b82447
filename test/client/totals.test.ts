/** Queries and totals against a plain filter, sort and sum, over saved pages, recent writes and unsaved ones. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { memoryStore, openRecords, searchForm } from '../../src/client/index.ts';
import { numbered, offlineReplica } from './replicas.ts';

const PLAIN = {
  Müller: 'muller',
  muller: 'muller',
  Äpfel: 'apfel',
  apple: 'apple',
  'Chapter 2': 'chapter 2',
  'Chapter 10': 'chapter 10',
};
const IDS = numbered(1100);
const [payee, amount] = [fc.constantFrom(...Object.keys(PLAIN)), fc.integer({ min: -9, max: 9 })];
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const fields = some({ payee, amount, account: fc.constantFrom('a', 'b', null) });
const field = fc.constantFrom('payee', 'amount', 'account');
const where = some({
  payee: fc.oneof(some({ contains: fc.constantFrom('MUL', 'ap', 'ü', '') }), some({ in: fc.array(payee) })),
  amount: fc.oneof(amount, some({ gte: amount, lt: amount, in: fc.array(amount, { minLength: 5 }) })),
});
const count = fc.nat(40);
const queries = some({
  where,
  orderBy: fc.array(fc.oneof(field, fc.record({ field, descending: fc.boolean() })), { maxLength: 3 }),
  descending: fc.boolean(),
  locale: fc.constant('de'),
  offset: count,
  limit: count,
});
const totals = some({ where, by: field, sum: fc.constant('amount') });
const edits = fc.record({
  call: fc.constantFrom('set', 'update', 'create', 'delete', 'restore', 'erase', 'unset'),
  id: fc.constantFrom('m0', 'm1', 'm600', 'm1099', 'new'),
  fields,
  field,
});

const TESTS = {
  gte: (value, bound) => value >= bound,
  lt: (value, bound) => value < bound,
  in: (value, list) => list.includes(value),
  contains: (value, text) => PLAIN[value]?.includes(text.toLowerCase().replace('ü', 'u')),
};
const meets = (value, condition) =>
  typeof condition === 'object'
    ? Object.entries(condition).every(([name, given]) => TESTS[name](value, given))
    : value === condition;
const filter = (rows, conditions = {}) =>
  rows.filter((row) => Object.entries(conditions).every(([name, one]) => meets(row[name], one)));

const german = new Intl.Collator('de', { numeric: true });
function compare(a, b, locale) {
  const rank = (value) => [undefined, null].indexOf(value) + 1 || 3;
  if (rank(a) + rank(b) < 6) return rank(a) - rank(b);
  return locale && typeof a === 'string' ? german.compare(a, b) : Number(a > b) - Number(a < b);
}

function plainQuery(rows, { where, orderBy = ['id'], descending, locale, offset = 0, limit = Infinity }) {
  const keys = orderBy.map((key) => (typeof key === 'string' ? { field: key } : key));
  const byKey = (a, b, key) => compare(a[key.field], b[key.field], locale) * (key.descending ? -1 : 1);
  const sorted = filter(rows, where).sort(
    (a, b) => keys.reduce((found, key) => found || byKey(a, b, key), 0) || compare(a.id, b.id),
  );
  return (descending ? sorted.reverse() : sorted).slice(offset, offset + limit);
}

function plainTotals(rows, { where, by, sum }) {
  const picked = filter(rows, where);
  return (by ? [...new Set(picked.map((row) => row[by]))] : [undefined])
    .map((key) => ({ key, rows: picked.filter((row) => row[by] === key) }))
    .sort((a, b) => compare(a.key, b.key))
    .map(({ key, rows }) => ({
      key,
      count: rows.length,
      sum: rows.reduce((total, row) => total + (row[sum] ?? 0), 0),
    }));
}

test('every query and total equals a plain filter, sort and sum after each edit', { timeout: 120_000 }, async () => {
  const property = fc.asyncProperty(
    fc.array(fields, { minLength: 37, maxLength: 37 }),
    fc.array(queries, { minLength: 4, maxLength: 4 }),
    fc.array(totals, { minLength: 4, maxLength: 4 }),
    fc.array(edits, { minLength: 20, maxLength: 20 }),
    async (rows, queryOptions, totalsOptions, history) => {
      const store = memoryStore();
      const first = await offlineReplica({ store });
      await (await openRecords(first)).batch((batch) =>
        IDS.map((id, at) => batch.set('c', id, { ...rows[at % 37], n: at })),
      );
      await first.close();
      const db = await openRecords(await offlineReplica({ store }), { onError() {} });
      const live = [
        ...queryOptions.map((options) => db.query('c', options)),
        ...totalsOptions.map((options) => db.totals('c', options)),
      ];
      const shown = live.map((one) => one.get());
      for (const [at, one] of live.entries()) one.subscribe(() => (shown[at] = one.get()));
      const check = () => {
        const all = db.list('c');
        const expected = [
          ...queryOptions.map((options) => plainQuery(all, options)),
          ...totalsOptions.map((options) => plainTotals(all, options)),
        ];
        expect(JSON.stringify(shown)).toBe(JSON.stringify(expected));
      };
      for (const { call, id, fields, field } of history) {
        const saving =
          call === 'unset'
            ? db.delete('c', id, field)
            : db[call]('c', id, ...(/^set|update|create/.test(call) ? [fields] : []));
        check();
        await saving;
        check();
      }
    },
  );
  await fc.assert(property, { numRuns: 15, endOnFailure: true });
});

test.each([
  ['Müller', 'MULLER', true],
  ['Mu\u0308ller', 'mül', true],
  ['Straße', 'STRASSE', true],
  ['İstanbul', 'istanbul', true],
  ['Łódź', 'lodz', true],
  ['Søren', 'soren', true],
  ['ΟΔΟΣ ΑΘΗΝΑΣ', 'οδός', true],
  ['McDonald’s', "mcdonald's", true],
  ['Café\u00a0Nero', 'cafe nero', true],
  ['ＡＢＣ', 'abc', true],
  ['がっこう', 'かっ', false],
  ['a.c', '.*', false],
  [50, '5', false],
])('%j contains %j: %s', async (payee, contains, isFound) => {
  const db = await openRecords(await offlineReplica());
  await db.set('c', 'x', { payee });
  expect(db.query('c', { where: { payee: { contains } } }).get()).toHaveLength(Number(isFound));
  if (typeof payee === 'string') expect(searchForm(payee).includes(searchForm(contains))).toBe(isFound);
});

test('totals keep the rows that have not changed, and have one row for no records', async () => {
  const db = await openRecords(await offlineReplica());
  expect(db.totals('c', { sum: 'n' }).get()).toEqual([{ key: undefined, count: 0, sum: 0 }]);
  await db.batch((batch) => ['a', 'b'].map((id) => batch.set('c', id, { key: id, n: 1 })));
  const totals = () => db.totals('c', { by: 'key', sum: 'n' }).get();
  const before = totals();
  await db.update('c', 'a', { other: 1 });
  expect(totals()).toBe(before);
  await db.update('c', 'a', { n: 5 });
  expect([totals()[0].sum, totals()[1] === before[1]]).toEqual([5, true]);
});

const { MAX_VALUE } = Number;
const ordersOf = (list) =>
  list.length < 2 ? [list] : list.flatMap((one, at) => ordersOf(list.toSpliced(at, 1)).map((rest) => [one, ...rest]));

test.each([
  [[1e16, 1, 1e-16], 10_000_000_000_000_002],
  [[1e32, 2 ** 53, -1], 1e32],
  [[1, 2 ** -53, -1e-40], 1],
  [[MAX_VALUE, MAX_VALUE, -MAX_VALUE], MAX_VALUE],
  [[MAX_VALUE, MAX_VALUE, -MAX_VALUE, -MAX_VALUE, 0.1], 0.1],
  [[-MAX_VALUE, -MAX_VALUE, 1], Number.NEGATIVE_INFINITY],
])('the sum of %j is %d in every order, and after another amount has come and gone', async (amounts, sum) => {
  const [db, orders] = [await openRecords(await offlineReplica()), ordersOf(amounts)];
  const totals = db.totals('c', { by: 'key', sum: 'n' });
  totals.subscribe(() => {});
  const sums = () => [...new Set(totals.get().map((total) => total.sum))];
  await db.batch((batch) =>
    orders.map((order, key) => order.map((n, at) => batch.set('c', `${key} ${at}`, { key, n }))),
  );
  expect(sums()).toEqual([sum]);
  await db.batch((batch) => orders.map((_, key) => batch.set('c', `${key}`, { key, n: 0.3 })));
  await db.batch((batch) => orders.map((_, key) => batch.delete('c', `${key}`)));
  expect(sums()).toEqual([sum]);
});

test('a sum of mixed sizes is the number nearest to the exact one', async () => {
  const db = await openRecords(await offlineReplica());
  const amount = fc.tuple(fc.integer({ min: -3, max: 3 }), fc.constantFrom(0, 1, 52, 53, 54, 106, 107, 160, 996, 1000));
  const lists = fc.sample(fc.array(amount, { minLength: 1, maxLength: 6 }), { seed: 1, numRuns: 500 });
  const amounts = lists.map((list) => list.map(([times, power]) => BigInt(times) << BigInt(power)));
  await db.batch((batch) =>
    amounts.map((list, key) => list.map((n, at) => batch.set('c', `${key} ${at}`, { key, n: Number(n) }))),
  );
  const totals = db.totals('c', { by: 'key', sum: 'n' }).get();
  expect(totals.map(({ sum }) => sum)).toEqual(amounts.map((list) => Number(list.reduce((a, b) => a + b))));
});

test.each([
  ['query', { where: { a: { in: 'x' } } }, 'where.a.in must be an array'],
  ['query', { where: { a: { contains: 5 } } }, 'where.a.contains must be text'],
  ['query', { orderBy: [{ field: 'a', desc: true }] }, 'orderBy has no option "desc"'],
  ['query', { offset: -1 }, 'offset must be a whole number'],
  ['query', { locale: 'de DE' }, 'locale must be a language tag'],
  ['totals', { groupBy: 'a' }, 'totals has no option "groupBy"'],
  ['totals', { sum: ['a'] }, 'sum must be the name of a field'],
])('%s with %j names the mistake', async (call, options, message) => {
  const db = await openRecords(await offlineReplica());
  expect(() => db[call]('c', options)).toThrow(message);
});
