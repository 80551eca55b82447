import { checkArgument } from '../errors.ts';
import {
  checked,
  type Fields,
  isAboutDeletion,
  isEmpty,
  isFixed,
  isPlainObject,
  type Json,
  keyOf,
  type RecordKey,
  type Write,
  without,
} from './format.ts';
import { deletedAt, type Row, sinceOf } from './row.ts';
import { contentOf, lastRestorable, trashedOf } from './trash.ts';
import { type Edit, isSaved, type View } from './view.ts';

const isSet = ({ set, since }: Write) => set !== undefined && since === undefined;

/** A write that is not saved has no timestamp to name yet, so one on top of it goes by its own. */
const named = (timestamp: string) => (isSaved(timestamp) ? timestamp : undefined);

/** Collects the writes of one save. Those of one list share a timestamp, so a later one takes its fields from earlier ones. */
export class Draft {
  readonly records = new Map<string, Edit & { lists: Write[][] }>();
  /** The edits that have no record to go to. */
  readonly lost: Write[] = [];
  isOpen = true;
  readonly #view: View;
  readonly #trashMs: number;

  constructor(view: View, trashMs: number) {
    this.#view = view;
    this.#trashMs = trashMs;
  }

  readonly set = (collection: string, id: string, fields: Fields | string, value?: Json): void => {
    checkArgument(typeof fields === 'string' || isPlainObject(fields), 'set takes fields, or a field and its value.');
    this.#add(
      this.#checked({ collection, id, set: typeof fields === 'string' ? { [fields]: value as Json } : fields }),
    );
  };

  readonly update = (collection: string, id: string, fields: Fields): void => {
    checkArgument(isPlainObject(fields), 'update takes fields.');
    const write = this.#checked({ collection, id, set: fields });
    const { row, exists, trashed } = this.#look(write);
    if (exists) this.#add({ ...write, since: named(sinceOf(row, fields)) });
    else if (!trashed) this.lost.push(write);
    else if (isSaved(trashed.from)) this.#add({ ...write, since: trashed.from });
    else {
      // An erasure that it cannot name yet would void the write, so that goes in ahead of the deletion.
      this.restore(collection, id);
      this.#add(write);
      this.#trash(collection, id);
    }
  };

  readonly create = (collection: string, id: string, defaults: Fields): void => {
    checkArgument(isPlainObject(defaults), 'create takes the default fields.');
    const write = this.#checked({ collection, id, set: defaults, create: true });
    const { row, exists, trashed } = this.#look(write);
    if (!exists && !trashed) this.#add({ ...write, since: named(deletedAt(row)) });
  };

  /** A field that is given as `undefined` is refused, since an unset variable must not delete the whole record. */
  readonly delete = (collection: string, id: string, ...field: [string?]): void => {
    if (field.length === 0) this.#trash(collection, id);
    else this.#add(this.#checked({ collection, id, unset: [field[0] as string] }));
  };

  #trash(collection: string, id: string): void {
    const write = this.#checked({ collection, id, trash: this.#view.now() + this.#trashMs });
    const { row, exists } = this.#look(write);
    // Deleting twice is one deletion, which one restore cancels.
    const since = (exists ? undefined : lastRestorable(row, this.#view.now())?.after) ?? deletedAt(row);
    this.#add({ ...write, since: this.#lastSaved(row, since) });
  }

  readonly restore = (collection: string, id: string): void => {
    const record = this.#checked({ collection, id });
    const { row, exists, trashed } = this.#look(record);
    if (!trashed && !exists) this.lost.push(record);
    if (!trashed) return;
    const after = this.#lastSaved(row, trashed.after);
    // The saved content must not be written again after an erasure that the table has yet to see.
    const carried = isSaved(row.erasedAt) ? contentOf(this.#view.table.row(record), record, after) : [];
    this.#add({ ...record, restore: after }, carried);
  };

  readonly erase = (collection: string, id: string): void => {
    this.#add(this.#checked({ collection, id, delete: true }));
  };

  /** Each is later than the one before. */
  lists(): Write[][] {
    const all: Write[][] = [];
    for (const { lists } of this.records.values()) {
      for (const [index, list] of lists.entries()) {
        all[index] ??= [];
        all[index].push(...list);
      }
    }
    return all;
  }

  #checked(write: Write): Write {
    checkArgument(this.isOpen, 'The batch has ended. Make all its writes before its function returns.');
    return checked(write);
  }

  #look(record: RecordKey) {
    const drafted = this.records.get(keyOf(record))?.writes ?? [];
    const row = this.#view.merged(record, drafted);
    const trashed = trashedOf(row, this.#view.now());
    return { row, exists: this.#view.fields(record, drafted) !== undefined, trashed };
  }

  /** Stands in for a deletion that is not saved, and so has no timestamp to name yet. */
  #lastSaved({ deletions, erasedAt }: Row, at: string): string {
    return named(at) ?? deletions.findLast((one) => isSaved(one.at))?.at ?? named(erasedAt) ?? '';
  }

  #add(write: Write, carried: Write[] = []): void {
    const { collection, id } = write;
    const key = keyOf(write);
    const lists = write.delete ? [] : (this.records.get(key)?.lists ?? []);
    // A deletion must be later than the writes that it hides, so it begins a list.
    const earlier = isAboutDeletion(write) ? [] : (lists.pop() ?? []);
    // A `set` makes the record, even when its own fields have all been removed again.
    const isNeeded = (one: Write) => isFixed(one) || !isEmpty(one) || (isSet(one) && !isSet(write));
    const kept = earlier.map((one) => (isFixed(one) || write.create ? one : without(one, write))).filter(isNeeded);
    lists.push([...kept, write, ...carried]);
    this.records.set(key, { collection, id, lists, writes: lists.flat() });
  }
}
