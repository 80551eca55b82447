/** How a query's options pick and order records. */
import { checkArgument, refuseUnknown, withCode } from '../errors.ts';
import { type Fields, isPlainObject, type Json } from './format.ts';
import { containing } from './search.ts';
import type { QueryOptions, SortKey } from './types.ts';

export type Value = Json | undefined;

const TYPE_ORDER = ['undefined', 'null', 'boolean', 'number', 'string', 'object'];
const rankOf = (value: Value) => TYPE_ORDER.indexOf(value === null ? 'null' : typeof value);

/** Text goes by its code units, so that all devices agree. */
export function compare(a: Value, b: Value): number {
  if (a === b) return 0;
  if (typeof a !== typeof b || a === null || b === null) return rankOf(a) - rankOf(b);
  if (typeof a === 'object') return compare(JSON.stringify(a), JSON.stringify(b));
  return (a as string) < (b as string) ? -1 : 1;
}

/** Equal values, and no others, give the same key of a `Map`. */
export const keyOfValue = (value: Value): unknown =>
  typeof value === 'object' || (typeof value === 'string' && value[0] === '\0') ? `\0${JSON.stringify(value)}` : value;

const BOUNDS: Record<string, (order: number) => boolean> = {
  gte: (order) => order >= 0,
  gt: (order) => order > 0,
  lte: (order) => order <= 0,
  lt: (order) => order < 0,
};

export const valueIn = (fields: Fields, id: string, field: string): Value =>
  field === 'id' ? id : Object.hasOwn(fields, field) ? fields[field] : undefined;

function checkValue(field: string, value: unknown): asserts value is Json {
  const isJson =
    value === null || Array.isArray(value) || Number.isFinite(value) || /string|boolean/.test(typeof value);
  checkArgument(isJson, `where.${field} must be text, a number, a boolean, null or an array.`);
}

function among(field: string, given: unknown): (value: Value) => boolean {
  checkArgument(Array.isArray(given), `where.${field}.in must be an array.`);
  for (const one of given) checkValue(`${field}.in`, one);
  const keys = new Set(given.map(keyOfValue));
  return (value) => keys.has(keyOfValue(value));
}

function testsOf(field: string, condition: unknown): ((value: Value) => boolean)[] {
  if (!isPlainObject(condition)) {
    checkValue(field, condition);
    return [(value) => compare(value, condition) === 0];
  }
  return Object.entries(condition).flatMap(([name, bound]) => {
    const holds = Object.hasOwn(BOUNDS, name) && BOUNDS[name];
    checkArgument(
      !!holds || name === 'in' || name === 'contains',
      `where.${field} has "${name}". A condition has gte, gt, lte, lt, in and contains.`,
    );
    if (bound === undefined) return [];
    if (!holds) return name === 'in' ? among(field, bound) : containing(field, bound);
    checkValue(`${field}.${name}`, bound);
    return (value: Value) => rankOf(value) === rankOf(bound) && holds(compare(value, bound));
  });
}

export interface Test {
  field: string;
  test(value: Value): boolean;
}

export type Filter = ReturnType<typeof filterOf>;

export function filterOf(where: QueryOptions['where'] = {}) {
  checkArgument(isPlainObject(where), 'where must be an object, such as { done: false }.');
  const conditions = Object.entries(where).filter(([, condition]) => condition !== undefined);
  const tests = conditions.flatMap(([field, condition]) => testsOf(field, condition).map((test) => ({ field, test })));
  return {
    key: JSON.stringify(conditions),
    /** The only record that can match, if `where` names one. */
    onlyId: typeof where.id === 'string' ? where.id : undefined,
    tests,
    matches: (fields: Fields, id: string) => tests.every(({ field, test }) => test(valueIn(fields, id, field))),
  };
}

function sortKeyOf(given: SortKey): [field: string, direction: number] {
  const { field, descending = false, ...unknown } = isPlainObject(given) ? given : { field: given };
  checkArgument(
    typeof field === 'string' && typeof descending === 'boolean',
    'orderBy takes fields, each as its name or as { field, descending }.',
  );
  refuseUnknown('orderBy', unknown);
  return [field, descending ? -1 : 1];
}

function comparisonFor(locale: string | undefined): typeof compare {
  if (locale === undefined) return compare;
  checkArgument(typeof locale === 'string', 'locale must be a language tag, such as "de" or "en-US".');
  try {
    const collate = new Intl.Collator(locale, { numeric: true }).compare;
    return (a, b) => (typeof a === 'string' && typeof b === 'string' ? collate(a, b) : compare(a, b));
  } catch (error) {
    throw withCode(
      'invalid-argument',
      `locale must be a language tag, such as "de" or "en-US", and is "${locale}"`,
      error,
    );
  }
}

/** `values` are those of the fields that the query orders by. */
export interface Sortable {
  id: string;
  values: Value[];
}

export type Plan = ReturnType<typeof planOf>;

export function planOf(options: QueryOptions) {
  checkArgument(isPlainObject(options), 'query takes { where, orderBy, descending, locale, offset, limit }.');
  const { where, orderBy = 'id', descending = false, locale, offset = 0, limit, ...unknown }: QueryOptions = options;
  refuseUnknown('query', unknown);
  for (const [name, count] of Object.entries({ offset, limit }))
    checkArgument(count === undefined || (Number.isInteger(count) && count >= 0), `${name} must be a whole number.`);
  const filter = filterOf(where);
  const keys = [orderBy].flat().map(sortKeyOf);
  const compareValues = comparisonFor(locale);
  const direction = descending ? -1 : 1;
  function order(a: Sortable, b: Sortable): number {
    for (let at = 0; at < keys.length; at++) {
      const found = compareValues(a.values[at], b.values[at]);
      if (found !== 0) return direction * (keys[at] as [string, number])[1] * found;
    }
    return direction * compare(a.id, b.id);
  }
  const key = JSON.stringify([filter.key, keys, direction, locale]);
  return {
    ...filter,
    key,
    orderBy: keys.map(([field]) => field),
    order,
    window: [offset, offset + (limit ?? Number.POSITIVE_INFINITY)] as [number, number],
  };
}
