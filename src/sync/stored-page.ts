/**
 * Messages cross to and from PostgreSQL as whole columns, which costs half as much as rows.
 * On the way back each column is one base64 value:
 *
 *   timestamps  packed, with a zero byte between them. Byte 17 of a long one is never zero, which tells the lengths apart
 *   sizes       a 32-bit number each: twice the content's length, plus one if it is encrypted
 *   contents    joined
 *   arrivals    a 32-bit number each, where the messages are to be put in their order of arrival
 */
import { ELEMENT_TYPE, startArray } from '../db/statements/binary-arrays.ts';
import type { Row } from '../db/statements/columns.ts';
import { viewOf, writtenTo } from '../protocol/bytes.ts';
import { PACKED_SLOT_BYTES, SHORT_PACKED_BYTES } from '../protocol/packed-timestamp.ts';
import { countContentBytes, countMessages, Page } from '../protocol/page.ts';
import { TIMESTAMP_LENGTH } from '../protocol/timestamp.ts';

/** Null stands for no bytes. */
export const PACKED_MESSAGES = { timestamps: 'text | null', sizes: 'text | null', contents: 'text | null' } as const;

export const decodeColumn = (base64: string | null) => viewOf(Buffer.from(base64 ?? '', 'base64'));

function packedLengthAt(packed: DataView, at: number): number {
  const isShort = at + SHORT_PACKED_BYTES >= packed.byteLength || packed.getUint8(at + SHORT_PACKED_BYTES) === 0;
  return isShort ? SHORT_PACKED_BYTES : PACKED_SLOT_BYTES;
}

export function countPacked(stored: Row<typeof PACKED_MESSAGES> | undefined): number {
  return decodeColumn(stored?.sizes ?? null).byteLength / 4;
}

/** Contents longer than `largeBytes` come after all others, in reverse order. */
export function unpackMessages(
  stored: Row<typeof PACKED_MESSAGES> & { arrivals?: string | null },
  largeBytes = Number.POSITIVE_INFINITY,
): Page {
  const packed = decodeColumn(stored.timestamps);
  const sizes = decodeColumn(stored.sizes);
  const page = new Page(sizes.byteLength / 4, decodeColumn(stored.contents));
  let largeAt = page.source.byteLength;
  for (let index = 0, packedAt = 0, contentAt = 0; index < page.length; index++) {
    const packedLength = packedLengthAt(packed, packedAt);
    const size = sizes.getInt32(index * 4);
    page.setPackedTimestamp(index, packed, packedAt, packedLength);
    const length = size >> 1;
    if (length > largeBytes) largeAt -= length;
    page.setContent(index, length > largeBytes ? largeAt : contentAt, length, (size & 1) === 1);
    if (length <= largeBytes) contentAt += length;
    packedAt += packedLength + 1;
  }
  if (!stored.arrivals) return page.sortedDistinct();
  const arrivals = decodeColumn(stored.arrivals);
  return page.sortedBy((index) => arrivals.getInt32(index * 4));
}

/** Keeps the messages whose timestamps came back, or the others. Timestamps come back in the order sent. */
export function matchTimestamps(
  pages: readonly Page[],
  packedTimestamps: string | null,
  keep: 'returned' | 'others',
): Page[] {
  const packed = decodeColumn(packedTimestamps);
  let at = 0;
  const isNext = (page: Page, index: number) => {
    if (at >= packed.byteLength || !page.hasPackedTimestamp(index, packed, at, packedLengthAt(packed, at)))
      return false;
    at += page.packedLength(index) + 1;
    return true;
  };
  const kept = pages.map((page) => page.filter((index) => isNext(page, index) === (keep === 'returned')));
  if (at < packed.byteLength)
    throw new Error('PostgreSQL returned timestamps that were not sent, or in another order.');
  return kept;
}

/** What messages add to a group's `bytes`, and so to a quota. */
export function storedBytes(pages: readonly Page[]): number {
  return countContentBytes(pages) + countMessages(pages) * TIMESTAMP_LENGTH;
}

export function timestampColumn(pages: readonly Page[]): Uint8Array {
  const count = countMessages(pages);
  const out = startArray(ELEMENT_TYPE.bytea, count, count * PACKED_SLOT_BYTES);
  for (const page of pages) {
    for (let index = 0; index < page.length; index++) {
      out.int32(page.packedLength(index));
      page.writePackedTimestamp(index, out);
    }
  }
  return writtenTo(out);
}

export function contentColumn(pages: readonly Page[]): Uint8Array {
  const out = startArray(ELEMENT_TYPE.bytea, countMessages(pages), countContentBytes(pages));
  for (const page of pages) {
    for (let index = 0; index < page.length; index++) {
      out.int32(page.contentLength(index));
      page.writeContent(index, out);
    }
  }
  return out.bytes;
}

export function encryptedColumn(pages: readonly Page[]): Uint8Array {
  const count = countMessages(pages);
  const out = startArray(ELEMENT_TYPE.boolean, count, count);
  for (const page of pages) {
    for (let index = 0; index < page.length; index++) {
      out.int32(1);
      out.byte(page.isEncrypted(index) ? 1 : 0);
    }
  }
  return out.bytes;
}

/** For each message, which of the runs it is in, counted from 1. */
export function runColumn(pages: readonly Page[]): Uint8Array {
  const count = countMessages(pages);
  const out = startArray(ELEMENT_TYPE.integer, count, count * 4);
  pages.forEach((page, rank) => {
    for (let index = 0; index < page.length; index++) {
      out.int32(4);
      out.int32(rank + 1);
    }
  });
  return out.bytes;
}
