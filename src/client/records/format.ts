/** One write to a record, and the reader of version 1, in which each write was a message of UTF-8 JSON. */
import { parseJson } from '../bytes.ts';
import { checkArgument } from '../errors.ts';
import type { TextEdit } from './text.ts';

const VERSION = 1;
const MAX_DEPTH = 64;

export type Json = null | boolean | number | string | readonly Json[] | { readonly [name: string]: Json };
export type Fields = Record<string, Json>;

export interface RecordKey {
  collection: string;
  id: string;
}

export interface Write extends RecordKey {
  set?: Fields | undefined;
  unset?: string[] | undefined;
  /** Erases the record: it removes every field written before, for good. */
  delete?: true | undefined;
  /** Moves the record to the trash until this time, in milliseconds. `since` is the deletion before, which a `set` followed. */
  trash?: number | undefined;
  /** Cancels the moves to the trash that are later than this timestamp, and no later than the write. */
  restore?: string | undefined;
  /** `set` holds defaults, which lose to every other write. */
  create?: true | undefined;
  /** A write with this has no `set`, `unset` or `delete`. */
  text?: TextEdit | undefined;
  /** The timestamp that the write was made with, if that is not its message's. */
  at?: string | undefined;
  /** In an update or a text edit: a deletion later than this voids the write. Any other write is voided by one later than itself. */
  since?: string | undefined;
}

export const isAboutDeletion = ({ delete: erases, trash, restore }: Partial<Write>) =>
  erases === true || trash !== undefined || restore !== undefined;

/** Whether it is more than fields that are set or removed now, and so must stay as it is beside later writes. */
export const isFixed = (write: Write) =>
  isAboutDeletion(write) || (write.create ?? write.at ?? write.text) !== undefined;

export const keyOf = ({ collection, id }: RecordKey) => `${collection.length}:${collection}${id}`;

export const isEmpty = ({ set = {}, unset = [] }: Partial<Write>) => unset.length + Object.keys(set).length === 0;

export const hasField = ({ set, unset }: Pick<Write, 'set' | 'unset'>, field: string) =>
  (set !== undefined && Object.hasOwn(set, field)) || unset?.includes(field) === true;

/** Returns `write` less the fields that `other` sets or removes. */
export function without<W extends Pick<Write, 'set' | 'unset'>>(write: W, other: Pick<Write, 'set' | 'unset'>): W {
  const isKept = (field: string) => !hasField(other, field);
  const { set, unset } = write;
  if (Object.keys(set ?? {}).every(isKept) && (unset ?? []).every(isKept)) return write;
  const kept = set && Object.fromEntries(Object.entries(set).filter(([field]) => isKept(field)));
  return { ...write, set: kept, unset: unset?.filter(isKept) };
}

/** Returns the fields that result from making `writes` in order. None of the arguments is altered. */
export function fieldsAfter(before: Fields | undefined, writes: readonly Partial<Write>[]): Fields {
  // Without a prototype, `__proto__` is a field like any other.
  let fields: Fields = Object.assign(Object.create(null), before);
  for (const { set, unset = [], delete: deletes } of writes) {
    if (deletes) fields = Object.create(null);
    for (const field of unset) delete fields[field];
    Object.assign(fields, set);
  }
  return fields;
}

export function areSame(a: Fields = {}, b: Fields = {}): boolean {
  const names = Object.keys(a);
  const isSame = (name: string) => a[name] === b[name] || JSON.stringify(a[name]) === JSON.stringify(b[name]);
  return names.length === Object.keys(b).length && names.every(isSame);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // Each frame has an `Object.prototype` of its own, so look at the length of the chain.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Returns the path of the first value that JSON would silently alter, such as NaN, a Date or `undefined`. */
function findNonJson(value: unknown, depth: number): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return;
  const names = Array.isArray(value) ? value.keys() : isPlainObject(value) && Object.keys(value);
  if (!names || depth > MAX_DEPTH) return '';
  for (const name of names) {
    const found = findNonJson((value as Record<string, unknown>)[name], depth + 1);
    if (found !== undefined) return `.${name}${found}`;
  }
  return undefined;
}

/** Returns why a write is invalid, or `undefined` if it is valid. */
export function validationError({
  collection,
  id,
  set = {},
  unset = [],
  trash = 0,
  restore = '',
}: Write): string | undefined {
  if (typeof collection !== 'string' || typeof id !== 'string') return 'collection and id must be strings.';
  if (!(Number.isFinite(trash) && trash >= 0) || typeof restore !== 'string') return 'the deletion is malformed.';
  if (!isPlainObject(set)) return 'fields must be a plain object.';
  if (!Array.isArray(unset) || unset.some((field) => typeof field !== 'string')) return 'field must be a string.';
  const place = findNonJson(set, 0);
  return place && `fields${place.slice(0, 200)} is not JSON, or is nested more than ${MAX_DEPTH} deep.`;
}

export const copyOf = <T>(value: T): T => (typeof value === 'object' ? JSON.parse(JSON.stringify(value)) : value);

/** Returns a copy, since the app may change its object while the write waits. */
export function checked(write: Write): Write {
  const error = validationError(write);
  checkArgument(error === undefined, error ?? '');
  return write.set ? { ...write, set: copyOf(write.set) } : write;
}

/** Returns `undefined` for content that is not a write in this version. */
export function decodeWrite(content: Uint8Array): Write | undefined {
  try {
    const { v, collection, id, set, unset, delete: deletes } = parseJson<Write & { v: number }>(content);
    const write = { collection, id, set, unset, delete: deletes };
    return v === VERSION && validationError(write) === undefined ? write : undefined;
  } catch {
    return undefined;
  }
}

export function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  return map.get(key) ?? (map.set(key, create()).get(key) as Value);
}
