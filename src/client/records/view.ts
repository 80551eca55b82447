import type { Slice } from './collection.ts';
import type { Changed } from './fold.ts';
import {
  areSame,
  entryOf,
  type Fields,
  fieldsAfter,
  isAboutDeletion,
  isEmpty,
  isFixed,
  keyOf,
  type RecordKey,
  type Write,
  without,
} from './format.ts';
import { END_OF_TIME } from './page.ts';
import { addWrite, copyOfRow, fieldsOf, type Row as MergedRow } from './row.ts';
import { scanPage } from './scan.ts';
import type { Table } from './table.ts';
import { type Trashed, trashedOf } from './trash.ts';
import type { Row } from './types.ts';

/** A write that is not saved counts as later than all that are. */
const unsavedTimestamp = (index: number) => END_OF_TIME + index.toString().padStart(9, '0');
export const isSaved = (timestamp: string) => timestamp < END_OF_TIME;

const unlessEmpty = (fields: Fields | undefined) => (fields && Object.keys(fields).length > 0 ? fields : undefined);

/** A removal overwrites no `set` whole, since that also makes the record. */
const overwrites = (later: Write, earlier: Write) =>
  later.set &&
  later.since === earlier.since &&
  !isFixed(later) &&
  !isFixed(earlier) &&
  isEmpty(without(earlier, later));

/** One save's writes to one record. */
export interface Edit extends RecordKey {
  writes: Write[];
}

/** The edits of one record that show already, and are still being saved. */
interface Unsaved extends RecordKey {
  edits: Set<Edit>;
  /** Their writes, less those that a later one overwrites, so that a loop's writes are not all merged at each turn. */
  writes: Write[];
  /** The fields with which the record was last announced. */
  shown?: Fields | undefined;
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

/** Returns `known` if it holds the same, so that an app can compare rows by identity. */
export const sameOrFrozen = <T>(known: T | undefined, row: T): T =>
  known && JSON.stringify(known) === JSON.stringify(row) ? known : deepFreeze(row);

/** Sorted, so that devices agree. */
export const sorted = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));

/** The records as the app sees them: the table, with the unsaved writes on top. */
export class View {
  /** The server's time, as far as the device knows. */
  readonly now: () => number;
  readonly #saved: { table: Table };
  readonly #unsaved = new Map<string, Unsaved>();
  /** The last row that was handed out for each record. */
  readonly #rows = new Map<string, Row<Fields>>();

  constructor(saved: { table: Table }, now: () => number) {
    this.#saved = saved;
    this.now = now;
  }

  get table(): Table {
    return this.#saved.table;
  }

  /** `more` are writes that do not show yet. The caller must not alter the result. */
  fields(record: RecordKey, more: readonly Write[] = []): Fields | undefined {
    const saved = this.table.fields(record);
    const writes = this.#unsavedWrites(record, more);
    if (writes.length === 0) return unlessEmpty(saved);
    // Most writes only put their fields on top, and a long run of them need not be merged each time.
    const isOnTop = ({ since, trash, restore, create }: Write) =>
      (trash ?? restore ?? create ?? (saved ? undefined : since)) === undefined;
    return unlessEmpty(writes.every(isOnTop) ? fieldsAfter(saved, writes) : fieldsOf(this.merged(record, more)));
  }

  /** Its texts are only the saved ones. The caller must not alter the result. */
  merged(record: RecordKey, more: readonly Write[] = []): MergedRow {
    const saved = this.table.row(record);
    const writes = this.#unsavedWrites(record, more);
    if (writes.length === 0) return saved;
    const row = copyOfRow(saved);
    for (const [index, write] of writes.entries()) if (!write.text) addWrite(row, unsavedTimestamp(index), write);
    return row;
  }

  trashed(record: RecordKey, more: readonly Write[] = []): Trashed | undefined {
    return trashedOf(this.merged(record, more), this.now());
  }

