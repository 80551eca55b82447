/** Messages in protobuf. Both Syncline's and Actual's bodies carry them as the repeated field 1. */
import { ByteWriter } from './bytes.ts';
import { describeBytes, MAX_PAGE_MESSAGES } from './limits.ts';
import { Page } from './page.ts';
import { Problem } from './problem.ts';
import { DELIMITED, ProtobufReader, tag, VARINT, varintLength, writeVarint } from './protobuf.ts';
import { TIMESTAMP_LENGTH } from './timestamp.ts';

const ENVELOPE = tag(1, DELIMITED);
const TIMESTAMP = tag(1, DELIMITED);
const IS_ENCRYPTED = tag(2, VARINT);
const CONTENT = tag(3, DELIMITED);
const ENVELOPE_FIELDS = [1, 2, 3];

export function checkContentLength(length: number, limit: number, position: number): void {
  if (length <= limit) return;
  throw new Problem(
    'message-too-large',
    `messages[${position}].content is ${length} bytes, over the limit of ${describeBytes(limit)}. Split it into several messages.`,
  );
}

export function tooManyMessages(): Problem {
  return new Problem(
    'too-many-messages',
    `messages holds more than ${MAX_PAGE_MESSAGES} messages. Send them in pages of at most that many.`,
  );
}

const malformed = (detail: string) => new Problem('invalid-request', detail);

/** Walks a body's fields and counts its messages. `readField` is given every other field, and must consume it. */
export function scanBody(body: Uint8Array, readField: (fieldTag: number, reader: ProtobufReader) => void): number {
  const reader = new ProtobufReader(body, malformed);
  let count = 0;
  while (reader.at < reader.end) {
    const fieldTag = reader.varint();
    if (fieldTag === ENVELOPE) {
      const length = reader.varint();
      reader.take(length);
      // Refuse an empty envelope now: it is never valid, and millions of them fit in one body.
      if (length === 0) throw new Problem('invalid-timestamp', `messages[${count}].timestamp is missing.`);
      count++;
    } else {
      readField(fieldTag, reader);
    }
  }
  return count;
}

/** Decodes the `count` messages that `scanBody` found, a page at a time. The pages point into `body`. */
export function* decodePages(body: Uint8Array, count: number, maxContentBytes: number): Generator<Page, void> {
  const reader = new ProtobufReader(body, malformed);
  for (let first = 0; first < count; first += MAX_PAGE_MESSAGES) {
    const page = new Page(Math.min(MAX_PAGE_MESSAGES, count - first), reader.view);
    fillPage(page, reader, first, maxContentBytes);
    yield page;
  }
}

function fillPage(page: Page, reader: ProtobufReader, firstPosition: number, maxContentBytes: number): void {
  const bodyEnd = reader.end;
  for (let index = 0; index < page.length; ) {
    const fieldTag = reader.varint();
    if (fieldTag !== ENVELOPE) {
      reader.skip(fieldTag);
      continue;
    }
    const length = reader.varint();
    reader.end = reader.at + length;
    readEnvelope(reader, page, index, firstPosition + index);
    checkContentLength(page.contentLength(index), maxContentBytes, firstPosition + index);
    reader.end = bodyEnd;
    index++;
  }
}

function readEnvelope(reader: ProtobufReader, page: Page, index: number, position: number): void {
  let timestampStart = 0;
  let timestampLength = 0;
  let contentStart = 0;
  let contentLength = 0;
  let isEncrypted = false;
  while (reader.at < reader.end) {
    const fieldTag = reader.varint();
    if (fieldTag === TIMESTAMP) {
      timestampLength = reader.varint();
      timestampStart = reader.take(timestampLength);
    } else if (fieldTag === CONTENT) {
      contentLength = reader.varint();
      contentStart = reader.take(contentLength);
    } else if (fieldTag === IS_ENCRYPTED) {
      isEncrypted = reader.varint() !== 0;
    } else if (fieldTag < 16 && fieldTag >= 8) {
      throw new Problem('invalid-timestamp', `messages[${position}].timestamp is not a string.`);
    } else {
      reader.skipUnknown(fieldTag, ENVELOPE_FIELDS);
    }
  }
  page.setTimestampFromSource(index, timestampStart, timestampLength, position);
  page.setContent(index, contentStart, contentLength, isEncrypted);
}

function envelopeLength(page: Page, index: number): number {
  const content = page.contentLength(index);
  const contentField = content === 0 ? 0 : 1 + varintLength(content) + content;
  return 2 + TIMESTAMP_LENGTH + (page.isEncrypted(index) ? 2 : 0) + contentField;
}

/** Encodes a page's messages. Protobuf can be concatenated, so a reply is its pages and then its other fields.  */
export function encodeEnvelopes(page: Page): Uint8Array<ArrayBuffer> {
  let size = 0;
  for (let index = 0; index < page.length; index++) {
    const length = envelopeLength(page, index);
    size += 1 + varintLength(length) + length;
  }
  const out = new ByteWriter(size);
  for (let index = 0; index < page.length; index++) writeEnvelope(page, index, out);
  return out.bytes;
}

function writeEnvelope(page: Page, index: number, out: ByteWriter): void {
  out.byte(ENVELOPE);
  writeVarint(out, envelopeLength(page, index));
  out.byte(TIMESTAMP);
  out.byte(TIMESTAMP_LENGTH);
  page.writeTimestamp(index, out);
  if (page.isEncrypted(index)) {
    out.byte(IS_ENCRYPTED);
    out.byte(1);
  }
  if (page.contentLength(index) > 0) {
    out.byte(CONTENT);
    writeVarint(out, page.contentLength(index));
    page.writeContent(index, out);
  }
}
