import { KiB } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/page.ts';
import { randomId } from '../bytes.ts';
import { closedError, type Report, SynclineError, wrongAccount } from '../errors.ts';
import { Blobs } from '../store/blobs.ts';
import { MAX_WRITE_ATTEMPTS, storeFailed, turnedDown } from '../store/failures.ts';
import type { Store } from '../store/store.ts';
import { Queue } from '../waiting.ts';
import { type Change, decodeChange, encodeChange, type Facts, type SavedState, type Segment } from './change.ts';
import { type Effect, Ledger } from './ledger.ts';
import { checkpointOf, checkpointWithout, findHeld, type PutBlob, SegmentMissing, storedBytes } from './segments.ts';

/** A launch reads all the entries since the last checkpoint, so the next one is due once they weigh this much. */
const CHECKPOINT_WEIGHT = 512 * KiB;
/** Reading an entry takes about as long as reading this many more bytes. */
const ENTRY_WEIGHT = 4 * KiB;
const MAX_REREAD_BYTES = 16 * KiB;

type Decide = (ledger: Ledger, putBlob: PutBlob) => Change | undefined | Promise<Change | undefined>;

export interface Observer {
  report: Report;
  onEffect(effect: Effect): void;
  /** Another tab or process has wiped the store. The journal takes no more changes. */
  onWiped(): void;
}

/** Saves changes to the store and applies them to the ledger, which sees a change only once it is durable. */
export class Journal {
  readonly ledger = new Ledger();
  /** Undefined if the store has no chunks. All then stays in its entries, and in memory. */
  readonly blobs: Blobs | undefined;
  readonly #store: Store;
  readonly #observer: Observer;
  readonly #queue = new Queue();
  #end = 0;
  #epoch: string | undefined;
  #isLastEntrySmall = false;
  /** Of the last checkpoint, and of the entries since. */
  #weight = { checkpoint: 0, since: 0 };
  #hasDamage = false;
  #isClosed = false;
  #isWiped = false;

