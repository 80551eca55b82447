import { type Plan, type Sortable, valueIn } from './conditions.ts';
import type { Fields } from './format.ts';
import type { Computation } from './queries.ts';
import { Ranking } from './ranking.ts';
import { scanPage } from './scan.ts';
import type { Row } from './types.ts';
import type { View } from './view.ts';

interface Match extends Sortable {
  row?: Row<Fields>;
}

/** The records that a query picks, in its order. */
export function selection(view: View, collection: string, plan: Plan): Computation<Row<Fields>> {
  const { onlyId, matches, tests, orderBy, order } = plan;
  let ranking: Ranking<Match>;

  const matchOf = (id: string, fields = view.fields({ collection, id })): Match | undefined =>
    fields && matches(fields, id) ? { id, values: orderBy.map((field) => valueIn(fields, id, field)) } : undefined;

  function scan(): Match[] {
    if (onlyId !== undefined) return [matchOf(onlyId) ?? []].flat();
    const { loose, slices } = view.parts(collection);
    const found = [...loose].flatMap(([id, fields]) => matchOf(id, fields) ?? []);
    for (const slice of slices) {
      const {
        rows,
        columns: [ids = [], ...columns],
      } = scanPage(slice, tests, ['id', ...orderBy]);
      for (const row of rows) found.push({ id: ids[row] as string, values: columns.map((values) => values[row]) });
    }
    return found;
  }

  return {
    onlyId,
    update(changed) {
      if (changed) return ranking.update(changed, matchOf);
      ranking = new Ranking(scan(), order);
      return true;
    },
    read: (window) =>
      ranking.items.slice(...window).map((match) => (match.row ??= view.row({ collection, id: match.id }))),
  };
}
