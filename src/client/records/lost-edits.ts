/** Tells the app of its own edits that cannot be kept, because their record is gone for good. */
import { TIMESTAMP_LENGTH } from '../../protocol/timestamp.ts';
import { type LostEdit, SynclineError } from '../errors.ts';
import { byTimestamp } from '../log/ledger.ts';
import type { Log } from '../log/log.ts';
import { Decoder } from './decoder.ts';
import type { Changed } from './fold.ts';
import { copyOf, entryOf, fieldsAfter, isAboutDeletion, keyOf, type Write } from './format.ts';
import { sinceOfWrite } from './row.ts';
import type { TextMerging } from './text.ts';
import { goneAt } from './trash.ts';
import type { View } from './view.ts';

/** `writes` are to one record, in order. */
export function editLost(writes: Write[], merging: TextMerging | undefined): SynclineError {
  const { collection, id } = writes[0] as Write;
  const byField = new Map<string, Uint8Array[]>();
  for (const { text } of writes) if (text) entryOf(byField, text.field, () => []).push(...text.updates);
  const texts = Array.from(byField, ([field, updates]) => ({ field, updates, typed: merging?.typed(updates) }));
  const edit: LostEdit = { collection, id, fields: copyOf(fieldsAfter(undefined, writes)), texts };
  const detail = `An edit of ${collection} "${id}" is not kept, since there is no such record, also in the trash. The error's edit has what it held.`;
  return new SynclineError('edit-lost', detail, { edit });
}

/** One request may upload an edit and bring the erasure, so this looks at all that was unsent during a sync. */
export class LostEdits {
  readonly #log: Log;
  readonly #view: View;
  /** The timestamps of the messages that have been unsent since the last sync that succeeded. */
  readonly #unsent = new Set<string>();
  /** The records for which a deletion has arrived since the last look. */
  #deleted = new Set<string>();

  constructor(log: Log, view: View) {
    this.#log = log;
    this.#view = view;
  }

  noteUnsent(): void {
    for (const timestamp of this.#log.journal.ledger.unsent.keys()) this.#unsent.add(timestamp);
  }

  noteChanges(changes: readonly Changed[]): void {
    if (this.#unsent.size + this.#log.journal.ledger.unsent.size === 0) return;
    for (const change of changes) if (isAboutDeletion(change)) this.#deleted.add(keyOf(change));
  }

  /** Returns the writes that were lost since the last call, by record. */
  async afterSync(hasSucceeded: boolean): Promise<Write[][]> {
    const deleted = this.#deleted;
    if (deleted.size > 0) this.noteUnsent();
    const own = new Set(deleted.size > 0 ? this.#unsent : []);
    this.#deleted = new Set();
    if (hasSucceeded) this.#unsent.clear();
    return this.among(own, (write) => deleted.has(keyOf(write)));
  }

  /** Returns the lost writes of the device's own messages, by record. */
  async among(own: ReadonlySet<string>, mayBeLost = (_: Write) => true): Promise<Write[][]> {
    const { reader, keychain } = this.#log;
    const lost = new Map<string, Write[]>();
    const messages = [...(await reader.find([...own])).values()].sort(byTimestamp);
    for await (const { timestamp, writes = [] } of new Decoder().open(keychain, messages)) {
      for (const write of writes) {
        if (!(write.set ?? write.text) || write.create || !mayBeLost(write)) continue;
        const at = goneAt(this.#view.table.row(write), this.#view.now());
        const isMeant = own.has(at.slice(0, TIMESTAMP_LENGTH));
        if (sinceOfWrite(timestamp, write) < at && !isMeant) entryOf(lost, keyOf(write), () => []).push(write);
      }
    }
    return [...lost.values()];
  }
}
