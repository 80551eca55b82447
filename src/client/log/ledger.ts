import { hashTimestamp } from '../../protocol/hash.ts';
import type { Message } from '../../protocol/page.ts';
import type { AttachmentState, Change, Facts, SavedState, Segment } from './change.ts';
import { isNotice } from './withdrawals.ts';

/** A launch checks its key with the last written message, which is kept at hand unless it is larger than this. */
const MAX_COPY_BYTES = 16 * 1024;

/** What a change has done to the messages that a device holds. */
export interface Effect {
  added: Message[];
  withdrawn: string[];
  /** Confirmed messages were removed: some that added nothing, some that were damaged, or all of an emptied store's. */
  removed?: 'superseded' | 'damaged' | 'emptied' | undefined;
  /**
   * A checkpoint has replaced entries that this tab never read. The confirmed messages from `from` on may be new, unless
   * they are `known`. Of `wereUnsent`, those that are not among them were withdrawn.
   */
  missed?: { from: number; known: ReadonlySet<string>; wereUnsent: string[] } | undefined;
}

export const byTimestamp = (a: { timestamp: string }, b: { timestamp: string }) =>
  a.timestamp < b.timestamp ? -1 : a.timestamp > b.timestamp ? 1 : 0;

/** Returns the greatest of the timestamps, or '' if there is none. */
export function newestOf(timestamps: Iterable<string>): string {
  let newest = '';
  for (const timestamp of timestamps) if (timestamp > newest) newest = timestamp;
  return newest;
}

/**
 * What a replica keeps in memory of its store: the unsent messages, those confirmed since the last checkpoint, and where
 * the others are. Every tab applies the same entries, so the confirmed messages have one order, and an index in it.
 */
export class Ledger {
  readonly facts: Facts = {};
  readonly attachments = new Map<string, AttachmentState>();
  readonly unsent = new Map<string, Message>();
  /** Of their contents. */
  unsentBytes = 0;
  segments: readonly Segment[] = [];
  /** The confirmed messages that follow those of the segments. */
  readonly recent = new Map<string, Message>();
  generation = '';
  /** The confirmed messages' number, content bytes, root hash and greatest timestamp. */
  count = 0;
  bytes = 0;
  hash = 0;
  newest = '';
  /** New timestamps must be above this. */
  latest: string | undefined;
  /** The messages that withdraw others, sent or not. */
  readonly notices = new Map<string, Message>();
  state: Omit<SavedState, 'unfolded'> | undefined;
  /** The unsent messages that `state` does not stand for. */
  readonly unfolded = new Set<string>();
  /** Rises whenever a message may have stopped counting, which voids whatever was derived from it. */
  voidings = 0;
  readonly #copies = new Map<string, Message>();

  /** `hasMissed` says that a checkpoint comes in place of entries that were not applied. */
  apply(change: Change, hasMissed = false): Effect {
    const { messages = [], unsent = 0, sent = [], withdrawn: named = [], latest, isMerge, state, ...rest } = change;
    const { attachments = {}, hasAllAttachments, isCheckpoint, segments, copies = 0, ...more } = rest;
    const { generation, isLossless, epoch, ...facts } = more;
    const effect = isCheckpoint ? this.#restart(change, hasMissed) : undefined;
    const withdrawn = named.filter((timestamp) => this.#removeUnsent(timestamp));
    const added = messages
      .slice(copies)
      .filter((message, at) => this.#add(message, copies + at >= messages.length - unsent));
    for (const timestamp of sent) this.#markSent(timestamp);

    if (hasAllAttachments) this.attachments.clear();
    for (const [id, now] of Object.entries(attachments))
      now ? this.attachments.set(id, now) : this.attachments.delete(id);
    Object.assign(this.facts, Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined)));
    if (latest) this.latest = newestOf([latest, this.newest, ...this.unsent.keys()]);
    const hasVoided = (withdrawn.length > 0 && !isMerge) || added.some(({ timestamp }) => isNotice(timestamp));
    if (hasVoided && !isCheckpoint) this.voidState();
    if (state) this.#takeState(state);
    return effect ?? { added, withdrawn: isMerge ? [] : withdrawn };
  }

  get isEmpty(): boolean {
    return this.count + this.unsent.size === 0;
  }

  /** Finds a message without reading the store, if it can. */
  atHand(timestamp: string): Message | undefined {
    return this.unsent.get(timestamp) ?? this.recent.get(timestamp) ?? this.#copies.get(timestamp);
  }

  /** Returns the unsent messages in timestamp order. */
  unsentMessages(): Message[] {
    return [...this.unsent.values()].sort(byTimestamp);
  }

  blobs(): Set<string> {
    return new Set([...this.segments.map(({ blob }) => blob), ...(this.state?.blobs ?? [])]);
  }

