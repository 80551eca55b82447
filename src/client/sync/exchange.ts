import { hashTimestamp } from '../../protocol/hash.ts';
import type { Message } from '../../protocol/page.ts';
import { isSame } from '../bytes.ts';
import { unsavedFacts } from '../device.ts';
import type { Change } from '../log/change.ts';
import { type Journal, requireSameOwner } from '../log/journal.ts';
import { LogRewritten, type Span } from '../log/reader.ts';
import { findHeld } from '../log/segments.ts';
import type { GroupSummary, SyncReply } from '../net/api.ts';
import { retrying, type Task } from '../net/retry.ts';
import type { Progress } from '../status.ts';
import { requestPage, requireAnEnd } from './pages.ts';

export interface ExchangeTask extends Task {
  onProgress(progress: Progress): void;
}

/** The device's messages in `span` include all the server's up to `cursor`. */
export interface Reach {
  cursor: string;
  span: Required<Span>;
}

/** How a device's messages differ from the server's. It stays the same while both gain the same messages. */
export const differenceOf = (own: GroupSummary, server: GroupSummary) =>
  own.count === server.count && own.hash === server.hash ? '' : `${own.count - server.count} ${own.hash ^ server.hash}`;

/** Makes the requests of one sync, and saves each reply with its cursor. */
export class Exchange {
  /** Of the confirmed messages, at the last reply. It is empty if they were the server's. */
  difference = 'unknown';
  readonly #task: ExchangeTask;
  // The exchange keeps its own cursor, because another tab may move the store's cursor at any time.
  #cursor: string | undefined;
  /** Whether the last request was answered, and reached the end of the log. */
  #isAtEnd = false;
  #uploaded = 0;
  #downloaded = 0;
  /** How many messages were downloaded since the exchange began or started over. */
  #sinceStart = 0;
  #seen: Set<string> | undefined;
  #span: Required<Span>;

  constructor(task: ExchangeTask) {
    this.#task = task;
    this.#cursor = task.journal.ledger.facts.cursor;
    this.#span = task.reader.whole();
  }

  /** Downloads to the end of the log. */
  async download(leftToUpload = 0): Promise<void> {
    while (!this.#isAtEnd) await retrying(this.#task, () => this.send([], leftToUpload));
  }

  /** As of the last reply. */
  get reach(): Reach {
    return { cursor: this.#cursor ?? '', span: this.#span };
  }

  /** Makes the next download ask the server once more, since the device's messages have changed. */
  compareAgain(): void {
    this.#isAtEnd = false;
  }

  /**
   * Downloads the log from its start. Returns the timestamps that it has. `countAbsent` adds those that were confirmed
   * since, and tells how many of the earlier messages, which `span` covers, are absent from them.
   */
  async startOver() {
    const { reader } = this.#task;
    const timestamps = new Set<string>();
    const span = reader.whole();
    this.#cursor = undefined;
    this.#isAtEnd = false;
    this.#sinceStart = 0;
    this.#seen = timestamps;
    try {
      await this.download();
    } finally {
      this.#seen = undefined;
    }
    async function countAbsent(): Promise<number> {
      const { to, generation } = reader.whole();
      if (generation !== span.generation) throw new LogRewritten();
      for await (const batch of reader.confirmed({ from: span.to, to, generation }))
        for (const { timestamp } of batch) timestamps.add(timestamp);
      return to - timestamps.size;
    }
    return { span, timestamps, countAbsent };
  }

  /** Uploads one page, and saves the page that comes back. */
  async send(page: Message[], leftToUpload: number): Promise<void> {
    const task = this.#task;
    const { journal, reader, inbox, http, keychain } = task;
    const { ledger } = journal;
    const before = reader.whole();
    this.#isAtEnd = false;
    const { messages: sent, headers } = await keychain.forUpload(page);
    const reply = await requestPage(task, { sent, cursor: this.#cursor, headers });
    const received = reply.messages;
    await journal.commit(async ({ facts }) => {
      // Another tab may have given the store its account while the request was under way.
      requireSameOwner(facts, { ...facts, account: http.account });
      const change = await changeOf(journal, sent.concat(received), reply.cursor);
      const learnt = unsavedFacts(task);
      return change || learnt ? { ...change, ...learnt } : undefined;
    });
    // Messages that were removed since the request began may have been below the cursor, so such a span stays void.
    this.#span = { ...reader.whole(), generation: before.generation };
    this.#cursor = reply.cursor;
    if (this.#seen) for (const { timestamp } of received) this.#seen.add(timestamp);
    this.#uploaded += sent.length;
    this.#downloaded += received.length;
    this.#sinceStart += received.length;
    requireAnEnd(reply, this.#sinceStart);
    this.#isAtEnd = !reply.hasMore;
    if (this.#isAtEnd) this.difference = await compare(task, before, [sent, received], reply);

    const leftToDownload = reply.hasMore ? Math.max(1, reply.count - (this.#seen?.size ?? ledger.count)) : 0;
    const uploaded = this.#uploaded;
    const downloaded = this.#downloaded;
    const done = uploaded + downloaded;
    task.onProgress({ uploaded, downloaded, done, total: done + leftToUpload + leftToDownload });
    // Or the pages of a long log would pile up in memory, waiting to be decrypted.
    if (reply.hasMore) await inbox.drained();
  }
}

const isResealed = (own: Uint8Array, stored: Uint8Array) => own.length === stored.length && !isSame(own, stored);

/** What the store must gain, now that the server is known to have these messages. */
export async function changeOf(
  { ledger, blobs }: Journal,
  onServer: Message[],
  cursor: string,
): Promise<Change | undefined> {
  const timestamps = onServer.map(({ timestamp }) => timestamp);
  const held = await findHeld(ledger, blobs, timestamps);
  // This brings back a message that was discarded while it was on its way, and replaces one that was sealed again.
  const isNews = ({ timestamp, content }: Message) => {
    const unsent = ledger.unsent.get(timestamp)?.content ?? content;
    return !held.has(timestamp) || (unsent !== content && isResealed(unsent, content));
  };
  const messages = onServer.filter(isNews);
  // If the server returns a message that is unsent here, an earlier request stored it and its reply was lost.
  const nowSent = ledger.unsent.size === 0 ? [] : timestamps.filter((timestamp) => ledger.unsent.has(timestamp));
  const hasChanged = messages.length > 0 || nowSent.length > 0 || cursor !== ledger.facts.cursor;
  return hasChanged ? { messages, sent: nowSent, cursor } : undefined;
}

async function compare({ journal, reader }: Task, before: Required<Span>, exchanged: Message[][], reply: SyncReply) {
  let { count, hash } = journal.ledger;
  if (differenceOf(journal.ledger, reply) && journal.ledger.generation === before.generation) {
    // Leave out messages that another tab saved during the request, because the reply may not count them yet.
    const newer = new Set<string>();
    for await (const batch of reader.confirmed({ from: before.to }))
      for (const { timestamp } of batch) newer.add(timestamp);
    for (const { timestamp } of exchanged.flat()) newer.delete(timestamp);
    for (const timestamp of newer) hash ^= hashTimestamp(timestamp);
    count -= newer.size;
  }
  return differenceOf({ count, hash }, reply);
}