  constructor(store: Store, observer: Observer) {
    this.#store = store;
    this.#observer = observer;
    this.blobs = store.chunks && new Blobs(store.chunks);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** An entry is damaged. While it is kept, no checkpoint or state is saved. */
  get hasDamage(): boolean {
    return this.#hasDamage;
  }

  /** Applies the entries that other tabs or processes have written. */
  refresh(): Promise<void> {
    return this.#enqueue(() => this.#catchUp());
  }

  /** Saves the change that `decide` returns. If another writer gets in first, `decide` is called again. */
  commit(decide: Decide): Promise<void> {
    return this.#enqueue(async () => {
      const { count, unsent } = this.ledger;
      const wereUnsent = unsent.size;
      await this.#write(decide);
      // After a page of an upload that has brought nothing back, a checkpoint would only write again what is about to go.
      const sent = wereUnsent - unsent.size;
      if (unsent.size > 0 && sent > 0 && this.ledger.count === count + sent) return;
      // The change is already durable, so a failed checkpoint is reported and does not fail the commit.
      await this.#checkpointIfDue().catch((error) => this.#observer.report(storeFailed(error)));
    });
  }

  /** Like `commit`, and also works while the journal is closing. */
  saveState(decide: (ledger: Ledger) => SavedState | undefined): Promise<void> {
    const toChange = (state: SavedState | undefined) => state && { state };
    return this.#queue.run(() => this.#write((ledger) => (this.#hasDamage ? undefined : toChange(decide(ledger)))));
  }

  /** For a reader that could not read a segment. Afterwards the ledger does not name it. */
  mend(segment: Segment): Promise<void> {
    return this.#enqueue(() => this.#mend(segment));
  }

  /** Waits for the queued writes, runs `lastWork`, and then closes the store. */
  async close(lastWork?: () => Promise<void>): Promise<void> {
    this.#isClosed = true;
    await this.#queue.drained();
    await lastWork?.();
    await this.#store.close?.();
  }

  async #enqueue(task: () => Promise<void>): Promise<void> {
    if (this.#isClosed) throw closedError();
    try {
      await this.#queue.run(task);
    } catch (error) {
      throw storeFailed(error);
    }
  }

  async #write(decide: Decide): Promise<void> {
    for (let attempt = 0; attempt < MAX_WRITE_ATTEMPTS; attempt++) {
      await this.#catchUp(this.#isLastEntrySmall);
      try {
        if (await this.#tryWrite(decide)) return;
      } catch (error) {
        if (!(error instanceof SegmentMissing)) throw error;
        await this.#mend(error.segment);
      }
    }
    throw turnedDown();
  }

  async #tryWrite(decide: Decide): Promise<boolean> {
    const added: string[] = [];
    const putBlob = async (bytes: Uint8Array) =>
      added[added.push(await (this.blobs as Blobs).put(bytes)) - 1] as string;
    let change: Change | undefined;
    try {
      change = await decide(this.ledger, putBlob);
    } catch (error) {
      await this.blobs?.delete(added);
      throw error;
    }
    if (!change) return true;
    const stamped = { ...change, epoch: this.#epoch ?? randomId() };
    const entry = encodeChange(stamped);
    // A write that fails may have been stored all the same, so its blobs then stay.
    if (!(await this.#store.write(this.#end, entry, change.isCheckpoint === true))) {
      // A store that has tried twice may have found its own first try in the way.
      if (added.length > 0) await this.#catchUp();
      await this.blobs?.delete(added.filter((blob) => !this.ledger.blobs().has(blob)));
      return false;
    }
    const { ledger } = this;
    const { segments, state } = ledger;
    this.#end++;
    this.#isLastEntrySmall = entry.length <= MAX_REREAD_BYTES;
    // A message points into the buffer that it came in, and a checkpoint must let go of the earlier ones.
    this.#apply((change.isCheckpoint && decodeChange(entry)) || stamped, entry.length);
    if (segments === ledger.segments && state === ledger.state) return true;
    const named = ledger.blobs();
    await this.blobs?.delete(
      [...segments.map(({ blob }) => blob), ...(state?.blobs ?? [])].filter((blob) => !named.has(blob)),
    );
    return true;
  }

  #mend(segment: Segment): Promise<void> {
    return this.#write((ledger) => {
      if (!ledger.blobs().has(segment.blob)) return undefined;
      this.#reportDamage('A part of the log');
      return checkpointWithout(ledger, segment);
    });
  }

  /** Only the last known entry can show that the store was emptied and begun again, up to the very same length. */
  async #catchUp(rereadsLast = false): Promise<void> {
    const { entries, end } = await this.#read(this.#end - Number(rereadsLast));
    const isForeign = ({ change }: Entry) =>
      change?.epoch !== undefined && change.epoch !== (this.#epoch ?? change.epoch);
    if (end < this.#end || entries.some(isForeign)) return this.#refill();
    const unread = end - this.#end;
    const news = entries.slice(Math.max(0, entries.length - unread));
    this.#end = end;
    for (const [index, { change, bytes }] of news.entries())
      if (change) this.#apply(change, bytes, index === 0 && news.length < unread);
  }

  /**
   * The store was emptied while in use, and another tab may have begun it again. This tab adds what it has in memory. The
   * messages of its segments are gone, and the next sync fetches them.
   */
  async #refill(): Promise<void> {
    const { ledger, blobs } = this;
    for (let attempt = 0; attempt < MAX_WRITE_ATTEMPTS; attempt++) {
      const { entries, end } = await this.#read(0);
      const stored = new Ledger();
      for (const { change } of entries) if (change) stored.apply(change);
      requireSameOwner(stored.facts, ledger.facts);
      const held = await findHeld(stored, blobs, [...ledger.recent.keys(), ...ledger.unsent.keys()]);
      const isNew = ({ timestamp }: Message) => !held.has(timestamp);
      const confirmed = [...ledger.recent.values()].filter((one) => isNew(one) || stored.unsent.has(one.timestamp));
      const unsent = ledger.unsentMessages().filter(isNew);
      const epoch = entries.find(({ change }) => change?.epoch)?.change?.epoch ?? randomId();
      // An earlier wipe's id would look like a new wipe to a tab that began the store again.
      const facts = {
        ...ledger.facts,
        wipe: undefined,
        ...(ledger.segments.length > 0 && { cursor: undefined }),
        ...stored.facts,
      };
      const attachments = Object.fromEntries([...ledger.attachments, ...stored.attachments]);
      const change = { ...facts, attachments, messages: confirmed.concat(unsent), unsent: unsent.length, epoch };
      if (!(await this.#store.write(end, encodeChange(change), false))) continue;

      [this.#end, this.#epoch, this.#isLastEntrySmall] = [end + 1, epoch, false];
      stored.apply(change);
      const hasLost = ledger.segments.length > 0;
      Object.assign(ledger.facts, { cursor: undefined, wipe: undefined });
      ledger.generation = randomId();
      const effect = ledger.apply(stored.checkpoint(stored.segments, [...stored.recent.values()]), true);
      this.#observer.onEffect({ ...effect, removed: hasLost ? 'emptied' : undefined });
      return;
    }
    throw turnedDown();
  }

  async #read(from: number): Promise<{ entries: Entry[]; end: number }> {
    if (this.#isWiped) throw closedError();
    const read = await this.#store.read(from);
    const entries = read.entries.map((entry) => ({ change: decodeChange(entry), bytes: entry.length }));
    for (const [index, { change }] of entries.entries()) {
      if (change) continue;
      this.#hasDamage = true;
      this.#reportDamage(`Entry ${read.end - entries.length + index}`);
    }
    const last = entries.at(-1);
    if (last) this.#isLastEntrySmall = last.bytes <= MAX_REREAD_BYTES && last.change !== undefined;
    if (
      this.#end > 0 &&
      entries.some(({ change }) => change?.wipe !== undefined && change.wipe !== this.ledger.facts.wipe)
    ) {
      this.#isClosed = this.#isWiped = true;
      this.#observer.onWiped();
      throw closedError();
    }
    return { entries, end: read.end };
  }

  #apply(change: Change, bytes: number, hasMissed = false): void {
    this.#epoch ??= change.epoch;
    // A checkpoint of version 1 holds the whole log, and the next one moves that into segments.
    if (change.isCheckpoint && change.segments) this.#weight = { checkpoint: bytes, since: 0 };
    else this.#weight.since += bytes + ENTRY_WEIGHT;
    const effect = this.ledger.apply(change, hasMissed);
    // A skipped entry has moved the later messages, so saved state would no longer say which it stands for.
    if (this.#hasDamage) this.ledger.voidState();
    this.#observer.onEffect(effect);
  }

  #reportDamage(what: string): void {
    const detail = `${what} of the store is damaged and was skipped. A sync brings back what the server has.`;
    this.#observer.report(new SynclineError('store-damaged', detail));
  }

  async #checkpointIfDue(): Promise<void> {
    const { ledger, blobs } = this;
    // A checkpoint writes again all that stays in the entries, so it waits longer while that is much.
    const isDue = () => {
      const { checkpoint, since } = this.#weight;
      const unsent = storedBytes({ count: ledger.unsent.size, bytes: ledger.unsentBytes });
      if (unsent > (checkpoint + since) / 2) return false;
      const leavesLittle =
        blobs !== undefined && ledger.unsent.size === 0 && ledger.bytes - movedBytes(ledger) > checkpoint / 2;
      return leavesLittle ? checkpoint + since >= CHECKPOINT_WEIGHT : since >= Math.max(CHECKPOINT_WEIGHT, checkpoint);
    };
    // It would also delete a damaged entry, which might still be recovered by hand.
    if (this.#hasDamage || !isDue()) return;
    try {
      await this.#write((_, putBlob) =>
        this.#hasDamage || !isDue() ? undefined : checkpointOf(ledger, blobs, putBlob),
      );
    } finally {
      this.#weight.since = 0;
    }
    await blobs?.deleteAbandoned(ledger.blobs());
  }
}

const movedBytes = ({ segments }: Ledger) => segments.reduce((sum, { bytes }) => sum + bytes, 0);

interface Entry {
  /** Undefined if it is damaged. */
  change: Change | undefined;
  bytes: number;
}

/** Refuses the store of another group or account, or its messages would be uploaded to this one. */
export function requireSameOwner(stored: Facts, own: Facts): void {
  if (stored.group !== undefined && stored.group !== own.group) {
    const detail = `The store belongs to the group "${stored.group}", not "${own.group}". Give each group a store of its own.`;
    throw new SynclineError('wrong-group', detail);
  }
  if (stored.account && own.account && stored.account !== own.account) throw wrongAccount();
}
