import type { Slice } from './collection.ts';
import type { Test, Value } from './conditions.ts';

/**
 * Returns the rows that are records and pass the tests, and a column for each of `wanted`, which is empty for one that is
 * undefined. It decodes only the columns that it needs.
 */
export function scanPage({ page, skipped }: Slice, tests: readonly Test[], wanted: readonly (string | undefined)[]) {
  let rows: number[] = [];
  const columnOf = (field: string | undefined): Value[] =>
    field === undefined || rows.length === 0 ? [] : field === 'id' ? page.ids : page.values(field);
  for (let row = 0; row < page.length; row++) if (!skipped.has(row)) rows.push(row);
  for (const { field, test } of tests) {
    const values = columnOf(field);
    rows = rows.filter((row) => test(values[row]));
  }
  // Only a record has a value in a column, which saves decoding the ids.
  const values = columnOf(wanted.find((field) => field && field !== 'id'));
  rows = rows.filter((row) => values[row] !== undefined || page.isShown(row));
  return { rows, columns: wanted.map(columnOf) };
}
