/**
 * Some hundred rows of one collection, stored by column. Saved state and a snapshot are both lists of pages. A column is
 * inflated and parsed only when it is asked for. docs/reference/formats.md has the layout.
 */

import { inflateSync } from 'fflate';
import { viewOf } from '../../protocol/bytes.ts';
import { parseJson } from '../bytes.ts';
import { areSame, entryOf, type Fields, type Json, validationError, type Write } from './format.ts';
import { addWrite, emptyRow, fieldsOf, type Row } from './row.ts';
import { isValidEdit, type Run } from './text.ts';
import { holdsTrash } from './trash.ts';

export const PAGE_VERSION = 1;
export const MAX_PAGE_ROWS = 4096;
/** The columns that every page has. One for each field follows. */
const IDS = 0;
const HISTORY = 1;
const TEXTS = 2;
const UPDATES = 3;
const FIRST_FIELD = 4;
/** Sorts above every timestamp. A text has none of its own. */
export const END_OF_TIME = '~';

/** A page inflates to at most this many times its size, so that no small message can exhaust a device. */
export const MAX_INFLATION = 16;

export interface Head {
  v: number;
  collection: string;
  rows: number;
  fields: string[];
  /** Each column's stored and inflated size. They are equal where it is not deflated. */
  sizes: [number, number][];
  /** The rows that hold something in the trash, if any do. */
  trash?: number[] | undefined;
}

/** An erasure, or a write. `shown` numbers the fields whose values are in their columns, and `hidden` has the others. */
export type Step = [
  at: string,
  since?: string | null,
  shown?: number[] | null,
  hidden?: Fields | null,
  unset?: string[],
];
/** A move to the trash, or a restore. */
export type TrashStep = Pick<Write, 'at' | 'since' | 'trash' | 'restore'>;
export type TextEntry = [row: number, since: string, field: string, edits: Run[], lengths: number[]];
/** The rows that have a value, or null if all do, and those values. */
export type Column = [rows: number[] | null, values: Json[]];

/** FNV-1a over UTF-16 code units. */
export function hashId(id: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193);
  return hash | 0;
}

function demand(isTrue: unknown): asserts isTrue {
  if (!isTrue) throw new Error('The page is malformed.');
}

const isCount = (value: number) => Number.isInteger(value) && value >= 0;

export class Page {
  readonly bytes: Uint8Array;
  readonly collection: string;
  readonly length: number;
  readonly inflatedBytes: number;
  readonly #head: Head;
  readonly #hashes: DataView;
  readonly #starts: number[];
  readonly #decoded = new Map<number | 'fields', unknown>();

