/** Keeps a table equal to a replay of the replica's messages, and saves it now and then for the next launch. */
import { hasCode, type Report, SynclineError } from '../errors.ts';
import type { PlainMessage } from '../keys/cipher.ts';
import type { Delivery, Inbox } from '../log/inbox.ts';
import type { Log } from '../log/log.ts';
import { despiteRewrites } from '../log/reader.ts';
import { storeFailed } from '../store/failures.ts';
import { backgroundTimer, Queue } from '../waiting.ts';
import type { Unit } from './decoder.ts';
import { type Changed, Fold } from './fold.ts';
import { loadState, type Saved, storeState } from './saved-state.ts';
import type { Table } from './table.ts';
import type { TextMerging } from './text.ts';

/** The state is saved once nothing has changed for this long, or after the second time in any case. */
const QUIET_MS = 700;
const LONGEST_WAIT_MS = 15_000;
/** A table with no pages is replayed quickly from so little. */
const FEW_MESSAGES = 50;
const FEW_BYTES = 64 * 1024;
/** A launch decodes all the changed rows, so beyond this they go into the pages. */
const MOST_CHANGED_ROWS = 1000;
const MOST_CHANGED_BYTES = 512 * 1024;

/** A launch would take noticeably long to replay this many writes, so they are saved without a wait. */
const MANY_WRITES = 5000;

/** A fold, and what the follower knows of it. */
interface Progress {
  fold: Fold;
  /** The messages that are not records, or are from a newer client, with their sizes. */
  unreadable: Map<string, number>;
  /** The messages that abandon a batch. They stay pending, so that a later launch knows that a compaction is urgent. */
  abandonments: Set<string>;
  /** How many notices it has taken into account. */
  notices: number;
  saved: Saved | undefined;
  /** It was loaded with messages that had yet to be delivered. */
  wasAhead: boolean;
  /** How many deliveries had failed when it was loaded. */
  failures: number;
}

interface Owner {
  report: Report;
  onChanges(changes: Changed[]): void;
  isSyncing(): boolean;
  textMerging(): TextMerging | undefined;
}

export class Follower {
  readonly #log: Log;
  readonly #owner: Owner;
  readonly #saves = new Queue();
  readonly #reported = new Set<string>();
  #progress: Progress;
  /** The restores since the last reload. One may have shown what a compaction has dropped from the log. */
  readonly #restored: Changed[] = [];
  /** The table shows messages that an emptied store has lost, so it must not be saved. */
  #isAheadOfLog = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #changedSince: number | undefined;
  #unsavedWrites = 0;
  #isClosed = false;

  constructor(log: Log, owner: Owner) {
    this.#log = log;
    this.#owner = owner;
    this.#progress = this.#begin();
  }

  get table(): Table {
    return this.#progress.fold.table;
  }

  /** The messages that the table does not stand for, with their sizes. */
  pending(): Map<string, number> {
    const { fold, unreadable } = this.#progress;
    const waiting = [...fold.decoder.waiting.values()].flatMap((parts) => [...parts.values()]);
    return new Map([
      ...unreadable,
      ...this.#log.inbox.skipped,
      ...waiting.map(({ timestamp, content }) => [timestamp, content.length] as const),
    ]);
  }

  get hasAbandonment(): boolean {
    return this.#progress.abandonments.size > 0;
  }