  /** Returns the same frozen object for as long as the record holds the same. */
  row(record: RecordKey): Row<Fields> {
    const key = keyOf(record);
    const row = sameOrFrozen(this.#rows.get(key), { ...sorted(this.fields(record) ?? {}), id: record.id });
    this.#rows.set(key, row);
    return row;
  }

  unsavedIds(collection: string): string[] {
    return [...this.#unsaved.values()].flatMap((record) => (record.collection === collection ? record.id : []));
  }

  /** A collection's rows: those in memory, of which deleted ones have no fields, and the pages that hold the others. */
  parts(collection: string): { loose: Map<string, Fields | undefined>; slices: Slice[] } {
    const saved = this.table.collections.get(collection);
    const unsaved = this.unsavedIds(collection);
    const loose = new Map<string, Fields | undefined>();
    for (const [id, { row }] of saved?.changed ?? []) loose.set(id, unlessEmpty(fieldsOf(row)));
    for (const id of unsaved) loose.set(id, this.fields({ collection, id }));
    return { loose, slices: saved?.slices(unsaved) ?? [] };
  }

  /** Yields the ids of the records that exist, in no order. */
  *ids(collection: string): Generator<string> {
    const { loose, slices } = this.parts(collection);
    for (const [id, fields] of loose) if (fields) yield id;
    for (const slice of slices) for (const row of scanPage(slice, [], []).rows) yield slice.page.ids[row] as string;
  }

  collections(): string[] {
    const names = new Set([
      ...this.table.collections.keys(),
      ...Array.from(this.#unsaved.values(), (one) => one.collection),
    ]);
    return [...names].filter((collection) => !this.ids(collection).next().done).sort();
  }

  #unsavedWrites(record: RecordKey, more: readonly Write[]): readonly Write[] {
    const unsaved = this.#unsaved.size > 0 ? this.#unsaved.get(keyOf(record)) : undefined;
    return unsaved ? unsaved.writes.concat(more) : more;
  }

  show(edit: Edit): void {
    const { collection, id } = edit;
    const unsaved = entryOf(
      this.#unsaved,
      keyOf(edit),
      (): Unsaved => ({ collection, id, edits: new Set(), writes: [] }),
    );
    unsaved.edits.add(edit);
    unsaved.writes = unsaved.writes
      .filter((earlier) => !edit.writes.some((later) => overwrites(later, earlier)))
      .concat(edit.writes);
    unsaved.shown = this.fields(edit);
  }

  /** Takes records that have changed in the table, and leaves out those that showed it already. */
  sift(changes: readonly Changed[]): RecordKey[] {
    return changes.filter((change) => {
      if (isAboutDeletion(change) && !this.fields(change)) this.#rows.delete(keyOf(change));
      const unsaved = this.#unsaved.size > 0 && this.#unsaved.get(keyOf(change));
      // A text shows only once it is saved, and so does its deletion.
      return (
        !unsaved ||
        this.#showsOtherwise(unsaved) ||
        change.text ||
        (isAboutDeletion(change) && this.table.row(change).texts)
      );
    });
  }

  /** The edit's save has ended. Returns whether the record now differs from what was announced. */
  settle(edit: Edit): boolean {
    const key = keyOf(edit);
    const unsaved = this.#unsaved.get(key) as Unsaved;
    const [oldest] = unsaved.edits;
    unsaved.edits.delete(edit);
    // An edit that fails ahead of its turn uncovers the writes that it overwrote.
    unsaved.writes =
      edit === oldest
        ? unsaved.writes.filter((write) => !edit.writes.includes(write))
        : [...unsaved.edits].flatMap(({ writes }) => writes);
    if (unsaved.edits.size === 0) this.#unsaved.delete(key);
    return this.#showsOtherwise(unsaved);
  }

  #showsOtherwise(unsaved: Unsaved): boolean {
    const { shown } = unsaved;
    unsaved.shown = this.fields(unsaved);
    return !areSame(shown, unsaved.shown);
  }
}
