/**
 * A message of records is a line of JSON, and then a part of some bytes that count all together or not at all. In version 2
 * those are a list of writes, which is gzipped in a snapshot. In version 3 they are several lists, or a snapshot's pages.
 */
import { joinBytes } from '../../protocol/bytes.ts';
import { describeBytes, KiB, MiB } from '../../protocol/limits.ts';
import { parseJson, randomId, utf8 } from '../bytes.ts';
import { SynclineError } from '../errors.ts';
import { validationError, type Write } from './format.ts';
import type { Page } from './page.ts';
import { isValidEdit } from './text.ts';

export const ONE_LIST = 2;
export const LATEST = 3;
const MAX_HEADER_BYTES = 200;
/** With its header and its encryption, a part stays within 256 KiB. */
const PART_BYTES = 256 * KiB - 2 * MAX_HEADER_BYTES;
export const MAX_LIST_BYTES = 256 * MiB;
const MAX_LISTS = 0x10000;
const NEWLINE = 10;

export interface Header {
  v: number;
  /** The bytes stand for a log that was replaced. */
  snapshot?: true | undefined;
  /** These three are left out if there is one part. A part keeps them when it is stamped again. */
  batch?: string;
  part?: number;
  parts?: number;
  /** The id of a batch that will never be whole. The list is empty. */
  abandons?: string;
}

const lineOf = (header: Header) => utf8(`${JSON.stringify(header)}\n`);

export const bodyOf = (content: Uint8Array) => content.subarray(content.indexOf(NEWLINE) + 1);

function split(bytes: Uint8Array, header: Header): Uint8Array[] {
  const parts = Math.ceil(bytes.length / PART_BYTES);
  if (parts <= 1) return [joinBytes([lineOf(header), bytes])];
  const batch = randomId() + randomId();
  return Array.from({ length: parts }, (_, part) =>
    joinBytes([lineOf({ ...header, batch, part, parts }), bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES)]),
  );
}

/** Version 2 has one list, and none of these. */
const needsLatest = ({ trash, restore, create, at }: Write) => (trash ?? restore ?? create ?? at) !== undefined;

/** Each list is later than the one before. The JSON has the length of each text update, and their bytes follow a newline. */
export function encodeBatch(...lists: (readonly Write[])[]): Uint8Array[] {
  const writes = lists.flat();
  const updates = writes.flatMap(({ text }) => text?.updates ?? []);
  const withLengths = (write: Write) =>
    write.text ? { ...write, text: { ...write.text, updates: write.text.updates.map(({ length }) => length) } } : write;
  const v = lists.length > 1 || writes.some(needsLatest) ? LATEST : ONE_LIST;
  const json = JSON.stringify(v === LATEST ? lists.map((list) => list.map(withLengths)) : writes.map(withLengths));
  const bytes = updates.length === 0 ? utf8(json) : joinBytes([utf8(`${json}\n`), ...updates]);
  if (bytes.length <= MAX_LIST_BYTES && lists.length <= MAX_LISTS) return split(bytes, { v });
  throw new SynclineError(
    'message-too-large',
    `A batch holds at most ${describeBytes(MAX_LIST_BYTES)}, and deletes or restores one record at most ${MAX_LISTS} times.`,
  );
}

/** Makes one message of several that each hold whole lists with no text. */
export function joinLists(contents: Uint8Array[]): Uint8Array {
  const [open, comma, close] = ['[', ',', ']'].map(utf8) as [Uint8Array, Uint8Array, Uint8Array];
  const listsOf = (content: Uint8Array) =>
    headerOf(content)?.v === LATEST ? bodyOf(content).subarray(1, -1) : bodyOf(content);
  return joinBytes([
    lineOf({ v: LATEST }),
    ...contents.flatMap((content, at) => [at ? comma : open, listsOf(content)]),
    close,
  ]);
}

export const encodeAbandonment = (batch: string) => joinBytes([lineOf({ v: ONE_LIST, abandons: batch }), utf8('[]')]);

export const encodeSnapshot = (pages: readonly Page[]) =>
  split(joinBytes(pages.map(({ bytes }) => bytes)), { v: LATEST, snapshot: true });

/** Returns `undefined` for content that has no header. That of a later version is returned too. */
export function headerOf(content: Uint8Array): Header | undefined {
  const end = content.subarray(0, MAX_HEADER_BYTES).indexOf(NEWLINE);
  try {
    const header = end < 0 ? undefined : parseJson<Header>(content.subarray(0, end));
    return header && header.v >= ONE_LIST ? header : undefined;
  } catch {
    return undefined;
  }
}

export function isReadable({ v, batch = '', part = 0, parts = 1 }: Header): boolean {
  const isKnown = v === ONE_LIST || v === LATEST;
  return isKnown && typeof batch === 'string' && [part, parts].every(Number.isInteger) && part >= 0 && part < parts;
}

const isTimestamp = (value: unknown) => value === undefined || typeof value === 'string';
const MEMBERS = new Set([
  'collection',
  'id',
  'set',
  'unset',
  'delete',
  'text',
  'at',
  'since',
  'trash',
  'restore',
  'create',
]);

/** A snapshot would drop a member that a newer client has added, so such a write counts as unreadable. */
export const isValid = (write: Write) =>
  validationError(write) === undefined &&
  Object.keys(write).every((name) => MEMBERS.has(name)) &&
  isTimestamp(write.at) &&
  isTimestamp(write.since) &&
  (!write.text || isValidEdit(write.text));

/** Puts each text update's bytes in place of its length. Returns whether that took all of `bytes`. */
export function attachUpdates(writes: readonly Write[], bytes: Uint8Array): boolean {
  let end = 0;
  const take = (length: unknown) => {
    end += Number.isInteger(length) && (length as number) >= 0 ? (length as number) : Number.NaN;
    return new Uint8Array(end <= bytes.length ? bytes.subarray(end - (length as number), end) : []);
  };
  for (const { text } of writes) if (text) text.updates = text.updates.map(take);
  return end === bytes.length;
}

/** Each list of a message that has several is later than the one before, and so has a timestamp of its own. */
const timestampOfList = (timestamp: string, index: number) => `${timestamp}.${index.toString(16).padStart(4, '0')}`;

/** Returns `undefined` if the bytes hold anything but valid writes. */
export function decodeLists(bytes: Uint8Array, version: number, timestamp: string): Write[] | undefined {
  if (bytes.length > MAX_LIST_BYTES) return undefined;
  try {
    const end = bytes.indexOf(NEWLINE) + 1 || bytes.length;
    const parsed = parseJson<Write[] | Write[][]>(bytes.subarray(0, end));
    const lists = (version === ONE_LIST ? [parsed] : parsed) as Write[][];
    const isAllowed = (write: Write) => isValid(write) && (version === LATEST || !needsLatest(write));
    if (lists.length > MAX_LISTS || !lists.every((list) => list.every(isAllowed))) return undefined;
    if (version === LATEST)
      for (const [index, list] of lists.entries())
        for (const write of list)
          if (write.at === undefined || write.at > timestamp) write.at = timestampOfList(timestamp, index);
    const writes = lists.flat();
    return attachUpdates(writes, bytes.subarray(end)) ? writes : undefined;
  } catch {
    return undefined;
  }
}
