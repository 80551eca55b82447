/** The first line of a keyring of version 2: the newest key wrapped for each slot, and the earlier keys under that. */

import { joinBytes } from '../../protocol/bytes.ts';
import { KEYRING_VERSION } from '../../protocol/keyring/chain.ts';
import type { Slot } from '../../protocol/keyring/link.ts';
import { fromBase64, fromHex, toBase64, toHex, utf8 } from '../bytes.ts';
import {
  type GroupKey,
  importKey,
  KEY_BYTES,
  KEY_ID_BYTES,
  keyWithId,
  openBox,
  sealBox,
  type WebCrypto,
} from './aes.ts';
import { type Identity, identityOf, wrapFor } from './identity.ts';
import type { Password } from './secrets.ts';
import { isPassword } from './ways.ts';

const ENTRY_BYTES = KEY_ID_BYTES + KEY_BYTES;
/** A merge may leave several passphrases. Each takes a while to try, so no keyring can ask for more. */
const MAX_PASSWORDS = 4;

export interface Context {
  crypto: WebCrypto;
  group: string;
}

/** How a secret gets at its slot's seed. */
export interface Lock {
  box?: string | undefined;
  password?: Password['slot'] | undefined;
  salt?: string | undefined;
}

export interface Envelope {
  v: typeof KEYRING_VERSION;
  slots: Record<string, Lock & { wrapped: string }>;
  earlier: string;
}

/** The slot that a device has, and the key that opened its box. */
export interface Entrance {
  identity: Identity;
  opener?: GroupKey;
}

const isBase64 = (value: unknown) =>
  typeof value === 'string' && value.length % 4 === 0 && /^[\dA-Za-z+/]*={0,2}$/.test(value);

/** Whoever signs a link chooses its envelope, so one that makes no sense counts as empty. */
export function toEnvelope({ slots, earlier }: Envelope): Envelope {
  const isWhole = ([, lock]: [string, Envelope['slots'][string]]) =>
    [lock?.wrapped, lock?.box ?? '', lock?.salt ?? ''].every(isBase64);
  const whole = Object.entries(slots ?? {}).filter(isWhole);
  return { v: KEYRING_VERSION, slots: Object.fromEntries(whole), earlier: isBase64(earlier) ? earlier : '' };
}

const labelOf = (what: string, { group }: Context) => utf8(`syncline ${what}\n${group}`);

export async function lockSeed(context: Context, opener: GroupKey, seed: Uint8Array): Promise<string> {
  return toBase64(await sealBox(context.crypto, await opener.secret(), seed, labelOf('seed', context)));
}

/** Finds the slot whose box `secret` opens. */
export async function enter(
  context: Context,
  { slots }: Envelope,
  secret: GroupKey | Password,
): Promise<Entrance | undefined> {
  const locks = Object.entries(slots).filter(
    ([, lock]) => lock.box && (!isPassword(secret) || lock.password === secret.slot),
  );
  for (const [id, { box = '', salt = '' }] of isPassword(secret) ? locks.slice(0, MAX_PASSWORDS) : locks) {
    const opener = isPassword(secret) ? await secret.stretch(salt) : secret;
    const seed = await openBox(context.crypto, await opener.secret(), fromBase64(box), labelOf('seed', context));
    const identity = seed?.length === KEY_BYTES && (await identityOf(seed));
    if (identity && identity.keys.id === id) return { identity, opener };
  }
  return undefined;
}

/** Returns the keys, oldest first, or none if the envelope is spoilt. */
export async function unwrapKeys(
  context: Context,
  { slots, earlier }: Envelope,
  identity: Identity,
): Promise<GroupKey[]> {
  const { crypto, group } = context;
  const bytes = await identity.unwrap(slots[identity.keys.id]?.wrapped ?? '', group);
  if (bytes?.length !== KEY_BYTES) return [];
  const newest = await importKey(crypto, bytes);
  const list = await openBox(crypto, await newest.secret(), fromBase64(earlier), labelOf('earlier keys', context));
  if (!list || list.length % ENTRY_BYTES !== 0) return [];
  const keys = Array.from({ length: list.length / ENTRY_BYTES }, (_, index) => {
    const entry = list.subarray(index * ENTRY_BYTES, (index + 1) * ENTRY_BYTES);
    return keyWithId(crypto, toHex(entry.subarray(0, KEY_ID_BYTES)), entry.subarray(KEY_ID_BYTES));
  });
  return [...keys, newest];
}

/** Wraps the last of `keys` for every slot. What `kept` has wrapped stays, so it must be for that key. */
export async function sealEnvelope(
  context: Context,
  slots: readonly Slot[],
  locks: Record<string, Lock>,
  keys: readonly GroupKey[],
  kept: Envelope | undefined,
): Promise<string> {
  const newest = keys.at(-1)?.bytes as Uint8Array;
  const results = await Promise.allSettled(
    slots.map((slot) => kept?.slots[slot.id]?.wrapped || wrapFor(slot, newest, context.group)),
  );
  // One member's bad public key must stop nobody else's rotation.
  const wrapped = results.map((result) => (result.status === 'fulfilled' ? result.value : ''));
  if (!wrapped.some(Boolean)) throw (results[0] as PromiseRejectedResult).reason;
  const wraps = Object.fromEntries(slots.map(({ id }, at) => [id, { ...locks[id], wrapped: wrapped[at] }]));
  return JSON.stringify({
    v: KEYRING_VERSION,
    slots: wraps,
    earlier: kept?.earlier ?? (await sealEarlier(context, keys)),
  });
}

async function sealEarlier(context: Context, keys: readonly GroupKey[]): Promise<string> {
  const list = joinBytes(keys.slice(0, -1).flatMap(({ id, bytes }) => [fromHex(id as string), bytes as Uint8Array]));
  const newest = await (keys.at(-1) as GroupKey).secret();
  return toBase64(await sealBox(context.crypto, newest, list, labelOf('earlier keys', context)));
}
