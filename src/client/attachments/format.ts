/**
 * An attachment's id ends in its size, and each chunk is sealed with the id and its own number as associated data. So a
 * chunk that was changed, moved or cut off does not open. Inside are a version byte, the length of the media type, the
 * type, and the data.
 */
import { joinBytes } from '../../protocol/bytes.ts';
import { MAX_ATTACHMENT_BYTES, MAX_CHUNK_BYTES } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/page.ts';
import { discard, fromUtf8, toHex, utf8 } from '../bytes.ts';
import type { Device } from '../device.ts';
import { importKey } from '../keys/aes.ts';
import { type Cipher, createCipher } from '../keys/cipher.ts';

const VERSION = 1;
const TYPE_AT = 2;
export const MAX_TYPE_BYTES = 255;
/** The data in each chunk but the last. The rest of a chunk is room for the media type and the encryption. */
export const DATA_BYTES = MAX_CHUNK_BYTES - 512;

export interface Chunk {
  type: string;
  data: Uint8Array<ArrayBuffer>;
}

export function newId({ settings: { crypto, now } }: Device, size: number): string {
  const time = Math.floor(Math.abs(now())).toString(16).padStart(12, '0');
  return `${time}${toHex(crypto.getRandomValues(new Uint8Array(10)))}-${size}`;
}

export const isId = (id: string) => /^[\da-f]{32}-\d+$/.test(id) && sizeOf(id) <= MAX_ATTACHMENT_BYTES;
export const timeOf = (id: string) => parseInt(id.slice(0, 12), 16);
export const sizeOf = (id: string) => Number(id.slice(33));
/** An empty attachment has a chunk too, for its type. */
export const countChunks = (id: string) => Math.ceil(sizeOf(id) / DATA_BYTES) || 1;
export const dataBytesOf = (id: string, index: number) => Math.min(DATA_BYTES, sizeOf(id) - index * DATA_BYTES);
/** The chunk's name in the store. */
export const chunkName = (id: string, index: number) => `${id}.${index}`;

/** A replica with no key uses the id as one. That hides nothing, and still detects damage. */
async function cipherFor({ keychain, settings: { crypto } }: Device, id: string): Promise<Cipher> {
  return keychain.isPlain ? createCipher(crypto, [await importKey(crypto, utf8(id.slice(0, 32)))]) : keychain;
}

/** This takes the place of a message's timestamp, and no timestamp looks like it. */
export const labelOf = (id: string, index: number) => `attachment ${id} ${index}`;

export async function sealChunk(device: Device, id: string, index: number, { type, data }: Chunk): Promise<Uint8Array> {
  const typeBytes = utf8(type);
  const content = joinBytes([Uint8Array.of(VERSION, typeBytes.length), typeBytes, data]);
  const [sealed] = await (await cipherFor(device, id)).seal([{ timestamp: labelOf(id, index), content }]);
  discard(content);
  return (sealed as Message).content;
}

/** Returns `undefined` unless `content` is that very chunk, under one of the device's keys. */
export async function openChunk(device: Device, id: string, index: number, content: Uint8Array) {
  const cipher = await cipherFor(device, id);
  const [plain] = await cipher.open([{ timestamp: labelOf(id, index), isEncrypted: true, content }]);
  if (plain?.[0] !== VERSION) return undefined;
  const dataAt = TYPE_AT + (plain[1] as number);
  if (plain.length - dataAt !== dataBytesOf(id, index)) return undefined;
  return { type: fromUtf8(plain.subarray(TYPE_AT, dataAt)), data: plain.subarray(dataAt) } as Chunk;
}
