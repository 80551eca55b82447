/** One signed change to a keyring of version 2. docs/contribute/keys.md has the design, and the formats' page the bytes. */
import { ACCESS_LEVELS, type Access } from '../headers.ts';
import { fromBase64, toBase64, toHex, utf8 } from '../text.ts';

export const SECRET_KINDS = ['passphrase', 'recovery', 'unlock', 'data-key'] as const;
const SLOT_KINDS = [...SECRET_KINDS, 'member', 'invitation'] as const;
export const MAX_NAME_LENGTH = 200;
/** What an account's keyring has in place of a group's name. No group can have it. */
export const ACCOUNT_NAME = '/account';

export interface PublicKeys {
  /** The Ed25519 key that signs. */
  id: string;
  /** The X25519 key that the group's key is wrapped for. */
  wrapKey: string;
}

export interface Slot extends PublicKeys {
  kind: (typeof SLOT_KINDS)[number];
  access: Access;
  /** The member, or an invitation's inviter. */
  user?: string | undefined;
  label?: string | undefined;
  /** An invitation's end, in milliseconds since 1970. */
  expiresAt?: number | undefined;
}

/** An account's new keys, which replace the key `from` in every group. */
export interface Renewal extends PublicKeys {
  from: string;
  /** By the old key and by the new one. */
  signatures: [string, string];
}

/** What only the server knows of a group's members. */
export interface Upkeep {
  erased?: string[] | undefined;
  renew?: Renewal[] | undefined;
}

export interface Change extends Upkeep {
  add?: Slot[] | undefined;
  remove?: string[] | undefined;
  setAccess?: { id: string; access: Access } | undefined;
}

export interface LinkBody extends Change {
  group: string;
  /** None for the first link, and two for a merge. */
  parents: string[];
  by: string;
  /** The hashes of the envelope, and of the new key if the link makes one. */
  envelope: string;
  key?: string | undefined;
  /** In a first link: what a new group is named after, or the ids of the keys that the group had before. */
  nonce?: string | undefined;
  follows?: string[] | undefined;
  /** In an account's keyring: the user's keys that the new key gives. */
  account?: (PublicKeys & { user: string; renewals: Renewal[] }) | undefined;
}

/** The message ends a sentence that begins with "The keyring". */
export class KeyringError extends Error {}

export function check(isValid: unknown, otherwise: string): asserts isValid {
  if (!isValid) throw new KeyringError(otherwise);
}

export const sha256 = async (bytes: Uint8Array) =>
  new Uint8Array(await crypto.subtle.digest('SHA-256', bytes as BufferSource));

export const hashOf = async (text: string) => toBase64(await sha256(utf8(text)));

/** Each kind of signed text starts in its own way, so that no signature can serve as another. */
export const SIGNED = {
  link: (body: string) => `syncline link\n${body}`,
  renewal: ({ from, id, wrapKey }: Omit<Renewal, 'signatures'>) => `syncline renewal\n${from}\n${id}\n${wrapKey}`,
  invitation: (group: string, user: string) => `syncline invitation\n${group}\n${user}`,
};

export async function isSignedBy(id: string, text: string, signature: string | undefined): Promise<boolean> {
  try {
    const key = await crypto.subtle.importKey('raw', fromBase64(id), 'Ed25519', false, ['verify']);
    return await crypto.subtle.verify('Ed25519', key, fromBase64(signature ?? ''), utf8(text));
  } catch {
    return false;
  }
}

/** In the order of their signatures. */
export const signersOf = ({ by, add = [], account }: LinkBody) => [
  ...new Set([by, ...add.map(({ id }) => id), ...(account ? [account.id] : [])]),
];

export async function checkSignatures(body: LinkBody, text: string, signatures: string[]): Promise<void> {
  const signers = signersOf(body);
  const renewals = [...(body.renew ?? []), ...(body.account?.renewals ?? [])];
  const results = await Promise.all([
    ...signers.map((id, at) => isSignedBy(id, SIGNED.link(text), signatures[at])),
    ...renewals.flatMap((renewal) =>
      [renewal.from, renewal.id].map((id, at) => isSignedBy(id, SIGNED.renewal(renewal), renewal.signatures[at])),
    ),
  ]);
  check(signatures.length === signers.length && results.every(Boolean), 'was altered');
}

/** A user's new group has this name, so nobody else can make it, and making it shows nothing of other groups. */
export const nameAfter = async (firstSigner: string, nonce: string) =>
  `shared-${toHex(await sha256(utf8(`syncline group\n${firstSigner}\n${nonce}`))).slice(0, 32)}`;

export const isNamedAfterSigner = (group: string) => /^shared-[\da-f]{32}$/.test(group);

type Test = (value: unknown) => boolean;

/** 32 bytes, in the only spelling that base64 has for them, since keys are compared as text. */
const isKey: Test = (value) => typeof value === 'string' && /^[\dA-Za-z+/]{42}[AEIMQUYcgkosw048]=$/.test(value);
export const isName: Test = (value) =>
  typeof value === 'string' && value !== '' && value.length <= MAX_NAME_LENGTH && !/[\0\p{Cs}]/u.test(value);
const oneOf = (values: readonly unknown[]) => (value: unknown) => values.includes(value);
const optional = (test: Test) => (value: unknown) => value === undefined || test(value);
const listOf = (test: Test) => (value: unknown) => Array.isArray(value) && value.every(test);
const shape = (tests: Record<string, Test>) => (value: unknown) =>
  typeof value === 'object' &&
  value !== null &&
  Object.keys(value).every((name) => Object.hasOwn(tests, name)) &&
  Object.entries(tests).every(([name, test]) => test((value as Record<string, unknown>)[name]));

// The server's schema library would double the browser bundle.
const KEYS = { id: isKey, wrapKey: isKey };
const isAccess = oneOf(ACCESS_LEVELS);
// Every group of the user takes a renewal in, so it may hold nothing more.
const isPair: Test = (value) => listOf(isName)(value) && (value as string[]).length === 2;
const isRenewal = shape({ ...KEYS, from: isKey, signatures: isPair });
const isSlot = shape({
  ...KEYS,
  kind: oneOf(SLOT_KINDS),
  access: isAccess,
  user: optional(isName),
  label: optional(isName),
  expiresAt: optional((value) => Number.isInteger(value) && new Date(value as number).getTime() >= 0),
});
const isBody = shape({
  group: isName,
  parents: listOf(isKey),
  by: isKey,
  envelope: isKey,
  key: optional(isKey),
  nonce: optional(isName),
  follows: optional(listOf(isName)),
  account: optional(shape({ ...KEYS, user: isName, renewals: listOf(isRenewal) })),
  add: optional(listOf(isSlot)),
  remove: optional(listOf(isKey)),
  setAccess: optional(shape({ id: isKey, access: isAccess })),
  erased: optional(listOf(isKey)),
  renew: optional(listOf(isRenewal)),
});

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new KeyringError('is damaged');
  }
}

export function parseBody(text: string): LinkBody {
  const body = parseJson(text);
  check(isBody(body), 'is damaged');
  return body as LinkBody;
}
