import { ByteWriter, joinBytes, viewOf, writeCopy } from './bytes.ts';
import { hashTimestampBytes } from './hash.ts';
import {
  comparePacked,
  PACKED_SLOT_BYTES,
  packedLength,
  packedMillis,
  packIntoSlot,
  packUsualIntoSlot,
  writeTimestampText,
} from './packed-timestamp.ts';
import { parseTimestamp, TIMESTAMP_LENGTH } from './timestamp.ts';

export interface Message {
  timestamp: string;
  isEncrypted: boolean;
  content: Uint8Array;
}

// A message's slot holds its packed timestamp, its content's start and length in `source`, and its encrypted flag.
const CONTENT_START = PACKED_SLOT_BYTES;
const CONTENT_LENGTH = PACKED_SLOT_BYTES + 4;
const IS_ENCRYPTED = PACKED_SLOT_BYTES + 8;
const SLOT_BYTES = PACKED_SLOT_BYTES + 12;

const scratch = new ByteWriter(TIMESTAMP_LENGTH);
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/**
 * Holds many messages without allocating an object for each. It has one flat array of slots, and the contents stay in
 * the buffer that they arrived in. A page is filled once, by its decoder, and then only read.
 */
export class Page {
  readonly length: number;
  /** The bytes that hold the contents. */
  readonly source: DataView;
  private readonly slots: DataView;
  private knownContentBytes: number | undefined;

  constructor(length: number, source: DataView, slots: DataView = new DataView(new ArrayBuffer(length * SLOT_BYTES))) {
    this.length = length;
    this.source = source;
    this.slots = slots;
  }

  static of(messages: readonly Message[]): Page {
    const page = new Page(messages.length, viewOf(joinBytes(messages.map(({ content }) => content))));
    let start = 0;
    messages.forEach(({ timestamp, isEncrypted, content }, index) => {
      page.setTimestamp(index, timestamp);
      page.setContent(index, start, content.length, isEncrypted);
      start += content.length;
    });
    return page;
  }

  /** Parses and sets a timestamp. `position` is the message's index in the whole request, which an error names. */
  setTimestamp(index: number, text: string, position = index): void {
    if (text.length === TIMESTAMP_LENGTH) {
      let allBits = 0;
      for (let at = 0; at < TIMESTAMP_LENGTH; at++) {
        const code = text.charCodeAt(at);
        allBits |= code;
        scratch.bytes[at] = code;
      }
      if (allBits < 0x80 && this.setUsualTimestamp(index, scratch.view, 0)) return;
    }
    packIntoSlot(parseTimestamp(text, `messages[${position}].timestamp`), this.slots, index * SLOT_BYTES);
  }

  /** Like `setTimestamp`, but reads the text as UTF-8 from the page's source. */
  setTimestampFromSource(index: number, start: number, length: number, position: number): void {
    if (length === TIMESTAMP_LENGTH && this.setUsualTimestamp(index, this.source, start)) return;
    // No valid timestamp is near 512 bytes long, so decode only that much of an oversized one before refusing it.
    this.setTimestamp(index, utf8.decode(this.sourceBytes(start, Math.min(length, 512))), position);
  }

  /** Returns false unless the 46 bytes at `start` are a canonical timestamp with a lowercase hex node. */
  setUsualTimestamp(index: number, text: DataView, start: number): boolean {
    return packUsualIntoSlot(text, start, this.slots, index * SLOT_BYTES);
  }

  setPackedTimestamp(index: number, packed: DataView, start: number, length: number): void {
    for (let offset = 0; offset < length; offset += 4) {
      this.slots.setInt32(index * SLOT_BYTES + offset, packed.getInt32(start + offset, true), true);
    }
  }

  setContent(index: number, start: number, length: number, isEncrypted: boolean): void {
    const at = index * SLOT_BYTES;
    this.slots.setUint32(at + CONTENT_START, start, true);
    this.slots.setUint32(at + CONTENT_LENGTH, length, true);
    this.slots.setUint8(at + IS_ENCRYPTED, isEncrypted ? 1 : 0);
  }

  millis(index: number): number {
    return packedMillis(this.slots, index * SLOT_BYTES);
  }

  hash(index: number): number {
    scratch.at = 0;
    this.writeTimestamp(index, scratch);
    return hashTimestampBytes(scratch.view);
  }

  timestamp(index: number): string {
    scratch.at = 0;
    this.writeTimestamp(index, scratch);
    return utf8.decode(scratch.bytes);
  }

  packedLength(index: number): number {
    return packedLength(this.slots, index * SLOT_BYTES);
  }

  packedTimestamp(index: number): Uint8Array {
    const packed = new ByteWriter(this.packedLength(index));
    this.writePackedTimestamp(index, packed);
    return packed.bytes;
  }

