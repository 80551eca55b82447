import { joinBytes } from '../../protocol/bytes.ts';
import type { Message } from '../../protocol/page.ts';
import { CIPHER_BATCH, type Cipher, type PlainMessage } from '../keys/cipher.ts';
import { decodeWrite, entryOf, type Write } from './format.ts';
import { bodyOf, decodeLists, type Header, headerOf, isReadable } from './parts.ts';

/** What counts together: one message, or all the parts of a batch or a snapshot. */
export interface Unit {
  /** That of the last part. */
  timestamp: string;
  /** The timestamps of its messages. */
  parts: string[];
  bytes: number;
  /** Undefined for a snapshot, and for messages that are not records or are from a newer client. */
  writes?: Write[] | undefined;
  /** A snapshot is read only as it is applied. `body` is undefined if it is from a newer client. */
  snapshot?: { version: number; body: Uint8Array | undefined } | undefined;
}

/** Names the text that a unit edits, if it is a text edit. */
export function textKeyOf({ writes: [write] = [] }: Unit): string | undefined {
  return write?.text && JSON.stringify([write.collection, write.id, write.text.field, write.since]);
}

/** Turns messages into units. A part waits here until the others have come. */
export class Decoder {
  /** The parts that wait, by their batch's id and their place in it. */
  readonly waiting = new Map<string, Map<number, PlainMessage>>();
  /** The batches that their writers have given up. */
  readonly abandoned = new Set<string>();

  take(message: PlainMessage): Unit | undefined {
    const { timestamp, content } = message;
    const header = headerOf(content);
    if (!header || !isReadable(header)) {
      const write = decodeWrite(content);
      const snapshot = header?.snapshot ? { version: header.v, body: undefined } : undefined;
      return { timestamp, parts: [timestamp], bytes: content.length, writes: write && [write], snapshot };
    }
    const whole = this.#collect(header, message);
    if (!whole) return undefined;
    const body = whole.length === 1 ? bodyOf(content) : joinBytes(whole.map((part) => bodyOf(part.content)));
    const parts = whole.map((part) => part.timestamp);
    const unit = { timestamp: parts.at(-1) as string, parts, bytes: body.length };
    if (header.abandons) this.abandoned.add(header.abandons);
    if (header.snapshot === true) return { ...unit, snapshot: { version: header.v, body } };
    return { ...unit, writes: decodeLists(body, header.v, unit.timestamp) };
  }

  /** Yields the units of those messages that `cipher` opens. */
  async *open(cipher: Cipher, messages: readonly Message[]): AsyncGenerator<Unit> {
    for await (const opened of openInBatches(cipher, messages))
      yield* opened.flatMap((message) => this.take(message) ?? []);
  }

  #collect({ batch, part = 0, parts = 1 }: Header, message: PlainMessage): PlainMessage[] | undefined {
    if (batch === undefined) return [message];
    const found = entryOf(this.waiting, batch, () => new Map<number, PlainMessage>()).set(part, message);
    if (found.size < parts) return undefined;
    this.waiting.delete(batch);
    return [...found].sort(([a], [b]) => a - b).map(([, one]) => one);
  }
}

export async function* openInBatches(cipher: Cipher, messages: readonly Message[]): AsyncGenerator<PlainMessage[]> {
  for (let start = 0; start < messages.length; start += CIPHER_BATCH) {
    const batch = messages.slice(start, start + CIPHER_BATCH);
    const contents = await cipher.open(batch);
    yield batch.flatMap(({ timestamp }, at) => (contents[at] ? { timestamp, content: contents[at] } : []));
  }
}

/** Returns the headers of those messages that have one, by timestamp. */
export async function headersOf(cipher: Cipher, messages: readonly Message[]): Promise<Map<string, Header>> {
  const headers = new Map<string, Header>();
  for await (const opened of openInBatches(cipher, messages)) {
    for (const { timestamp, content } of opened) {
      const header = headerOf(content);
      if (header) headers.set(timestamp, header);
    }
  }
  return headers;
}

/** Maps each message that is one of several parts to all the parts of its batch that are among `messages`. */
export async function findBatches(cipher: Cipher, messages: readonly Message[]): Promise<Map<Message, Message[]>> {
  const headers = await headersOf(cipher, messages);
  const byId = new Map<string, Message[]>();
  const byMessage = new Map<Message, Message[]>();
  for (const message of messages) {
    const id = headers.get(message.timestamp)?.batch;
    if (id === undefined) continue;
    const parts = entryOf(byId, id, () => []);
    parts.push(message);
    byMessage.set(message, parts);
  }
  return byMessage;
}
