import type { Message } from '../../protocol/page.ts';
import { hasCode, type Report, SynclineError, withCode } from '../errors.ts';
import { CIPHER_BATCH, type Cipher, type PlainMessage } from '../keys/cipher.ts';
import { Listeners } from '../listeners.ts';
import { Queue } from '../waiting.ts';
import type { Journal } from './journal.ts';
import { byTimestamp, type Effect, newestOf } from './ledger.ts';
import { despiteRewrites, type LogReader, LogRewritten, type Span } from './reader.ts';
import { isNotice, type Withdrawals } from './withdrawals.ts';

export interface Delivery extends Pick<Effect, 'withdrawn' | 'removed'> {
  messages: PlainMessage[];
}

interface Parts {
  journal: Journal;
  reader: LogReader;
  cipher: Cipher & { isPlain: boolean };
  withdrawals: Withdrawals;
  report: Report;
  /** Whether the app wants to hear of messages that cannot be read, even if nobody wants the others. */
  checksAll: boolean;
}

/** Hands messages to the app, decrypted. One that cannot be read is left out, and reported once. */
export class Inbox {
  readonly subscribers: Listeners<[PlainMessage[], string[]]>;
  /** These are waited for. An app's own listeners are not, since they may wait for a sync. */
  readonly followers = new Set<(delivery: Delivery) => Promise<void>>();
  /** The messages that could not be decrypted, with their sizes. */
  readonly skipped = new Map<string, number>();
  /** How many deliveries have failed. What was derived from the others lacks something. */
  failures = 0;
  readonly #parts: Parts;
  readonly #deliveries = new Queue();
  #backlog = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.subscribers = new Listeners(parts.report);
  }

  deliver(effect: Effect): void {
    const { added, withdrawn, removed, missed } = effect;
    if (added.length + withdrawn.length === 0 && !removed && !missed) return;
    // Decrypting is slow, so skip it unless someone wants the messages or `onError` may need to be called.
    const isWanted = this.subscribers.size + this.followers.size > 0;
    if (!isWanted && !(this.#parts.checksAll && (missed || added.some(this.#mayBeUnreadable)))) return;
    const span = {
      from: missed?.from ?? 0,
      to: this.#parts.journal.ledger.count,
      generation: this.#parts.journal.ledger.generation,
    };
    this.#backlog++;
    this.#inBackground(async () => {
      this.#backlog--;
      const gone = missed ? await this.#catchUp(missed, span) : [];
      await this.#handOver(added, [...withdrawn, ...gone], removed);
    });
  }

  /** Whether the ledger has changes whose delivery has not begun. */
  get hasBacklog(): boolean {
    return this.#backlog > 0;
  }

  /** Tries the messages that were left out again, now that the device has more keys. */
  retrySkipped(): void {
    if (this.skipped.size === 0) return;
    this.#inBackground(async () =>
      this.#handOver([...(await this.#parts.reader.find([...this.skipped.keys()])).values()], []),
    );
  }

  /** Runs `task` between two deliveries. */
  inTurn<T>(task: () => Promise<T>): Promise<T> {
    return this.#deliveries.run(task);
  }

  /** Resolves once the subscribers have heard of every change so far, and the records show it. */
  drained(): Promise<void> {
    return this.#deliveries.drained();
  }

  async *all(): AsyncGenerator<PlainMessage, void> {
    const { journal, reader } = this.#parts;
    await journal.refresh();
    for (let last = ''; ; ) {
      try {
        for await (const batch of reader.sorted([...journal.ledger.unsent.values()])) {
          for await (const opened of this.open(batch.filter(({ timestamp }) => timestamp > last))) yield* opened;
          last = newestOf([last, batch.at(-1)?.timestamp ?? '']);
        }
        return;
      } catch (error) {
        if (!(error instanceof LogRewritten)) throw error;
      }
    }
  }

  /** Yields those of the messages that count and can be read, decrypted, in batches. */
  async *open(all: readonly Message[]): AsyncGenerator<PlainMessage[]> {
    const { cipher, withdrawals } = this.#parts;
    await withdrawals.update();
    const counting = all.filter(
      ({ timestamp }) => !withdrawals.has(timestamp) && !withdrawals.understood.has(timestamp),
    );
    for (let start = 0; start < counting.length; start += CIPHER_BATCH) {
      const batch = counting.slice(start, start + CIPHER_BATCH);
      const contents = await cipher.open(batch);
      const readable: PlainMessage[] = [];
      for (const [at, message] of batch.entries()) {
        const content = contents[at];
        if (content) {
          this.skipped.delete(message.timestamp);
          readable.push({ timestamp: message.timestamp, content });
        } else {
          this.#skip(message);
        }
      }
      yield readable;
    }
  }

  #inBackground(task: () => Promise<void>): void {
    void this.inTurn(() =>
      task().catch((error) => {
        this.failures++;
        if (!hasCode(error, 'closed'))
          this.#parts.report(withCode('undecryptable', 'Messages could not be read', error));
      }),
    );
  }

  async #handOver(added: readonly Message[], gone: string[], removed?: Effect['removed']): Promise<void> {
    const messages: PlainMessage[] = [];
    for await (const opened of this.open(added)) for (const message of opened) messages.push(message);
    messages.sort(byTimestamp);
    const withdrawn = gone.concat(await this.#withdrawnBy(added));
    if (messages.length + withdrawn.length > 0) this.subscribers.call(messages, withdrawn);
    for (const follow of this.followers) await follow({ messages, withdrawn, removed });
  }

  /** Hands over what this tab has missed, and returns the unsent messages that were withdrawn meanwhile. */
  async #catchUp({ known, wereUnsent }: NonNullable<Effect['missed']>, span: Span): Promise<string[]> {
    const gone = new Set(wereUnsent);
    const spans = [span];
    await despiteRewrites(async () => {
      for await (const batch of this.#parts.reader.confirmed(spans.pop())) {
        for (const { timestamp } of batch) gone.delete(timestamp);
        await this.#handOver(
          batch.filter(({ timestamp }) => !known.has(timestamp)),
          [],
        );
      }
    });
    return [...gone];
  }

  /** The outbox checks the unsent ones. */
  readonly #mayBeUnreadable = ({ timestamp, isEncrypted }: Message): boolean =>
    (isEncrypted || !this.#parts.cipher.isPlain) && !this.#parts.journal.ledger.unsent.has(timestamp);

  /** Returns the earlier messages that no longer count, if there is a notice among `added`. */
  async #withdrawnBy(added: readonly Message[]): Promise<string[]> {
    if (!added.some(({ timestamp }) => isNotice(timestamp))) return [];
    const { journal, reader, withdrawals } = this.#parts;
    const unheard = new Set(added.map(({ timestamp }) => timestamp));
    const isWithdrawn = (timestamp: string) => withdrawals.has(timestamp) && !unheard.has(timestamp);
    const found = new Set([...journal.ledger.unsent.keys()].filter(isWithdrawn));
    await despiteRewrites(async () => {
      for await (const batch of reader.confirmed())
        for (const { timestamp } of batch) if (isWithdrawn(timestamp)) found.add(timestamp);
    });
    return [...found];
  }

  #skip({ timestamp, isEncrypted, content }: Message): void {
    if (this.skipped.has(timestamp)) return;
    this.skipped.set(timestamp, content.length);
    const cause = isEncrypted ? 'needs another key, or was altered' : 'is not encrypted, so anyone may have written it';
    const detail = `The message ${timestamp} ${cause}. It is skipped.`;
    this.#parts.report(new SynclineError('undecryptable', detail, { timestamp }));
  }
}