  /** Whether the message's packed timestamp equals the `length` bytes at `start`. */
  hasPackedTimestamp(index: number, packed: DataView, start: number, length: number): boolean {
    if (length !== this.packedLength(index)) return false;
    for (let offset = 0; offset < length; offset += 4) {
      if (this.slots.getInt32(index * SLOT_BYTES + offset, true) !== packed.getInt32(start + offset, true))
        return false;
    }
    return true;
  }

  isEncrypted(index: number): boolean {
    return this.slots.getUint8(index * SLOT_BYTES + IS_ENCRYPTED) === 1;
  }

  contentStart(index: number): number {
    return this.slots.getUint32(index * SLOT_BYTES + CONTENT_START, true);
  }

  contentLength(index: number): number {
    return this.slots.getUint32(index * SLOT_BYTES + CONTENT_LENGTH, true);
  }

  content(index: number): Uint8Array {
    return this.sourceBytes(this.contentStart(index), this.contentLength(index));
  }

  /** The size of all contents together. */
  contentBytes(): number {
    if (this.knownContentBytes !== undefined) return this.knownContentBytes;
    let bytes = 0;
    for (let index = 0; index < this.length; index++) bytes += this.contentLength(index);
    this.knownContentBytes = bytes;
    return bytes;
  }

  writePackedTimestamp(index: number, out: ByteWriter): void {
    writeCopy(out, this.slots, index * SLOT_BYTES, this.packedLength(index));
  }

  writeTimestamp(index: number, out: ByteWriter): void {
    writeTimestampText(this.slots, index * SLOT_BYTES, out);
  }

  writeContent(index: number, out: ByteWriter): void {
    writeCopy(out, this.source, this.contentStart(index), this.contentLength(index));
  }

  messages(): Message[] {
    return Array.from({ length: this.length }, (_, index) => ({
      timestamp: this.timestamp(index),
      isEncrypted: this.isEncrypted(index),
      content: this.content(index),
    }));
  }

  slice(start: number, end: number): Page {
    const { buffer, byteOffset } = this.slots;
    const length = Math.min(end, this.length) - start;
    if (length === this.length) return this;
    return new Page(length, this.source, new DataView(buffer, byteOffset + start * SLOT_BYTES, length * SLOT_BYTES));
  }

  filter(keep: (index: number) => boolean): Page {
    const kept: number[] = [];
    for (let index = 0; index < this.length; index++) if (keep(index)) kept.push(index);
    return kept.length === this.length ? this : this.pick(kept);
  }

  /** Returns the messages in timestamp order. Of several with the same timestamp, only the first is kept. */
  sortedDistinct(): Page {
    let inOrder = 1;
    while (inOrder < this.length && this.compare(inOrder - 1, inOrder) < 0) inOrder++;
    if (inOrder >= this.length) return this;

    const order = Array.from({ length: this.length }, (_, index) => index).sort((a, b) => this.compare(a, b));
    return this.pick(order.filter((index, rank) => rank === 0 || this.compare(order[rank - 1] as number, index) < 0));
  }

  /** Returns the messages in order of rank, and those of one rank in timestamp order. */
  sortedBy(rankOf: (index: number) => number): Page {
    const indexes = Array.from({ length: this.length }, (_, index) => index);
    return this.pick(indexes.sort((a, b) => rankOf(a) - rankOf(b) || this.compare(a, b)));
  }

  /** Cuts the page into runs of at most `maxMessages` and `maxContentBytes`. A larger message stands alone. */
  split(maxMessages: number, maxContentBytes: number): Page[] {
    const runs: Page[] = [];
    for (let start = 0; start < this.length; ) {
      let end = start + 1;
      let bytes = this.contentLength(start);
      while (end < this.length && end - start < maxMessages) {
        bytes += this.contentLength(end);
        if (bytes > maxContentBytes) break;
        end++;
      }
      runs.push(this.slice(start, end));
      start = end;
    }
    return runs;
  }

  private pick(indexes: readonly number[]): Page {
    const slots = new ByteWriter(indexes.length * SLOT_BYTES);
    for (const index of indexes) writeCopy(slots, this.slots, index * SLOT_BYTES, SLOT_BYTES);
    return new Page(indexes.length, this.source, slots.view);
  }

  private compare(index: number, other: number): number {
    return comparePacked(this.slots, index * SLOT_BYTES, this.slots, other * SLOT_BYTES);
  }

  private sourceBytes(start: number, length: number): Uint8Array {
    return new Uint8Array(this.source.buffer, this.source.byteOffset + start, length);
  }
}

export function countMessages(pages: readonly Page[]): number {
  return pages.reduce((count, page) => count + page.length, 0);
}

export function countContentBytes(pages: readonly Page[]): number {
  return pages.reduce((bytes, page) => bytes + page.contentBytes(), 0);
}
