/**
 * A message that was refused for its time is stamped again, and the refused copy may still be stored, as when a proxy
 * repeats the request. So a notice in the log names the old timestamps, and no device counts a message that has one.
 */
import type { Message } from '../../protocol/page.ts';
import { TIMESTAMP_LENGTH } from '../../protocol/timestamp.ts';
import { parseJson, utf8 } from '../bytes.ts';
import type { Cipher } from '../keys/cipher.ts';
import { nodeOf } from './clock.ts';

const VERSION = 1;
/** A notice is known by the start of its node, since any content may be an app's. */
const NOTICE_MARK = 'withdraw';
const NODE_AT = -16;

/** The timestamps of one node, from the first to the last. */
type Range = [first: string, last: string];

export const isNotice = (timestamp: string) => timestamp.startsWith(NOTICE_MARK, timestamp.length + NODE_AT);

export const asNotice = (timestamp: string) =>
  timestamp.slice(0, NODE_AT) + NOTICE_MARK + timestamp.slice(NODE_AT + NOTICE_MARK.length);

/** `timestamps` are in order, and no message of their nodes that still counts lies between them. */
export function encodeNotice(timestamps: readonly string[]): Uint8Array {
  const ranges = new Map<string, Range>();
  for (const last of timestamps) ranges.set(nodeOf(last), [ranges.get(nodeOf(last))?.[0] ?? last, last]);
  return utf8(JSON.stringify({ v: VERSION, withdraws: [...ranges.values()] }));
}

function decodeNotice(content: Uint8Array): Range[] | undefined {
  try {
    const { v, withdraws } = parseJson<{ v: number; withdraws: Range[] }>(content);
    return v === VERSION && withdraws.every(([first, last]) => nodeOf(first) === nodeOf(last)) ? withdraws : undefined;
  } catch {
    return undefined;
  }
}

/** What the notices that a device holds have withdrawn. */
export class Withdrawals {
  /** The timestamps of the notices that have been read. */
  readonly understood = new Set<string>();
  readonly #notices: ReadonlyMap<string, Message>;
  readonly #cipher: Cipher;
  readonly #rangesByNode = new Map<string, Range[]>();

  constructor(notices: ReadonlyMap<string, Message>, cipher: Cipher) {
    this.#notices = notices;
    this.#cipher = cipher;
  }

  /** Reads the notices that have come since. One that the group's keys did not seal withdraws nothing. */
  async update(): Promise<void> {
    const unread = [...this.#notices.values()].filter(({ timestamp }) => !this.understood.has(timestamp));
    if (unread.length === 0) return;
    for (const [at, content] of (await this.#cipher.open(unread)).entries()) {
      const ranges = content && decodeNotice(content);
      if (ranges) this.understood.add((unread[at] as Message).timestamp);
      for (const range of ranges ?? []) {
        const node = nodeOf(range[0]);
        this.#rangesByNode.set(node, [...(this.#rangesByNode.get(node) ?? []), range]);
      }
    }
  }

  /** Takes the timestamp of a message, or of one of its writes, which begins with that. */
  has(given: string): boolean {
    if (this.#rangesByNode.size === 0) return false;
    const timestamp = given.slice(0, TIMESTAMP_LENGTH);
    const ranges = this.#rangesByNode.get(nodeOf(timestamp));
    return ranges?.some(([first, last]) => first <= timestamp && timestamp <= last) ?? false;
  }
}
