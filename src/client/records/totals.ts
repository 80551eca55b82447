/** Counts and sums by key. A change takes a record's old amount away and adds its new one. */
import { checkArgument, refuseUnknown } from '../errors.ts';
import { compare, type Filter, filterOf, keyOfValue, type Value, valueIn } from './conditions.ts';
import { entryOf, type Fields, isPlainObject } from './format.ts';
import type { Page } from './page.ts';
import type { Computation } from './queries.ts';
import { scanPage } from './scan.ts';
import { addTo, nearestTo, type Sum } from './sum.ts';
import type { Total, TotalsOptions } from './types.ts';
import { deepFreeze, type View } from './view.ts';

export type TotalsPlan = Filter & { by: string | undefined; sum: string | undefined };

export function totalsPlanOf(options: TotalsOptions): TotalsPlan {
  checkArgument(isPlainObject(options), 'totals takes { where, by, sum }.');
  const { where, by, sum, ...unknown }: TotalsOptions = options;
  refuseUnknown('totals', unknown);
  for (const [name, field] of Object.entries({ by, sum }))
    checkArgument(field === undefined || typeof field === 'string', `${name} must be the name of a field.`);
  const filter = filterOf(where);
  return { ...filter, key: `totals ${JSON.stringify([filter.key, by, sum])}`, by, sum };
}

export function totals(view: View, collection: string, plan: TotalsPlan): Computation<Total<Value>> {
  const { matches, tests, by, sum } = plan;
  const tallies = new Map<unknown, Sum & { key: Value; count: number }>();
  /** Each record is counted with its fields in `counted`, or else with those in `pages`. */
  let counted = new Map<string, Fields | undefined>();
  let pages: Page[] = [];
  let shown = new Map<unknown, Total<Value>>();

  function add(key: Value, count: number, amount: Value): void {
    const name = keyOfValue(key);
    const tally = entryOf(tallies, name, () => ({ key, count: 0, parts: [], huge: 0 }));
    tally.count += count;
    if (typeof amount === 'number') addTo(tally, count * amount);
    if (tally.count === 0 && by !== undefined) tallies.delete(name);
  }

  function addRecord(id: string, fields: Fields | undefined, count: number): void {
    if (!fields || !matches(fields, id)) return;
    const [key, amount] = [by, sum].map((field) => (field === undefined ? undefined : valueIn(fields, id, field)));
    add(key, count, amount);
  }

  function scan(): void {
    const { loose, slices } = view.parts(collection);
    [counted, pages] = [loose, slices.map(({ page }) => page)];
    tallies.clear();
    add(undefined, 0, 0);
    for (const slice of slices) {
      const {
        rows,
        columns: [keys = [], amounts = []],
      } = scanPage(slice, tests, [by, sum]);
      for (const row of rows) add(keys[row], 1, amounts[row]);
    }
    for (const [id, fields] of loose) addRecord(id, fields, 1);
  }

  return {
    update(changed) {
      const saved = view.table.collections.get(collection);
      const now = saved?.pages ?? [];
      if (changed && now.length === pages.length && now.every((page, at) => page === pages[at])) {
        for (const id of changed) {
          const fields = view.fields({ collection, id });
          addRecord(id, counted.has(id) ? counted.get(id) : saved?.pagedFields(id), -1);
          addRecord(id, fields, 1);
          counted.set(id, fields);
        }
      } else {
        scan();
      }
      return true;
    },
    read() {
      const before = shown;
      shown = new Map();
      for (const [name, tally] of tallies) {
        const known = before.get(name);
        const { key, count } = tally;
        const sum = nearestTo(tally);
        shown.set(name, known?.count === count && known.sum === sum ? known : deepFreeze({ key, count, sum }));
      }
      return [...shown.values()].sort((a, b) => compare(a.key, b.key));
    },
  };
}
