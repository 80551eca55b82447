import * as Y from 'yjs';
import { randomId } from '../client/bytes.ts';
import { checkArgument, hasCode, refuseUnknown, SynclineError, withCode } from '../client/errors.ts';
import { internalsOf, OF_RECORDS } from '../client/internals.ts';
import { callSafely } from '../client/listeners.ts';
import { newestOf } from '../client/log/ledger.ts';
import type { RecordKey } from '../client/records/format.ts';
import { editLost } from '../client/records/lost-edits.ts';
import { encodeBatch } from '../client/records/parts.ts';
import type { RecordsInternals } from '../client/records/records.ts';
import { deletedAt, textsOf as shownTexts } from '../client/records/row.ts';
import type { Run, Text } from '../client/records/text.ts';
import { goneAt } from '../client/records/trash.ts';
import type { NameOf, Records } from '../client/records/types.ts';
import { claim, watchSubdocs } from './claims.ts';
import { yjsText } from './merging.ts';
import { applyAll, beyond } from './updates.ts';

const RETRY_SAVE_MS = 1000;

export interface BindOptions {
  /**
   * Called when the document holds what the records no longer show: its record was deleted, or an edit was discarded. Yjs
   * cannot take an update back, so bind a new document in its place.
   */
  onStale?: (() => unknown) | undefined;
}

/** Where a text is kept. */
interface Source extends RecordsInternals {
  record: RecordKey;
  field: string;
}

/** Loads a record's text into `doc`, and then keeps the two alike. Resolves to a function that unbinds. */
export async function bindDoc<Schema>(
  db: Records<Schema>,
  collection: NameOf<Schema>,
  id: string,
  field: string,
  doc: Y.Doc,
  { onStale, ...unknown }: BindOptions = {},
): Promise<() => void> {
  const source = sourceOf(db, { collection, id }, field);
  checkArgument(doc instanceof Y.Doc, 'bindDoc needs a Y.Doc. If this is one, the app holds two copies of yjs.');
  refuseUnknown('bindDoc', unknown);
  // A deletion that is still being saved has no timestamp yet for the edits to name. A failure is that write's.
  const saved = source.replica.append([]).catch((error) => hasCode(error, 'store-failed') || Promise.reject(error));
  const release = await claim(doc, JSON.stringify([source.replica.group, collection, id, field]), saved);
  const binding = new Binding(source, doc, () => callSafely(() => onStale?.(), source.report));
  const unsubscribe = db.subscribe((changed) => {
    if (changed.some((record) => record.collection === collection && record.id === id)) binding.receive();
  });
  const stopWatching = watchSubdocs(doc, () => {
    const detail = `A subdocument in the text of ${collection} "${id}" is not saved. Bind it to a field of its own.`;
    source.report(new SynclineError('invalid-argument', detail));
  });
  let isBound = true;
  const unbind = () => {
    if (!isBound) return;
    isBound = false;
    release();
    stopWatching();
    unsubscribe();
    doc.off('destroy', unbind);
    binding.close();
  };
  // An editor may have been closed while this waited.
  if (doc.isDestroyed) unbind();
  else doc.on('destroy', unbind);
  return unbind;
}

/** Returns a new document with a record's text as it is saved now, such as for a search. It is not bound. */
export function loadDoc<Schema>(db: Records<Schema>, collection: NameOf<Schema>, id: string, field: string): Y.Doc {
  return savedDoc(sourceOf(db, { collection, id }, field));
}

function sourceOf(db: unknown, record: RecordKey, field: string): Source {
  const internals = internalsOf<RecordsInternals>(db, OF_RECORDS);
  checkArgument(internals !== undefined, 'The first argument must be what openRecords returned.');
  const areNames = [record.collection, record.id, field].every((name) => typeof name === 'string');
  checkArgument(areNames, 'collection, id and field must be strings.');
  internals.model.text ??= yjsText;
  return { ...internals, record, field };
}

const textsOf = ({ view, record, field }: Source) =>
  shownTexts(view.table.row(record)).filter((text) => text.field === field);

