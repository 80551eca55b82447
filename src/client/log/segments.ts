/** A checkpoint moves the confirmed messages out of the store's entries, into segments that a launch does not read. */
import { hashTimestamp } from '../../protocol/hash.ts';
import { KiB } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/page.ts';
import { randomId } from '../bytes.ts';
import { firstWhere } from '../search-sorted.ts';
import type { Blobs } from '../store/blobs.ts';
import { Pacer } from '../waiting.ts';
import type { Change, Segment } from './change.ts';
import type { Ledger } from './ledger.ts';
import { decodeOnlyMessages, ENVELOPE_BYTES, encodeMessages } from './wire.ts';

const SEGMENT_BYTES = 700 * KiB;
/** The last segment is written again with the next messages while it is smaller than this. */
const SMALL_SEGMENT_BYTES = 128 * KiB;

export const storedBytes = ({ count, bytes }: Pick<Segment, 'count' | 'bytes'>) => bytes + count * ENVELOPE_BYTES;

/** Another tab's checkpoint has replaced the segment, or else it is damaged. */
export class SegmentMissing extends Error {
  readonly segment: Segment;

  constructor(segment: Segment) {
    super('a part of its log is missing.');
    this.segment = segment;
  }
}

export async function readSegment(blobs: Blobs | undefined, segment: Segment): Promise<Message[]> {
  const bytes = await blobs?.get(segment.blob);
  if (!bytes) throw new SegmentMissing(segment);
  return decodeOnlyMessages(bytes);
}

/** Finds those of the messages that the device holds. It reads only the segments whose span has one of them. */
export async function findHeld(ledger: Ledger, blobs: Blobs | undefined, timestamps: Iterable<string>) {
  const found = new Map<string, Message>();
  const sought: string[] = [];
  for (const timestamp of timestamps) {
    const message = ledger.atHand(timestamp);
    if (message) found.set(timestamp, message);
    else if (timestamp <= ledger.newest) sought.push(timestamp);
  }
  const wanted = new Set(sought.sort());
  for (const segment of ledger.segments) {
    const next = sought[firstWhere(sought, (timestamp) => timestamp >= segment.first)];
    if (next === undefined || next > segment.last) continue;
    for (const message of await readSegment(blobs, segment))
      if (wanted.has(message.timestamp))
        found.set(message.timestamp, { ...message, content: new Uint8Array(message.content) });
  }
  return found;
}

/** Puts a blob that is deleted again unless the entry that is being decided comes to name it. */
export type PutBlob = (bytes: Uint8Array) => Promise<string>;

/** Cuts messages into segments. A store without chunks keeps them in the checkpoint itself. */
class SegmentWriter {
  readonly segments: Segment[] = [];
  readonly rest: Message[] = [];
  readonly #put: PutBlob | undefined;
  #bytes = 0;

  constructor(put: PutBlob | undefined) {
    this.#put = put;
  }

  async add(messages: Iterable<Message>): Promise<void> {
    for (const message of messages) {
      this.rest.push(message);
      this.#bytes += message.content.length + ENVELOPE_BYTES;
      if (this.#put && this.#bytes >= SEGMENT_BYTES) await this.flush();
    }
  }

  async flush(): Promise<void> {
    if (!this.#put || this.rest.length === 0) return;
    const messages = this.rest.splice(0);
    const { timestamp: any } = messages[0] as Message;
    const segment = { count: messages.length, hash: 0, bytes: 0, first: any, last: any };
    for (const { timestamp, content } of messages) {
      segment.hash ^= hashTimestamp(timestamp);
      segment.bytes += content.length;
      if (timestamp < segment.first) segment.first = timestamp;
      if (timestamp > segment.last) segment.last = timestamp;
    }
    this.#bytes = 0;
    this.segments.push({ blob: await this.#put(encodeMessages(messages)), ...segment });
  }
}

export async function checkpointOf(ledger: Ledger, blobs: Blobs | undefined, put: PutBlob): Promise<Change> {
  const kept = [...ledger.segments];
  const writer = new SegmentWriter(blobs && put);
  const last = kept.at(-1);
  if (last && ledger.recent.size > 0 && storedBytes(last) < SMALL_SEGMENT_BYTES)
    await writer.add(await readSegment(blobs, kept.pop() as Segment));
  await writer.add(ledger.recent.values());
  await writer.flush();
  return ledger.checkpoint(kept.concat(writer.segments), writer.rest);
}

/** A checkpoint with only some of the confirmed messages. `isKept` is given each with its index. */
export async function checkpointOfSome(
  ledger: Ledger,
  blobs: Blobs | undefined,
  put: PutBlob,
  isKept: (message: Message, index: number) => boolean,
): Promise<Change> {
  const writer = new SegmentWriter(blobs && put);
  const pacer = new Pacer();
  const dropped = new Set<string>();
  let index = 0;
  const sift = (message: Message) => {
    if (isKept(message, index++)) return true;
    if (ledger.atHand(message.timestamp)) dropped.add(message.timestamp);
    return false;
  };
  for (const segment of ledger.segments) {
    await writer.add((await readSegment(blobs, segment)).filter(sift));
    await pacer.pause();
  }
  await writer.add([...ledger.recent.values()].filter(sift));
  await writer.flush();
  const checkpoint = ledger.checkpoint(writer.segments, writer.rest, ({ timestamp }) => !dropped.has(timestamp));
  return { ...checkpoint, generation: randomId(), state: undefined, isLossless: true };
}

/** A checkpoint without a damaged segment. The next sync finds that the device lacks messages, and fetches them. */
export function checkpointWithout(ledger: Ledger, { blob, first, last }: Segment): Change {
  const others = ledger.segments.filter((segment) => segment.blob !== blob);
  const isElsewhere = ({ timestamp }: Message) => timestamp < first || timestamp > last;
  return {
    ...ledger.checkpoint(others, [...ledger.recent.values()], isElsewhere),
    generation: randomId(),
    state: undefined,
  };
}
