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
    const { bytes, at } = this;
    const { length } = text;
    for (let index = 0; index < length; index++) bytes[at + index] = text.charCodeAt(index);
    this.at = at + length;
  }
}

// These two are no methods, since only the server needs them, and a bundler would keep a method.
export const writtenTo = ({ bytes, at }: ByteWriter) => bytes.subarray(0, at);

// Up to this size, copying word by word is faster than making the subarray that `set` needs.
const SHORT_COPY_BYTES = 160;

export function writeCopy(out: ByteWriter, source: DataView, start: number, length: number): void {
  const { view, at } = out;
  if (length > SHORT_COPY_BYTES) {
    out.bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, length), at);
  } else {
    let done = 0;
    for (; done + 4 <= length; done += 4) view.setInt32(at + done, source.getInt32(start + done, true), true);
    for (; done < length; done++) view.setUint8(at + done, source.getUint8(start + done));
  }
  out.at = at + length;
}

/** The media type of an attachment's chunk. */
export const BYTES_TYPE = 'application/octet-stream';