  async open(): Promise<void> {
    const { journal, inbox } = this.#log;
    await journal.refresh();
    await inbox.inTurn(async () => {
      inbox.followers.add(this.#receive);
      this.#progress = await this.#load().catch((error) => {
        inbox.followers.delete(this.#receive);
        throw error;
      });
    });
    // Otherwise an app that is only ever opened for a moment would replay them at every launch.
    if (this.#unsavedWrites > MANY_WRITES) await this.#save();
    else this.#saveSoon();
  }

  /** The device holds all that the server does. */
  async afterSync(): Promise<void> {
    if (this.#isAheadOfLog || this.#hasMissed) await this.#log.inbox.inTurn(() => this.#reload());
    if (this.#unsavedWrites > MANY_WRITES && !this.#isClosed) void this.#save();
    else this.#saveSoon();
  }

  close(isWiped: boolean): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    return isWiped ? this.#saves.drained() : this.#save();
  }

  get #hasMissed(): boolean {
    return this.#progress.failures !== this.#log.inbox.failures;
  }

  #begin(): Progress {
    const { withdrawals, inbox } = this.#log;
    return {
      fold: new Fold(this.#log),
      unreadable: new Map(),
      abandonments: new Set(),
      notices: withdrawals.understood.size,
      saved: undefined,
      wasAhead: inbox.hasBacklog,
      failures: inbox.failures,
    };
  }

  /** Reads the saved state and the messages that came after it, or else the whole log. */
  #load(): Promise<Progress> {
    const { journal, reader, inbox, keychain: cipher, withdrawals } = this.#log;
    const { ledger, blobs } = journal;
    return despiteRewrites(async () => {
      await withdrawals.update();
      const progress = this.#begin();
      const { state } = ledger;
      const whole = reader.whole();
      const unsent = ledger.unsentMessages();
      const unfolded = new Set(ledger.unfolded);
      const loaded =
        state && blobs && (await loadState({ blobs, cipher }, state.blobs, this.#progress.saved?.bundles ?? []));
      const add = async (messages: Parameters<Inbox['open']>[0]) => {
        for await (const opened of inbox.open(messages)) await this.#add(progress, opened);
      };
      if (loaded) {
        [progress.fold.table, progress.saved] = [loaded.table, loaded.saved];
        await add([...(await reader.find(loaded.pending)).values()]);
      }
      for await (const batch of reader.confirmed({ ...whole, from: loaded ? state.count : 0 })) await add(batch);
      await add(loaded ? unsent.filter(({ timestamp }) => unfolded.has(timestamp)) : unsent);
      return progress;
    });
  }

  async #reload({ isSame = false } = {}): Promise<void> {
    const before = this.table;
    const progress = await this.#load();
    const after = progress.fold.table;
    // What has been loaded ahead of its delivery changes nothing when it comes, so it is announced now.
    const changes = isSame && !progress.wasAhead ? [] : (await before.unlike(after)).concat(await after.unlike(before));
    this.#progress = progress;
    this.#isAheadOfLog = false;
    // Any of them may have been deleted.
    this.#owner.onChanges(
      changes.concat(this.#restored.splice(0)).map(({ collection, id }) => ({ collection, id, delete: true })),
    );
  }

  readonly #receive = async ({ messages, withdrawn, removed }: Delivery): Promise<void> => {
    clearTimeout(this.#timer);
    this.#isAheadOfLog ||= removed === 'emptied';
    // A withdrawn write may have overwritten values that the table no longer holds, and a notice may name one in a snapshot.
    const isVoid =
      withdrawn.length > 0 ||
      this.#hasMissed ||
      removed === 'damaged' ||
      this.#progress.notices !== this.#log.withdrawals.understood.size;
    // Superseded messages have left their values in the pages that changed rows stand in for.
    if (isVoid || removed === 'superseded') await this.#reload({ isSame: !isVoid && !this.#isAheadOfLog });
    // The reload has either had these, and a repeat changes nothing, or they have since been withdrawn, and another follows.
    await this.#add(this.#progress, messages, this.#owner.onChanges);
    this.#saveSoon();
  };

  async #add(progress: Progress, messages: PlainMessage[], onChanges?: (changes: Changed[]) => void): Promise<void> {
    const changes: Changed[] = [];
    const announce = () => changes.length > 0 && onChanges?.(changes.splice(0));
    const onUnit = (unit: Unit, more: Changed[] | undefined) => {
      if (!more) return this.#noteUnreadable(progress, unit);
      // A program that is busy writing would have its pages written again after every sync.
      if (!onChanges || this.#owner.isSyncing()) this.#unsavedWrites += more.length;
      if (unit.writes?.length === 0) progress.abandonments.add(unit.timestamp);
      for (const change of more) if (change.restore !== undefined) this.#restored.push(change);
      if (onChanges) for (const change of more) changes.push(change);
    };
    await progress.fold.add(messages, onUnit, announce);
    announce();
  }

  #noteUnreadable({ unreadable }: Progress, { timestamp, parts, bytes }: Unit): void {
    for (const part of parts) unreadable.set(part, bytes / parts.length);
    if (this.#reported.has(timestamp)) return;
    this.#reported.add(timestamp);
    const detail = `The message ${timestamp} is not a record, or is from a newer client. It is skipped.`;
    this.#owner.report(new SynclineError('unreadable-record', detail, { timestamp }));
  }

  #saveSoon(): void {
    if (this.#isClosed) return;
    clearTimeout(this.#timer);
    this.#changedSince ??= performance.now();
    const wait = performance.now() - this.#changedSince > LONGEST_WAIT_MS ? 0 : QUIET_MS;
    this.#timer = backgroundTimer(() => {
      // A long download would have its pages written again after each reply.
      if (wait > 0 && this.#owner.isSyncing()) return this.#saveSoon();
      this.#changedSince = undefined;
      void this.#save();
    }, wait);
  }

  /** A failure costs only the next launch some time. */
  #save(): Promise<void> {
    return this.#saves
      .run(() => this.#saveIfDue())
      .catch((error) => {
        if (!hasCode(error, 'closed')) this.#owner.report(storeFailed(error));
      });
  }

  #isSaveDue(): boolean {
    const { state, count, bytes, unfolded, unsent, unsentBytes, isEmpty } = this.#log.journal.ledger;
    if (this.#isAheadOfLog || this.#hasMissed || this.#log.journal.hasDamage || isEmpty) return false;
    if (state && this.#progress.saved) return count > state.count || unfolded.size > 0;
    return count + unsent.size > FEW_MESSAGES || bytes + unsentBytes > FEW_BYTES;
  }

  async #saveIfDue(): Promise<void> {
    const { journal, inbox, keychain: cipher } = this.#log;
    const { ledger, blobs } = journal;
    this.#unsavedWrites = 0;
    if (!blobs || !this.#isSaveDue()) return;
    // Building on another tab's state saves writing all the pages again.
    const isAnothers = ledger.state && this.#progress.saved && ledger.state.blobs[0] !== this.#progress.saved.blobs[0];
    if (isAnothers) await inbox.inTurn(() => this.#reload({ isSame: true }));

    // Once the inbox is drained, the table stands for at least these.
    const mark = { count: ledger.count, unsent: new Set(ledger.unsent.keys()), voidings: ledger.voidings };
    await inbox.drained();
    const progress = this.#progress;
    const { table } = this;
    if (
      (await table.foldChanged(this.#owner.textMerging())) > MOST_CHANGED_BYTES ||
      table.changedRows > MOST_CHANGED_ROWS
    )
      await table.flush();
    if (table !== this.table || !this.#isSaveDue()) return this.#saveSoon();

    const added: string[] = [];
    let isNamed = false;
    try {
      const named = ledger.blobs();
      const kept = progress.saved?.bundles.filter(({ blob }) => named.has(blob)) ?? [];
      // In turn, since a snapshot's parts are neither waiting nor in the table while it is being read.
      const { storing } = await inbox.inTurn(async () => {
        const pending = [...this.pending().keys(), ...this.#progress.abandonments];
        return { storing: storeState({ blobs, cipher }, this.table, pending, kept, added) };
      });
      const saved = await storing;
      await journal.saveState(() => {
        const present = new Set([...ledger.blobs(), ...added]);
        isNamed = ledger.voidings === mark.voidings && saved.blobs.every((blob) => present.has(blob));
        const unfolded = [...ledger.unsent.keys()].filter((timestamp) => !mark.unsent.has(timestamp));
        return isNamed ? { blobs: saved.blobs, count: mark.count, unfolded } : undefined;
      });
      if (isNamed) progress.saved = saved;
    } finally {
      if (!isNamed) await blobs.delete(added);
    }
    table.release();
  }
}
