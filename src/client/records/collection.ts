/** One collection's rows: pages that never change, and in memory the rows that have changed since. */
import { entryOf, type Fields } from './format.ts';
import { hashId, MAX_PAGE_ROWS, type Page } from './page.ts';
import { type Entry, isHalfEmpty, takePageful, writePages } from './page-writer.ts';
import { copyOfRow, emptyRow, fieldsOf, type Row } from './row.ts';
import { holdsTrash } from './trash.ts';

/** Where a row is in the pages: its page's number times `MAX_PAGE_ROWS`, plus its own. */
export type Place = number;
const NOWHERE: Place = -1;
const MANY_LAYERS = 16;

/** A page, less the rows that others stand in for. */
export interface Slice {
  page: Page;
  skipped: ReadonlySet<number>;
}

export class Collection {
  readonly name: string;
  readonly pages: Page[] = [];
  /** Each stands in for the row at its place, if it has one. */
  readonly changed = new Map<string, { row: Row; place: Place }>();
  /** The places of the changed rows, by page. */
  readonly #replaced = new Map<number, Set<number>>();
  /** A hash table of places plus one, by the hashes of their ids, so that finding a row decodes only its own page. */
  #index = new Int32Array(0);
  #indexedPages = 0;

  constructor(name: string) {
    this.name = name;
  }

  copy(): Collection {
    const copy = new Collection(this.name);
    for (const page of this.pages) copy.pages.push(page);
    for (const [id, { row, place }] of this.changed) copy.change(id, copyOfRow(row), place);
    return copy;
  }

  /** `alter` returns whether it has changed the row, and so does this. */
  edit(id: string, alter: (row: Row) => boolean): boolean {
    const changed = this.changed.get(id);
    if (changed) return alter(changed.row);
    const place = this.#find(id);
    const row = this.#rowAt(place);
    const hasChanged = alter(row);
    // Otherwise each repeat of one of its many writes would merge them all again.
    if (hasChanged || row.layers.length > MANY_LAYERS) this.change(id, row, place);
    return hasChanged;
  }

  change(id: string, row: Row, place: Place): void {
    this.changed.set(id, { row, place });
    if (place === NOWHERE) return;
    const number = Math.floor(place / MAX_PAGE_ROWS);
    entryOf(this.#replaced, number, () => new Set()).add(place % MAX_PAGE_ROWS);
  }

  has(id: string): boolean {
    return this.changed.has(id) || this.#find(id) !== NOWHERE;
  }

  /** The caller must not alter the result. */
  row(id: string): Row {
    return this.changed.get(id)?.row ?? this.#rowAt(this.#find(id));
  }

  /** The caller must not alter the result. */
  fields(id: string): Fields | undefined {
    const changed = this.changed.get(id);
    return changed ? fieldsOf(changed.row) : this.pagedFields(id);
  }

  /** The record as the pages have it, though it may have changed since. */
  pagedFields(id: string): Fields | undefined {
    const place = this.#find(id);
    return this.#pageAt(place)?.fieldsAt(place % MAX_PAGE_ROWS);
  }

  /** Includes the ids of deleted records. */
  *ids(): Generator<string> {
    for (const page of this.pages) yield* page.ids;
    for (const [id, { place }] of this.changed) if (place === NOWHERE) yield id;
  }

  /** May include some that no longer hold anything in the trash. */
  idsWithTrash(): Set<string> {
    const ids = new Set(this.pages.flatMap((page) => page.rowsWithTrash.map((row) => page.ids[row] as string)));
    for (const [id, { row }] of this.changed) if (holdsTrash(row)) ids.add(id);
    return ids;
  }

  /** Leaves out the changed rows, and those of `apart`. */
  slices(apart: Iterable<string>): Slice[] {
    const slices = this.pages.map((page, number) => ({ page, skipped: new Set(this.#replaced.get(number)) }));
    for (const id of apart) {
      const place = this.changed.has(id) ? NOWHERE : this.#find(id);
      slices[Math.floor(place / MAX_PAGE_ROWS)]?.skipped.add(place % MAX_PAGE_ROWS);
    }
    return slices;
  }

  /** Moves some of the changed rows into the pages, and returns false if there are none. `prepare` may alter a row. */
  flushSome(prepare: (row: Row) => void): boolean {
    const [replacing] = this.#replaced.keys();
    if (replacing === undefined && this.changed.size === 0) return false;
    const last = this.pages.length - 1;
    const hasRoom = last >= 0 && isHalfEmpty(this.pages[last] as Page);
    const added = replacing === undefined ? takePageful(this.#changedEntries()) : [];
    this.rewrite(replacing ?? (hasRoom ? last : last + 1), prepare, added);
    return true;
  }

  /** Writes a page anew with its changed rows, and with `added`. What no longer fits goes to the end. */
  rewrite(number: number, prepare: (row: Row) => void, added: Entry[] = []): void {
    const page = this.pages[number];
    const own = page?.ids.map((id, row): Entry => [id, this.changed.get(id)?.row ?? page.rowAt(row)]) ?? [];
    const entries = own.concat(added);
    for (const [, row] of entries) prepare(row);
    const [first, ...more] = writePages(this.name, entries);
    if (!first) return;
    if (page && first.length !== page.length) this.#indexedPages = 0;
    this.pages[number] = first;
    this.pages.push(...more);
    for (const [id] of entries) this.changed.delete(id);
    this.#replaced.delete(number);
  }

  *#changedEntries(): Generator<Entry> {
    for (const [id, { row }] of this.changed) yield [id, row];
  }

  #pageAt(place: Place): Page | undefined {
    return place === NOWHERE ? undefined : this.pages[Math.floor(place / MAX_PAGE_ROWS)];
  }

  #rowAt(place: Place): Row {
    return this.#pageAt(place)?.rowAt(place % MAX_PAGE_ROWS) ?? emptyRow();
  }

  #find(id: string): Place {
    if (this.pages.length === 0) return NOWHERE;
    if (this.#indexedPages < this.pages.length) this.#extendIndex();
    const hash = hashId(id);
    const index = this.#index;
    for (let slot = hash & (index.length - 1); index[slot]; slot = (slot + 1) & (index.length - 1)) {
      const place = (index[slot] as number) - 1;
      const page = this.#pageAt(place) as Page;
      const row = place % MAX_PAGE_ROWS;
      if (page.hashAt(row) === hash && page.ids[row] === id) return place;
    }
    return NOWHERE;
  }

  #extendIndex(): void {
    const rows = this.pages.reduce((sum, { length }) => sum + length, 0);
    if (this.#indexedPages === 0 || 1.5 * rows > this.#index.length) {
      this.#index = new Int32Array(2 ** Math.ceil(Math.log2(2 * rows + 2)));
      this.#indexedPages = 0;
    }
    const index = this.#index;
    for (let number = this.#indexedPages; number < this.pages.length; number++) {
      const page = this.pages[number] as Page;
      for (let row = 0; row < page.length; row++) {
        let slot = page.hashAt(row) & (index.length - 1);
        while (index[slot]) slot = (slot + 1) & (index.length - 1);
        index[slot] = number * MAX_PAGE_ROWS + row + 1;
      }
    }
    this.#indexedPages = this.pages.length;
  }
}
