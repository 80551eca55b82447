export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function joinBytes(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

// Up to this size, copying word by word is faster than making the subarray that `set` needs.
const SHORT_COPY_BYTES = 160;

/** Fills a buffer whose size is known beforehand. Numbers are big-endian. */
export class ByteWriter {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly view: DataView;
  at = 0;

  constructor(capacity: number, allocate = (length: number) => new Uint8Array(length)) {
    this.bytes = allocate(capacity);
    this.view = viewOf(this.bytes);
  }

  byte(value: number): void {
    this.bytes[this.at++] = value;
  }

  int32(value: number): void {
    this.view.setInt32(this.at, value);
    this.at += 4;
  }

  ascii(text: string): void {
    for (let index = 0; index < text.length; index++) this.bytes[this.at++] = text.charCodeAt(index);
  }

  copy(source: DataView, start: number, length: number): void {
    const { view, at } = this;
    if (length > SHORT_COPY_BYTES) {
      this.bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, length), at);
    } else {
      let done = 0;
      for (; done + 4 <= length; done += 4) view.setInt32(at + done, source.getInt32(start + done, true), true);
      for (; done < length; done++) view.setUint8(at + done, source.getUint8(start + done));
    }
    this.at = at + length;
  }

  written(): Uint8Array<ArrayBuffer> {
    return this.at === this.bytes.length ? this.bytes : this.bytes.subarray(0, this.at);
  }
}

/** The media type of an attachment's chunk. */
export const BYTES_TYPE = 'application/octet-stream';
