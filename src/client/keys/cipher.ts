/**
 * End-to-end encryption of messages: to seal is to encrypt, and to open is to decrypt. Sealed content is a version byte,
 * from version 2 on the key's id, and then a box with the timestamp as associated data.
 */
import type { Message } from '../../protocol/page.ts';
import { fromHex, isSame, toHex, utf8 } from '../bytes.ts';
import { type GroupKey, KEY_ID_BYTES, NONCE_BYTES, openBox, sealBox, TAG_BYTES, type WebCrypto } from './aes.ts';

const UNNAMED = 1;
const NAMED = 2;
/** How many messages WebCrypto is given at once: enough to keep it busy, and few enough for a short task. */
export const CIPHER_BATCH = 256;

export interface PlainMessage {
  timestamp: string;
  content: Uint8Array;
}

export interface Cipher {
  seal(messages: readonly PlainMessage[]): Promise<Message[]>;
  /** Returns a decrypted copy of each content, or `undefined` for one that cannot be read. */
  open(messages: readonly Message[]): Promise<(Uint8Array | undefined)[]>;
}

export interface RotatingCipher extends Cipher {
  /** The bytes that sealing adds to a content. */
  overhead: number;
  /** Seals with the newest key those that have an earlier one. Each keeps its size, and one that does not open stays. */
  reseal(messages: readonly Message[]): Promise<readonly Message[]>;
}

const noCipher: RotatingCipher = {
  overhead: 0,
  seal: async (messages) => messages.map(({ timestamp, content }) => ({ timestamp, isEncrypted: false, content })),
  open: async (messages) =>
    messages.map(({ isEncrypted, content }) => (isEncrypted ? undefined : new Uint8Array(content))),
  reseal: async (messages) => messages,
};

/** The last of `keys` seals, and any of them opens. With none, messages stay as they are. */
export function createCipher(crypto: WebCrypto, keys: readonly GroupKey[], { namesKey = false } = {}): RotatingCipher {
  const newest = keys.at(-1);
  if (!newest) return noCipher;
  const byId = new Map(keys.map((key) => [key.id, key]));
  const header = namesKey ? Uint8Array.of(NAMED, ...fromHex(newest.id as string)) : Uint8Array.of(UNNAMED);
  /** The key that last opened a content which names none. */
  let likely = newest;

  const seal = async ({ timestamp, content }: PlainMessage, prefix: Uint8Array, nonce?: Uint8Array) => ({
    timestamp,
    isEncrypted: true,
    content: await sealBox(crypto, await newest.secret(), content, utf8(timestamp), nonce, prefix),
  });

  const sealBatch = (batch: PlainMessage[]): Promise<Message>[] => {
    // Get all the nonces in one call, because a call costs about the same however many bytes it returns.
    const nonces = crypto.getRandomValues(new Uint8Array(batch.length * NONCE_BYTES));
    return batch.map((message, at) => seal(message, header, nonces.subarray(at * NONCE_BYTES, (at + 1) * NONCE_BYTES)));
  };

  const openWith = async (key: GroupKey | undefined, { timestamp, content }: Message, boxAt: number) =>
    key && openBox(crypto, await key.secret(), content.subarray(boxAt), utf8(timestamp));

  async function open(message: Message): Promise<Uint8Array | undefined> {
    const { isEncrypted, content } = message;
    if (isEncrypted && content[0] === NAMED)
      return openWith(byId.get(toHex(content.subarray(1, 1 + KEY_ID_BYTES))), message, 1 + KEY_ID_BYTES);
    if (!isEncrypted || content[0] !== UNNAMED) return undefined;
    for (const key of new Set([likely, ...keys])) {
      const plain = await openWith(key, message, 1);
      if (!plain) continue;
      likely = key;
      return plain;
    }
    return undefined;
  }

  const isNewest = ({ content }: Message) => isSame(header, content.subarray(0, header.length));

  async function reseal(message: Message): Promise<Message> {
    const isUnnamed = message.content[0] === UNNAMED;
    if (isNewest(message) || (isUnnamed && (await openWith(newest, message, 1)))) return message;
    const content = await open(message);
    return content ? seal({ ...message, content }, isUnnamed ? Uint8Array.of(UNNAMED) : header) : message;
  }

  return {
    overhead: header.length + NONCE_BYTES + TAG_BYTES,
    seal: (messages) => inBatches(messages, sealBatch),
    open: (messages) => inBatches(messages, (batch) => batch.map(open)),
    reseal: async (messages) =>
      !namesKey || messages.every(isNewest) ? messages : inBatches(messages, (batch) => batch.map(reseal)),
  };
}

async function inBatches<From, To>(items: readonly From[], begin: (batch: From[]) => Promise<To>[]): Promise<To[]> {
  const results: To[] = [];
  for (let start = 0; start < items.length; start += CIPHER_BATCH) {
    results.push(...(await Promise.all(begin(items.slice(start, start + CIPHER_BATCH)))));
  }
  return results;
}
