/** The subset of protobuf that the sync bodies need. It is hand-written to avoid allocating an object per message. */
import { ByteWriter, viewOf } from './bytes.ts';
import { utf8 } from './text.ts';

export const VARINT = 0;
const FIXED64 = 1;
export const DELIMITED = 2;
export const FIXED32 = 5;

const MAX_STRING_BYTES = 4096;
const strictDecoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function tag(field: number, wireType: number): number {
  return field * 8 + wireType;
}

export class ProtobufReader {
  readonly view: DataView;
  at = 0;
  /** Where the message being read ends. */
  end: number;
  readonly #toError: (detail: string) => Error;

  constructor(bytes: Uint8Array, toError: (detail: string) => Error = Error) {
    this.#toError = toError;
    this.view = viewOf(bytes);
    this.end = bytes.length;
  }

  refuse(cause: string): never {
    throw this.#toError(`The body is not valid protobuf: ${cause}, at byte ${this.at}.`);
  }

  varint(): number {
    let value = 0;
    for (let weight = 1; weight <= 2 ** 63; weight *= 128) {
      if (this.at >= this.end) this.refuse('it is cut off');
      const byte = this.view.getUint8(this.at++);
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return weight < 2 ** 63 || byte < 2 ? value : this.refuse('a number has more than 64 bits');
    }
    return this.refuse('a number is longer than ten bytes');
  }

  /** Refuses a number that its field cannot hold, which other readers would cut short and a double would round. */
  varintUpTo(max: number, name: string): number {
    const value = this.varint();
    return value <= max ? value : this.refuse(`${name} is over ${max}`);
  }

  /** Steps over `length` bytes and returns where they start. */
  take(length: number): number {
    if (length > this.end - this.at) this.refuse('a length runs past the end');
    const start = this.at;
    this.at += length;
    return start;
  }

  fixed32(): number {
    return this.view.getInt32(this.take(4), true);
  }

  string(name: string): string {
    const length = this.varint();
    const start = this.take(length);
    if (length > MAX_STRING_BYTES) this.refuse(`${name} is longer than ${MAX_STRING_BYTES} bytes`);
    try {
      return strictDecoder.decode(new Uint8Array(this.view.buffer, this.view.byteOffset + start, length));
    } catch {
      return this.refuse(`${name} is not UTF-8`);
    }
  }

  /**
   * Skips a field that a later version may have added. A field with a `known` number gets here only if it has the wrong
   * wire type. It is refused, because skipping it would silently drop the sender's data.
   */
  skipUnknown(fieldTag: number, known: readonly number[]): void {
    const field = Math.floor(fieldTag / 8);
    if (field === 0 || fieldTag > 0xffffffff) this.refuse('a field has an impossible number');
    if (known.includes(field)) this.refuse(`field ${field} has the wrong type`);
    this.skip(fieldTag);
  }

  skip(fieldTag: number): void {
    const wireType = fieldTag % 8;
    if (wireType === VARINT) this.varint();
    else if (wireType === DELIMITED) this.take(this.varint());
    else if (wireType === FIXED32) this.take(4);
    else if (wireType === FIXED64) this.take(8);
    else this.refuse(`a field has the unknown wire type ${wireType}`);
  }
}

export function varintLength(value: number): number {
  let length = 1;
  for (let limit = 0x80; value >= limit; limit *= 0x80) length++;
  return length;
}

export function writeVarint(out: ByteWriter, value: number): void {
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) out.byte((rest & 0x7f) | 0x80);
  out.byte(rest);
}

export function varintField(field: number, value: number): Uint8Array {
  const out = new ByteWriter(1 + varintLength(value));
  out.byte(tag(field, VARINT));
  writeVarint(out, value);
  return out.bytes;
}

export function fixed32Field(field: number, value: number): Uint8Array {
  const out = new ByteWriter(5);
  out.byte(tag(field, FIXED32));
  out.view.setInt32(1, value, true);
  return out.bytes;
}

/** Returns the tag and length that precede the `length` bytes of a string or bytes field. */
export function delimitedFieldHeader(field: number, length: number): Uint8Array {
  const header = varintField(field, length);
  header[0] = tag(field, DELIMITED);
  return header;
}

export function stringField(field: number, text: string): Uint8Array[] {
  const bytes = utf8(text);
  return [delimitedFieldHeader(field, bytes.length), bytes];
}
