/** AES-256-GCM, as WebCrypto gives it. A box is a random 12-byte nonce, then the ciphertext and its 16-byte tag. */
import { joinBytes } from '../../protocol/bytes.ts';
import { discard, fromBase64, toBase64, toHex, utf8 } from '../bytes.ts';
import { checkArgument } from '../errors.ts';

export const KEY_BYTES = 32;
export const KEY_ID_BYTES = 8;
export const NONCE_BYTES = 12;
export const TAG_BYTES = 16;

/** What the client needs of WebCrypto. */
export type WebCrypto = Pick<Crypto, 'getRandomValues' | 'subtle'>;

export interface GroupKey {
  /** The start of its hash, in hex. This and `bytes` are unknown for a non-extractable key that the app gave. */
  id: string | undefined;
  bytes: Uint8Array | undefined;
  /** Never extractable, unless the app gave it so. */
  secret(): Promise<CryptoKey>;
  /** It cannot encrypt, so it is a kept `replica.key` and no key of the group's. */
  opensOnly?: boolean;
}

export function subtleOf(crypto: WebCrypto): SubtleCrypto {
  checkArgument(
    crypto?.subtle !== undefined,
    'Encryption needs WebCrypto. Serve the page over HTTPS or on localhost, or give the option crypto.',
  );
  // The HPKE library knows only the global one.
  if (!globalThis.crypto?.subtle) Object.defineProperty(globalThis, 'crypto', { value: crypto, configurable: true });
  return crypto.subtle;
}

/** The key is imported when it is first used, since a keyring may hold hundreds. */
export function keyWithId(crypto: WebCrypto, id: string, bytes: Uint8Array): GroupKey {
  let secret: Promise<CryptoKey> | undefined;
  const load = () => crypto.subtle.importKey('raw', bytes as BufferSource, 'AES-GCM', false, ['encrypt', 'decrypt']);
  return { id, bytes, secret: () => (secret ??= load()) };
}

export async function importKey(crypto: WebCrypto, source: Uint8Array): Promise<GroupKey> {
  const bytes = new Uint8Array(source);
  return keyWithId(crypto, idOfHash(await hashOfKey(crypto, bytes)), bytes);
}

/** What the app may keep of a key that opens a slot. A device that is given it never takes it for the group's own. */
export const toKept = (crypto: WebCrypto, { bytes, secret }: GroupKey) =>
  bytes ? crypto.subtle.importKey('raw', bytes as BufferSource, 'AES-GCM', false, ['decrypt']) : secret();

export const newKey = (crypto: WebCrypto) => importKey(crypto, crypto.getRandomValues(new Uint8Array(KEY_BYTES)));

export async function hashOfKey(crypto: WebCrypto, bytes: Uint8Array): Promise<string> {
  return toBase64(new Uint8Array(await subtleOf(crypto).digest('SHA-256', joinBytes([utf8('syncline key\n'), bytes]))));
}

export const idOfHash = (hash: string) => toHex(fromBase64(hash).subarray(0, KEY_ID_BYTES));

export const keysMissingFrom = (held: readonly GroupKey[], keys: readonly GroupKey[]) => {
  const ids = new Set(held.map(({ id }) => id));
  return keys.filter(({ id }) => id && !ids.has(id) && ids.add(id));
};

export async function sealBox(
  crypto: WebCrypto,
  secret: CryptoKey,
  plain: Uint8Array,
  additionalData: Uint8Array,
  iv: Uint8Array = crypto.getRandomValues(new Uint8Array(NONCE_BYTES)),
  prefix: Uint8Array = new Uint8Array(0),
): Promise<Uint8Array> {
  const settings = { name: 'AES-GCM', iv, additionalData };
  const sealed = new Uint8Array(await crypto.subtle.encrypt(settings, secret, plain as BufferSource));
  const box = joinBytes([prefix, iv, sealed]);
  discard(sealed);
  return box;
}

/** Returns `undefined` if the key is another, or anything was altered. */
export async function openBox(crypto: WebCrypto, secret: CryptoKey, box: Uint8Array, additionalData: Uint8Array) {
  const settings = { name: 'AES-GCM', iv: box.subarray(0, NONCE_BYTES), additionalData };
  try {
    return new Uint8Array(await crypto.subtle.decrypt(settings, secret, box.subarray(NONCE_BYTES) as BufferSource));
  } catch {
    return undefined;
  }
}
