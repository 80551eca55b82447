/**
 * Messages in protobuf, as `proto/syncline.proto` has them. The server's codec avoids an object for each message, which a
 * device needs anyway, and would add a tenth to the browser bundle.
 */
import { ByteWriter } from '../../protocol/bytes.ts';
import type { Message } from '../../protocol/page.ts';
import { DELIMITED, ProtobufReader, tag, VARINT, varintLength, writeVarint } from '../../protocol/protobuf.ts';
import { TIMESTAMP_LENGTH } from '../../protocol/timestamp.ts';
import { fromUtf8 } from '../bytes.ts';

const ENVELOPE = tag(1, DELIMITED);
const TIMESTAMP = tag(1, DELIMITED);
const IS_ENCRYPTED = tag(2, VARINT);
const CONTENT = tag(3, DELIMITED);
/** The most bytes that an envelope adds to a message's content. */
export const ENVELOPE_BYTES = 60;
const CANONICAL = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z-[\dA-F]{4}-\w{16}$/;
export const isCanonical = (timestamp: string) => CANONICAL.test(timestamp);

const envelopeLength = ({ isEncrypted, content: { length } }: Message) =>
  2 + TIMESTAMP_LENGTH + (isEncrypted ? 2 : 0) + 1 + varintLength(length) + length;

export function encodeMessages(messages: readonly Message[]): Uint8Array<ArrayBuffer> {
  const lengths = messages.map(envelopeLength);
  const out = new ByteWriter(lengths.reduce((size, length) => size + 1 + varintLength(length) + length, 0));
  messages.forEach(({ timestamp, isEncrypted, content }, index) => {
    out.byte(ENVELOPE);
    writeVarint(out, lengths[index] as number);
    out.byte(TIMESTAMP);
    out.byte(TIMESTAMP_LENGTH);
    out.ascii(timestamp);
    if (isEncrypted) {
      out.byte(IS_ENCRYPTED);
      out.byte(1);
    }
    out.byte(CONTENT);
    writeVarint(out, content.length);
    out.bytes.set(content, out.at);
    out.at += content.length;
  });
  return out.bytes;
}

const NO_BYTES: Uint8Array = new Uint8Array(0);

/** The contents point into `body`. `readField` is given every field that is not a message, and must consume it. */
export function decodeMessages(body: Uint8Array, readField: (fieldTag: number, reader: ProtobufReader) => void) {
  const reader = new ProtobufReader(body);
  const messages: Message[] = [];
  const readBytes = (length = reader.varint()) =>
    new Uint8Array(body.buffer, body.byteOffset + reader.take(length), length);

  function readEnvelope(length: number): Message {
    const start = reader.take(length);
    [reader.at, reader.end] = [start, reader.at];
    let timestamp = '';
    let isEncrypted = false;
    let content = NO_BYTES;
    while (reader.at < reader.end) {
      const fieldTag = reader.varint();
      if (fieldTag === TIMESTAMP) timestamp = fromUtf8(readBytes());
      else if (fieldTag === IS_ENCRYPTED) isEncrypted = reader.varint() !== 0;
      else if (fieldTag === CONTENT) content = readBytes();
      else reader.skipUnknown(fieldTag, [1, 2, 3]);
    }
    reader.end = body.length;
    return isCanonical(timestamp) ? { timestamp, isEncrypted, content } : reader.refuse('a timestamp is malformed');
  }

  while (reader.at < reader.end) {
    const fieldTag = reader.varint();
    if (fieldTag === ENVELOPE) messages.push(readEnvelope(reader.varint()));
    else readField(fieldTag, reader);
  }
  return messages;
}

export const decodeOnlyMessages = (body: Uint8Array) =>
  decodeMessages(body, (_, reader) => reader.refuse('a field is not a message'));