  voidState(): void {
    this.state = undefined;
    this.voidings++;
  }

  /** Returns a checkpoint whose confirmed messages are those of `segments`, and then `rest`. */
  checkpoint(segments: readonly Segment[], rest: Message[], isKept = (_: Message) => true): Change {
    const written = this.atHand(this.facts.lastWritten ?? '');
    const needed = new Set([
      ...this.notices.values(),
      ...(written && written.content.length <= MAX_COPY_BYTES ? [written] : []),
    ]);
    for (const message of rest) needed.delete(message);
    const copies = [...needed].filter((message) => !this.unsent.has(message.timestamp) && isKept(message));
    const unsent = this.unsentMessages();
    const { state, generation, latest } = this;
    return {
      ...this.facts,
      isCheckpoint: true,
      ...{ segments, generation, latest, attachments: Object.fromEntries(this.attachments) },
      ...{ messages: copies.concat(rest, unsent), copies: copies.length, unsent: unsent.length },
      state: state && { ...state, unfolded: [...this.unfolded] },
    };
  }

  /** Drops everything, as after a wipe. */
  clear(): Effect {
    const withdrawn = [...this.recent.keys(), ...this.unsent.keys()];
    this.#restart({}, true);
    return { added: [], withdrawn, removed: 'damaged' };
  }

  #restart({ segments = [], generation = '', messages = [], ...change }: Change, hasMissed: boolean): Effect {
    const isSameOrder = generation === this.generation;
    const effect: Effect = { added: [], withdrawn: [] };
    if (!isSameOrder) effect.removed = change.isLossless && !hasMissed ? 'superseded' : 'damaged';
    if (hasMissed) {
      const unsent = messages.slice(messages.length - (change.unsent ?? 0));
      const known = new Set([...this.recent.keys(), ...this.unsent.keys()]);
      const stillUnsent = new Set(unsent.map(({ timestamp }) => timestamp));
      const wereUnsent = [...this.unsent.keys()].filter((timestamp) => !stillUnsent.has(timestamp));
      effect.added = unsent.filter(({ timestamp }) => !known.has(timestamp));
      effect.missed = { from: isSameOrder ? this.count : 0, known, wereUnsent };
    }
    if (hasMissed || !isSameOrder) this.voidings++;

    for (const held of [this.unsent, this.recent, this.notices, this.#copies, this.unfolded, this.attachments])
      held.clear();
    this.segments = segments;
    this.generation = generation;
    this.state = undefined;
    this.unsentBytes = 0;
    this.count = segments.reduce((sum, { count }) => sum + count, 0);
    this.bytes = segments.reduce((sum, { bytes }) => sum + bytes, 0);
    this.hash = segments.reduce((root, { hash }) => root ^ hash, 0);
    this.newest = newestOf(segments.map(({ last }) => last));
    for (const message of messages.slice(0, change.copies ?? 0)) {
      this.#copies.set(message.timestamp, message);
      if (isNotice(message.timestamp)) this.notices.set(message.timestamp, message);
    }
    return effect;
  }

  #takeState({ unfolded, ...state }: SavedState): void {
    this.state = state;
    this.unfolded.clear();
    for (const timestamp of unfolded) this.unfolded.add(timestamp);
  }

  /** Returns whether it is new. The entry's writer has made sure that no segment has it. */
  #add(message: Message, isUnsent: boolean): boolean {
    const { timestamp } = message;
    if (this.atHand(timestamp)) {
      if (!isUnsent) this.#markSent(timestamp, message);
      return false;
    }
    if (isNotice(timestamp)) this.notices.set(timestamp, message);
    if (this.latest === undefined || timestamp > this.latest) this.latest = timestamp;
    if (isUnsent) {
      this.unsent.set(timestamp, message);
      this.unsentBytes += message.content.length;
      this.unfolded.add(timestamp);
    } else {
      this.#confirm(message);
    }
    return true;
  }

  /** `message` is the server's copy, which may have a later key. */
  #markSent(timestamp: string, message = this.unsent.get(timestamp)): void {
    if (!message || !this.#removeUnsent(timestamp)) return;
    if (isNotice(timestamp)) this.notices.set(timestamp, message);
    this.#confirm(message);
  }

  #confirm(message: Message): void {
    const { timestamp } = message;
    this.recent.set(timestamp, message);
    this.count++;
    this.bytes += message.content.length;
    this.hash ^= hashTimestamp(timestamp);
    if (timestamp > this.newest) this.newest = timestamp;
    if (message.isEncrypted) this.facts.hasCiphertext = true;
  }

  #removeUnsent(timestamp: string): boolean {
    const message = this.unsent.get(timestamp);
    if (!message) return false;
    this.unsentBytes -= message.content.length;
    for (const held of [this.unsent, this.unfolded, this.notices]) held.delete(timestamp);
    return true;
  }
}
