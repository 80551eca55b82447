import { isSame } from '../bytes.ts';
import { Pacer } from '../waiting.ts';
import { Collection } from './collection.ts';
import { areSame, entryOf, type Fields, type RecordKey, type Write } from './format.ts';
import type { Page } from './page.ts';
import { sizeOfRow } from './page-writer.ts';
import { addWrite, emptyRow, type Row } from './row.ts';
import type { TextMerging } from './text.ts';
import { isEmptied } from './trash.ts';

/** The records that result from a set of writes, whatever their order and however often each is given. */
export class Table {
  readonly collections = new Map<string, Collection>();

  collection(name: string): Collection {
    return entryOf(this.collections, name, () => new Collection(name));
  }

  /** Returns whether the write added anything. `skipsEmptied` leaves out what a compaction has dropped from the trash. */
  apply(timestamp: string, write: Write, skipsEmptied = false): boolean {
    const add = (row: Row) => !(skipsEmptied && isEmptied(row, timestamp, write)) && addWrite(row, timestamp, write);
    return this.collection(write.collection).edit(write.id, add);
  }

  /** The caller must not alter the result. */
  fields({ collection, id }: RecordKey): Fields | undefined {
    return this.collections.get(collection)?.fields(id);
  }

  /** The caller must not alter the result. */
  row({ collection, id }: RecordKey): Row {
    return this.collections.get(collection)?.row(id) ?? emptyRow();
  }

  /** The copy shares the pages, and also the texts, which only grow. */
  copy(): Table {
    const copy = new Table();
    for (const [name, collection] of this.collections) copy.collections.set(name, collection.copy());
    return copy;
  }

  pages(): Page[] {
    return [...this.collections.values()].flatMap(({ pages }) => pages);
  }

  /** Forgets what the pages have decoded. */
  release(): void {
    for (const page of this.pages()) page.release();
  }

  holds({ collection, bytes }: Page): boolean {
    return this.collection(collection).pages.some((own) => isSame(own.bytes, bytes));
  }

  /** Takes the page as it is, unless the table has one of its rows already. */
  adopt(page: Page): boolean {
    const collection = this.collection(page.collection);
    if (page.ids.some((id) => collection.has(id))) return false;
    collection.pages.push(page);
    return true;
  }

  get changedRows(): number {
    return [...this.collections.values()].reduce((sum, { changed }) => sum + changed.size, 0);
  }

  /** Folds the changed rows' texts where that is worth it, and returns about what those rows would take in pages. */
  async foldChanged(merging: TextMerging | undefined): Promise<number> {
    let bytes = 0;
    const pacer = new Pacer();
    for (const { changed } of this.collections.values()) {
      for (const [id, { row }] of changed) {
        if (merging) row.texts &&= row.texts.map(merging.foldIfGrown);
        bytes += sizeOfRow([id, row]);
        if (pacer.isDue) await pacer.pause();
      }
    }
    return bytes;
  }

  /** Moves the changed rows into the pages. The table can be read and written meanwhile. */
  async flush(prepare: (row: Row) => void = () => {}, pacer = new Pacer()): Promise<void> {
    for (const collection of this.collections.values()) while (collection.flushSome(prepare)) await pacer.pause();
  }

  /** Returns the records whose fields `other` has otherwise, and those with a text or a deletion. */
  async unlike(other: Table): Promise<RecordKey[]> {
    const found: RecordKey[] = [];
    const pacer = new Pacer();
    for (const [collection, rows] of this.collections) {
      for (const id of [...rows.ids()]) {
        const record = { collection, id };
        const { texts, deletions } = rows.row(id);
        if (texts || deletions.length > 0 || !areSame(this.fields(record), other.fields(record))) found.push(record);
        if (pacer.isDue) await pacer.pause();
      }
    }
    return found;
  }
}
