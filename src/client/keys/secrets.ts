/** What a person or an app unlocks a group with: a key, a passphrase or a recovery code. */
import { fromBase64, isBytes, isOfType, utf8 } from '../bytes.ts';
import { checkArgument, SynclineError } from '../errors.ts';
import { type GroupKey, importKey, KEY_BYTES, subtleOf, type WebCrypto } from './aes.ts';

/** No keyring can ask for more: the number is part of the format, and not of the data. */
const PBKDF2_ROUNDS = 600_000;
/** Crockford's base 32, which has no I, L, O or U. */
const CODE_ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
const CODE_LENGTH = 24;
const MIN_PASSPHRASE_LENGTH = 8;

export interface Secret {
  /** A kept `replica.key`, one that `addUnlock` was given, or the group's own: 32 bytes, or an AES-GCM `CryptoKey`. */
  key?: Uint8Array | ArrayBuffer | CryptoKey | undefined;
  /** Opens the group's keyring. */
  passphrase?: string | undefined;
  /** Opens the group's keyring in place of a forgotten passphrase. */
  recoveryCode?: string | undefined;
}

/** A passphrase or a recovery code, in a form that scripts cannot read back. */
export interface Password {
  slot: 'passphrase' | 'recovery';
  /** Whether it may be set as a new one. */
  isLongEnough: boolean;
  /** Gives the key for a slot's salt, which is in base64. */
  stretch(salt: string): Promise<GroupKey>;
}

interface CryptoOption {
  /** WebCrypto, where the platform has none. */
  crypto?: WebCrypto;
}

export function generateKey({ crypto = globalThis.crypto }: CryptoOption = {}): Uint8Array {
  return crypto.getRandomValues(new Uint8Array(KEY_BYTES));
}

/** Turns a passphrase into a key. `salt` is no secret, but must differ between users: the group's name will do. */
export async function deriveKey(passphrase: string, salt: string, { crypto = globalThis.crypto }: CryptoOption = {}) {
  checkText('passphrase', passphrase);
  checkArgument(typeof salt === 'string' && salt !== '', 'salt must be text that differs between users.');
  // Normalize the passphrase, because devices encode a character such as "é" in different ways.
  return stretch(crypto, await importText(crypto, passphrase.normalize('NFC')), utf8(`syncline:1:${salt}`));
}

async function stretch(crypto: WebCrypto, material: CryptoKey, salt: Uint8Array): Promise<Uint8Array> {
  const settings = { name: 'PBKDF2', hash: 'SHA-256', iterations: PBKDF2_ROUNDS, salt };
  return new Uint8Array(await crypto.subtle.deriveBits(settings, material, KEY_BYTES * 8));
}

const importText = (crypto: WebCrypto, text: string) =>
  subtleOf(crypto).importKey('raw', utf8(text), 'PBKDF2', false, ['deriveBits']);

async function passwordOf(crypto: WebCrypto, slot: Password['slot'], text: string): Promise<Password> {
  const material = await importText(crypto, text);
  const keys = new Map<string, GroupKey>();
  return {
    slot,
    isLongEnough: [...text].length >= MIN_PASSPHRASE_LENGTH,
    async stretch(salt) {
      if (!keys.has(salt)) keys.set(salt, await importKey(crypto, await stretch(crypto, material, fromBase64(salt))));
      return keys.get(salt) as GroupKey;
    },
  };
}

export function requireLongEnough({ isLongEnough }: Password): void {
  checkArgument(isLongEnough, `A new passphrase needs at least ${MIN_PASSPHRASE_LENGTH} characters.`);
}

function checkText(name: string, text: unknown): asserts text is string {
  checkArgument(typeof text === 'string' && text !== '', `${name} must be text, and not empty.`);
}

export async function readPassphrase(crypto: WebCrypto, passphrase: unknown): Promise<Password> {
  checkText('passphrase', passphrase);
  // NFKC also makes full-width letters and non-breaking spaces, which some keyboards give, the usual ones.
  return passwordOf(crypto, 'passphrase', passphrase.normalize('NFKC'));
}

export function generateRecoveryCode(crypto: WebCrypto): string {
  const bytes = crypto.getRandomValues(new Uint8Array(CODE_LENGTH));
  const code = Array.from(bytes, (byte) => CODE_ALPHABET[byte % CODE_ALPHABET.length]).join('');
  return code.replace(/.{4}(?!$)/g, '$&-');
}

/** Takes a code as a person copies it: in any case, with any spaces and dashes, and with O for 0 or I and L for 1. */
export async function readRecoveryCode(crypto: WebCrypto, typed: unknown): Promise<Password> {
  checkText('recoveryCode', typed);
  const bare = typed.normalize('NFKC').replace(/[\s\p{P}\p{Cf}\u2212]/gu, '');
  const code = bare.toUpperCase().replace(/O/g, '0').replace(/[IL]/g, '1');
  if (code.length !== CODE_LENGTH) {
    const detail = `A recovery code has ${CODE_LENGTH} letters and digits, and this one has ${code.length}.`;
    throw new SynclineError('wrong-passphrase', detail);
  }
  return passwordOf(crypto, 'recovery', code);
}

export async function readKey(crypto: WebCrypto, key: unknown): Promise<GroupKey> {
  // A passkey gives its bytes as an ArrayBuffer.
  if (isOfType(key, 'ArrayBuffer')) return readKey(crypto, new Uint8Array(key as ArrayBuffer));
  if (isBytes(key) && key.length === KEY_BYTES) return importKey(crypto, key);
  const secret = key as CryptoKey;
  const algorithm = secret?.algorithm as AesKeyAlgorithm | undefined;
  checkArgument(
    algorithm?.name === 'AES-GCM' && algorithm.length === KEY_BYTES * 8 && secret.usages.includes('decrypt'),
    `key must be a Uint8Array of ${KEY_BYTES} bytes, or an AES-256-GCM CryptoKey that may decrypt. For text, use passphrase.`,
  );
  const subtle = subtleOf(crypto);
  const opensOnly = !secret.usages.includes('encrypt');
  if (!secret.extractable) return { id: undefined, bytes: undefined, secret: async () => secret, opensOnly };
  return importKey(crypto, new Uint8Array(await subtle.exportKey('raw', secret)));
}

/** Returns `undefined` if no secret is named. */
export async function readSecret(crypto: WebCrypto, secret: Secret): Promise<GroupKey | Password | undefined> {
  const { key, passphrase, recoveryCode } = secret;
  const given = [key, passphrase, recoveryCode].filter((value) => value !== undefined);
  checkArgument(given.length <= 1, 'Give only one of key, passphrase and recoveryCode.');
  const named = ['key', 'passphrase', 'recoveryCode'].find((name) => name in Object(secret));
  // A variable that was never set must not turn encryption off.
  checkArgument(given.length === 1 || !named, `${named} is undefined. To do without encryption, leave it out.`);
  if (passphrase !== undefined) return readPassphrase(crypto, passphrase);
  if (recoveryCode !== undefined) return readRecoveryCode(crypto, recoveryCode);
  return key === undefined ? undefined : readKey(crypto, key);
}

export function wrongPassword({ slot }: Password, addition = ''): SynclineError {
  const detail =
    slot === 'passphrase'
      ? 'The passphrase is wrong. Capitals count, and so does a space at its start or end.'
      : 'The recovery code is wrong, or a newer one has replaced it.';
  return new SynclineError('wrong-passphrase', detail + addition);
}