  /** Reads the page at the start of `bytes`. */
  constructor(bytes: Uint8Array) {
    const hashesAt = 4 + viewOf(bytes).getUint32(0);
    const head = parseJson<Head>(bytes.subarray(4, hashesAt));
    const { v, collection, rows, fields, sizes } = head;
    demand(v === PAGE_VERSION && typeof collection === 'string' && isCount(rows) && rows <= MAX_PAGE_ROWS);
    demand(sizes.length === FIRST_FIELD + fields.length && sizes.every((pair) => isCount(pair[0]) && isCount(pair[1])));
    let end = hashesAt + 4 * rows;
    this.#starts = sizes.map(([stored]) => {
      end += stored;
      return end - stored;
    });
    this.inflatedBytes = sizes.reduce((sum, [, inflated]) => sum + inflated, 0);
    demand(end <= bytes.length && this.inflatedBytes <= MAX_INFLATION * end);
    [this.bytes, this.collection, this.length, this.#head] = [bytes.subarray(0, end), collection, rows, head];
    this.#hashes = viewOf(bytes.subarray(hashesAt));
  }

  static *split(bytes: Uint8Array): Generator<Page> {
    for (let at = 0; at < bytes.length; ) {
      const page = new Page(bytes.subarray(at));
      at += page.bytes.length;
      yield page;
    }
  }

  get hasTexts(): boolean {
    return this.#head.sizes[TEXTS]?.[1] !== '[]'.length;
  }

  get rowsWithTrash(): number[] {
    return this.#head.trash ?? [];
  }

  get hasUnfoldedText(): boolean {
    return parseJson<TextEntry[]>(this.#inflate(TEXTS)).some(([, , , , lengths]) => lengths.length > 1);
  }

  hashAt(row: number): number {
    return this.#hashes.getInt32(4 * row);
  }

  get ids(): string[] {
    return this.#idColumn()[0];
  }

  /** Whether the row is a record that exists. */
  isShown(row: number): boolean {
    return !this.#idColumn()[1].has(row);
  }

  /** The values of a field, by row. */
  values(field: string): (Json | undefined)[] {
    const number = this.#head.fields.indexOf(field);
    return number < 0 ? [] : this.#field(number);
  }

  fieldsAt(row: number): Fields | undefined {
    if (!this.isShown(row)) return undefined;
    const fields: Fields = Object.create(null);
    const names = this.#head.fields;
    // Rows whose fields have different names leave most columns empty, so each look must be cheap.
    const columns = entryOf(this.#decoded, 'fields', () => names.map((_, number) => this.#field(number))) as Json[][];
    names.forEach((name, number) => {
      const value = columns[number]?.[row];
      if (value !== undefined) fields[name] = value;
    });
    return fields;
  }

  /** The writes from which the row comes. */
  writesAt(row: number): Write[] {
    const { collection } = this;
    const id = this.ids[row] as string;
    const steps = this.#column(HISTORY, parseJson<(Step | TrashStep)[][]>)[row] as (Step | TrashStep)[];
    const writes = steps.map((step): Write => {
      if (!Array.isArray(step))
        return { collection, id, at: step.at, since: step.since, trash: step.trash, restore: step.restore };
      const [at, since, shown, hidden, unset] = step;
      if (step.length === 1) return { collection, id, at, delete: true };
      const values = shown?.map((number) => [this.#head.fields[number], this.#field(number)[row]]);
      const set = values && Object.fromEntries(hidden ? values.concat(Object.entries(hidden)) : values);
      return { collection, id, at, since: since ?? undefined, set, unset };
    });
    return this.hasTexts ? writes.concat(this.#texts().get(row) ?? []) : writes;
  }

  rowAt(index: number): Row {
    const row = emptyRow();
    for (const write of this.writesAt(index)) addWrite(row, END_OF_TIME, write);
    return row;
  }

  /** Throws unless all of it can be read, and otherwise returns its writes. A page that a device stored itself needs no check. */
  check(): Write[] {
    const { ids, length } = this;
    const { fields } = this.#head;
    demand(ids.length === length && new Set(ids).size === length && new Set(fields).size === fields.length);
    for (const [number, name] of fields.entries()) demand(typeof name === 'string' && this.#field(number));
    const writes: Write[] = [];
    const withTrash: number[] = [];
    ids.forEach((id, row) => {
      demand(typeof id === 'string' && hashId(id) === this.hashAt(row));
      const merged = emptyRow();
      for (const write of this.writesAt(row)) {
        const { text, at = text && '', since = '' } = write;
        demand(
          typeof at === 'string' &&
            typeof since === 'string' &&
            !validationError(write) &&
            (!text || isValidEdit(text)),
        );
        writes.push(write);
        addWrite(merged, END_OF_TIME, write);
      }
      // One device reads the columns as they are, and another merges the history into what it has.
      const shown = this.fieldsAt(row);
      const expected = fieldsOf(merged) ?? {};
      demand(areSame(expected, shown) && (shown === undefined) === (Object.keys(expected).length === 0));
      if (holdsTrash(merged)) withTrash.push(row);
    });
    demand(JSON.stringify(withTrash) === JSON.stringify(this.rowsWithTrash));
    return writes;
  }

  /** Forgets what it has decoded. */
  release(): void {
    this.#decoded.clear();
  }

  #idColumn() {
    return this.#column(IDS, (bytes) => {
      const [ids, hidden] = parseJson<[string[], number[]]>(bytes);
      return [ids, new Set(hidden)] as const;
    });
  }

  #field(number: number): (Json | undefined)[] {
    return this.#column(FIRST_FIELD + number, (bytes) => {
      const [rows, values] = parseJson<Column>(bytes);
      demand(Array.isArray(values) && values.length <= this.length);
      if (rows === null) return values;
      const byRow: Json[] = [];
      rows.forEach((row, at) => {
        demand(isCount(row) && row < this.length);
        byRow[row] = values[at] as Json;
      });
      return byRow;
    });
  }

  #texts(): Map<number, Write[]> {
    return this.#column(TEXTS, (bytes) => {
      const all = this.#inflate(UPDATES);
      const byRow = new Map<number, Write[]>();
      const { collection, ids } = this;
      let end = 0;
      const take = (length: number) => {
        end += length;
        demand(isCount(length) && end <= all.length);
        return new Uint8Array(all.subarray(end - length, end));
      };
      for (const [row, since, field, edits, lengths] of parseJson<TextEntry[]>(bytes)) {
        const write = { collection, id: ids[row] as string, since, text: { field, edits, updates: lengths.map(take) } };
        entryOf(byRow, row, () => []).push(write);
      }
      return byRow;
    });
  }

  #column<T>(number: number, decode: (bytes: Uint8Array) => T): T {
    return entryOf(this.#decoded, number, () => decode(this.#inflate(number))) as T;
  }

  #inflate(number: number): Uint8Array {
    const [[stored, inflated], start] = [this.#head.sizes[number] as [number, number], this.#starts[number] as number];
    const bytes = this.bytes.subarray(start, start + stored);
    // Given a buffer, it writes nothing beyond that.
    return stored === inflated ? bytes : inflateSync(bytes, { out: new Uint8Array(inflated) });
  }
}