function savedDoc(source: Source): Y.Doc {
  const doc = new Y.Doc();
  applyAll(
    doc,
    textsOf(source).flatMap(({ updates }) => updates),
  );
  return doc;
}

class Binding {
  readonly #source: Source;
  readonly #doc: Y.Doc;
  readonly #onStale: () => void;
  /** The last deletion that the document's text follows. A later one voids its edits. */
  readonly #since: string;
  readonly #writer = randomId();
  #edits = 0;
  /** How many updates of each text the document has been given. */
  #applied = new Map<Text, number>();
  #isVoid = false;
  /** The log lacks something that later updates may depend on, so the next save must bring it. */
  #isLogBehind: boolean;
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(source: Source, doc: Y.Doc, onStale: () => void) {
    [this.#source, this.#doc, this.#onStale] = [source, doc, onStale];
    const sinces = [deletedAt(source.view.table.row(source.record)), ...textsOf(source).map(({ since }) => since)];
    this.#since = newestOf(sinces);
    this.#isLogBehind = doc.store.clients.size > 0;
    doc.on('update', this.#onUpdate);
    this.receive();
    if (this.#isLogBehind) void this.#save();
  }

  /** Gives the document what the records have gained. */
  receive(): void {
    const { view, record, report } = this.#source;
    const [texts, before, wasVoid] = [textsOf(this.#source), this.#applied, this.#isVoid];
    this.#isVoid = deletedAt(view.table.row(record)) > this.#since;
    const isKept = (old: Text) => texts.some((text) => text === old || text.has(old.whole().edits));
    const isStale = !wasVoid && (this.#isVoid || ![...before.keys()].every(isKept));
    this.#applied = new Map(this.#isVoid ? [] : texts.map((text) => [text, text.updates.length]));
    this.#isLogBehind ||= isStale;

    const updates = [...this.#applied.keys()].flatMap((text) => text.updates.slice(before.get(text)));
    if (applyAll(this.#doc, updates, this).length > 0) {
      const detail = `An edit of the text of ${record.collection} "${record.id}" is not a Yjs update. It is skipped.`;
      report(new SynclineError('unreadable-record', detail));
    }
    if (isStale) this.#onStale();
  }

  close(): void {
    this.#doc.off('update', this.#onUpdate);
    if (this.#retry) void this.#save();
  }

  readonly #onUpdate = (update: Uint8Array, origin: unknown): void => {
    if (origin !== this) void this.#save(update);
  };

  /** It appends before it returns, so that closing the replica straight afterwards keeps the edit. */
  async #save(latest?: Uint8Array): Promise<void> {
    const { replica, view, record, field, report } = this.#source;
    clearTimeout(this.#retry);
    this.#retry = undefined;
    // An edit to a record in the trash is kept there.
    const gone = goneAt(view.table.row(record), view.now());
    const [isShown, trashed] = [view.fields(record) !== undefined, view.trashed(record)];
    if (gone > this.#since || (gone && !isShown && !trashed)) {
      this.#isLogBehind = true;
      if (latest) report(editLost([{ ...record, text: { field, edits: [], updates: [latest] } }], yjsText));
      return;
    }
    const update = this.#isLogBehind ? beyond(this.#doc, savedDoc(this.#source)) : latest;
    // A document that was bound after the deletion would otherwise write outside the trash. A `set` may yet show it anew.
    const since = !isShown && trashed?.at === this.#since ? trashed.from : this.#since;
    this.#isLogBehind = since !== this.#since;
    if (!update) return;
    const run: Run = [this.#writer, this.#edits, ++this.#edits];
    const write = { ...record, since, text: { field, edits: [run], updates: [update] } };
    try {
      await replica.append(encodeBatch([write]));
    } catch (error) {
      this.#isLogBehind = true;
      report(withCode('store-failed', 'An edit could not be saved', error));
      if (hasCode(error, 'store-failed')) this.#retry ??= setTimeout(() => this.#save(), RETRY_SAVE_MS);
    }
  }
}
