/** Turns rows into pages. */
import { deflateSync } from 'fflate';
import { ByteWriter, joinBytes } from '../../protocol/bytes.ts';
import { KiB } from '../../protocol/limits.ts';
import { utf8 } from '../bytes.ts';
import { entryOf, type Fields, type Json } from './format.ts';
import {
  type Column,
  type Head,
  hashId,
  MAX_INFLATION,
  PAGE_VERSION,
  Page,
  type Step,
  type TextEntry,
  type TrashStep,
} from './page.ts';
import { deletedAt, type Row } from './row.ts';
import { holdsTrash } from './trash.ts';

/** A page of this size takes a few milliseconds to read or write. */
const PAGE_ROWS = 500;
const PAGE_BYTES = 256 * KiB;
const LEAST_DEFLATED_BYTES = 256;
const STEP_BYTES = 60;

export type Entry = [id: string, row: Row];

const sizeOfValue = (value: Json) =>
  typeof value === 'string' ? value.length + 3 : typeof value === 'object' ? JSON.stringify(value).length : 6;

/** About what the row takes in a page, inflated. */
export function sizeOfRow([id, { layers, texts = [] }]: Entry): number {
  let bytes = id.length + STEP_BYTES;
  for (const { set = {} } of layers) {
    bytes += STEP_BYTES;
    for (const field in set) bytes += sizeOfValue(set[field] as Json);
  }
  return texts.reduce((sum, text) => sum + text.bytes, bytes);
}

export const isHalfEmpty = (page: Page) => page.length < PAGE_ROWS / 2 && page.inflatedBytes < PAGE_BYTES / 2;

/** Takes as many of the entries as fit one page, and at least one. */
export function takePageful(entries: Iterable<Entry>): Entry[] {
  const taken: Entry[] = [];
  let bytes = 0;
  for (const entry of entries) {
    bytes += sizeOfRow(entry);
    if (taken.length === PAGE_ROWS || (bytes > PAGE_BYTES && taken.length > 0)) break;
    taken.push(entry);
  }
  return taken;
}

export function writePages(collection: string, entries: readonly Entry[]): Page[] {
  const pages: Page[] = [];
  for (let rest = entries; rest.length > 0; ) {
    const taken = takePageful(rest);
    pages.push(writePage(collection, taken));
    rest = rest.slice(taken.length);
  }
  return pages;
}

type Columns = Map<string, { number: number; rows: number[]; values: Json[] }>;

/** Puts the values that show into `columns`, and returns the rest of the row. */
function stepsOf(row: Row, index: number, columns: Columns): Step[] {
  const { erasedAt, setAt, layers } = row;
  const from = deletedAt(row);
  const steps: Step[] = [];
  const later = new Set<string>();
  for (const { at, since, set, unset } of [...layers].reverse()) {
    const shown: number[] = [];
    const hidden: [string, Json][] = [];
    const shows = setAt !== '' && setAt >= from && since >= from;
    for (const field in set) {
      const value = set[field] as Json;
      if (!shows || later.has(field) || unset?.includes(field)) {
        hidden.push([field, value]);
        continue;
      }
      const column = entryOf(columns, field, () => ({ number: columns.size, rows: [], values: [] }));
      column.rows.push(index);
      column.values.push(value);
      shown.push(column.number);
    }
    if (shows && layers.length > 1) for (const field of Object.keys(set ?? {}).concat(unset ?? [])) later.add(field);
    const rest: Fields | null = hidden.length > 0 ? Object.fromEntries(hidden) : null;
    const step = [at, since === at ? null : since, set ? shown : null, rest, unset];
    steps.push(step.slice(0, unset ? 5 : rest ? 4 : 3) as Step);
  }
  // Only a `set` makes a record, and all that it wrote may have been overwritten.
  if (setAt && !layers.some(({ at, since, set }) => set && at === setAt && since === at)) steps.push([setAt, null, []]);
  if (erasedAt) steps.push([erasedAt]);
  return steps.reverse();
}

const trashStepsOf = ({ deletions, restores }: Row): TrashStep[] => [
  ...deletions.map(({ at, since, expires }) => ({ at, since, trash: expires })),
  ...restores.map(([restore, at]) => ({ at, restore })),
];

function writePage(collection: string, entries: readonly Entry[]): Page {
  const columns: Columns = new Map();
  const history = entries.map(([, row], index) => stepsOf(row, index, columns));
  const hidden = history.flatMap((steps, index) => (steps.some(([, , shown]) => shown?.length) ? [] : index));
  const texts: TextEntry[] = [];
  const updates: Uint8Array[] = [];
  for (const [index, [, row]] of entries.entries()) {
    for (const text of row.texts ?? []) {
      texts.push([index, text.since, text.field, text.whole().edits, text.updates.map(({ length }) => length)]);
      for (const update of text.updates) updates.push(update);
    }
  }
  const fields = [...columns.values()].map(
    ({ rows, values }): Column => [rows.length === entries.length ? null : rows, values],
  );
  const json = (value: unknown) => utf8(JSON.stringify(value));
  const plain = [
    json([entries.map(([id]) => id), hidden]),
    json(entries.map(([, row], index) => [...(history[index] as Step[]), ...trashStepsOf(row)])),
    json(texts),
    joinBytes(updates),
    ...fields.map(json),
  ];

  const stored = deflateColumns(plain);
  const sizes = stored.map(({ length }, number): [number, number] => [length, (plain[number] as Uint8Array).length]);
  const trash = entries.flatMap(([, row], index) => (holdsTrash(row) ? index : []));
  const head = json({
    v: PAGE_VERSION,
    collection,
    rows: entries.length,
    fields: [...columns.keys()],
    sizes,
    trash: trash.length > 0 ? trash : undefined,
  } satisfies Head);
  const start = new ByteWriter(4 + head.length + 4 * entries.length);
  start.int32(head.length);
  start.bytes.set(head, start.at);
  start.at += head.length;
  for (const [id] of entries) start.int32(hashId(id));
  return new Page(joinBytes([start.bytes, ...stored]));
}

/** Leaves the smallest columns as they are, as far as it must to stay within `MAX_INFLATION`. */
function deflateColumns(plain: Uint8Array[]): Uint8Array[] {
  const stored = plain.map((bytes) =>
    bytes.length < LEAST_DEFLATED_BYTES ? bytes : shorter(deflateSync(bytes, { level: 1 }), bytes),
  );
  for (const [number, bytes] of [...plain.entries()].sort(([, a], [, b]) => a.length - b.length)) {
    if (totalOf(plain) <= MAX_INFLATION * totalOf(stored)) break;
    stored[number] = bytes;
  }
  return stored;
}

const shorter = (deflated: Uint8Array, plain: Uint8Array) => (deflated.length < plain.length ? deflated : plain);
const totalOf = (parts: Uint8Array[]) => parts.reduce((sum, { length }) => sum + length, 0);
