/** A keyring of either version, as the server and the store keep it: read, verified and opened. */

import { type Chain, contains, isShared, KEYRING_VERSION, readChain } from '../../protocol/keyring/chain.ts';
import { KeyringError, parseJson, sha256 } from '../../protocol/keyring/link.ts';
import { isSecret } from '../../protocol/keyring/roster.ts';
import { fromBase64, fromUtf8, toHex } from '../bytes.ts';
import { SynclineError } from '../errors.ts';
import { type GroupKey, hashOfKey, idOfHash } from './aes.ts';
import { type Context, type Entrance, type Envelope, enter, toEnvelope, unwrapKeys } from './envelope.ts';
import { isWhole, type KeyringV1, openV1 } from './keyring-v1.ts';
import { isSlotFinder, type Way } from './ways.ts';

const TAG_BYTES = 16;

export interface Keyring {
  /** In base64. */
  text: string;
  tag: string;
  header: Envelope | KeyringV1;
  /** Version 1 has none. */
  chain: Chain | undefined;
}

export interface Opened extends Partial<Entrance> {
  text: string;
  /** Left out where only the store's text was read, as at a launch. */
  keyring?: Keyring;
  /** Oldest first. There are none if the slot is there and the envelope is spoilt. */
  keys: readonly GroupKey[];
}

export class Unreadable extends SynclineError {
  /** The value is no keyring at all, and so holds no key that could be lost. */
  readonly isJunk: boolean;

  constructor(why: string, isJunk = false) {
    super('unreadable-keyring', `The keyring ${why}.${why.includes('Update') ? '' : ' Restore an earlier version.'}`);
    this.isJunk = isJunk;
  }
}

function explain(error: unknown): never {
  throw error instanceof KeyringError ? new Unreadable(error.message) : error;
}

/** Reads only the first line, which is all that a launch needs. */
function headerOf(text: string): Envelope | KeyringV1 {
  let header: Envelope | KeyringV1 | undefined;
  try {
    header = parseJson(atob(text).split('\n', 1)[0] as string) as typeof header;
  } catch {}
  if (header?.v === KEYRING_VERSION) return toEnvelope(header);
  if (header?.v === 1 && isWhole(header)) return header;
  if (Number(header?.v) > KEYRING_VERSION) throw new Unreadable('is from a newer client. Update the app');
  throw new Unreadable('is damaged', true);
}

/** Verifies all that `trusted` does not already vouch for. */
export async function readKeyring(
  { group }: Context,
  text: string,
  ...trusted: (Keyring | undefined)[] | ['all']
): Promise<Keyring> {
  const header = headerOf(text);
  const bytes = fromBase64(text);
  const heads =
    trusted[0] === 'all' ? 'all' : (trusted as Keyring[]).flatMap((keyring) => keyring?.chain?.head.id ?? []);
  const chain = header.v === 1 ? undefined : await readChain(fromUtf8(bytes), group, heads).catch(explain);
  const tag = toHex((await sha256(bytes)).subarray(0, TAG_BYTES));
  return { text, chain, tag, header: chain ? fitToChain(header as Envelope, chain) : header };
}

/** Any member may write an envelope, so only the chain says who has a slot, and which of those a secret opens. */
function fitToChain(envelope: Envelope, { head }: Chain): Envelope {
  const entries = head.slots.map((slot) => {
    const { wrapped = '', ...lock } = envelope.slots[slot.id] ?? {};
    return [slot.id, { ...(isSecret(slot) && lock), wrapped }];
  });
  return { ...envelope, slots: Object.fromEntries(entries) };
}

/** Whether a device that has `held` may go on to `next`. An upgrade and an adoption start a new chain. */
export function supersedes(next: Keyring, held: Keyring | undefined): boolean {
  if (held?.header.v === 1 && next.header.v === 1) return next.header.generation >= held.header.generation;
  if (!held?.chain || !next.chain) return !held?.chain;
  return contains(next.chain, held.chain) || (isShared(next.chain) && !isShared(held.chain));
}

/** Opens a keyring that the device has stored, and so trusts, in the first of `ways` that has a slot. */
export async function openStored(
  context: Context,
  text: string,
  ways: readonly Way[],
  header = headerOf(text),
): Promise<Opened | undefined> {
  for (const way of ways) {
    const opened = await openHeader(context, header, way).catch(explain);
    if (opened) return { ...opened, text };
  }
  return undefined;
}

async function openHeader(context: Context, header: Envelope | KeyringV1, way: Way) {
  if (header.v === 1) {
    const keys = isSlotFinder(way) ? undefined : await openV1(context, header, way);
    return keys && { keys };
  }
  const entrance = isSlotFinder(way) ? { identity: await way(header.slots) } : await enter(context, header, way);
  const { identity } = entrance ?? {};
  return identity && { ...entrance, identity, keys: await unwrapKeys(context, header, identity) };
}

/** Gives no keys unless the newest is the one that the chain has signed, and each is the one that its id names. */
export async function openKeyring(
  context: Context,
  keyring: Keyring,
  ways: readonly Way[],
): Promise<Opened | undefined> {
  const { text, header, chain } = keyring;
  const opened = await openStored(context, text, ways, header);
  if (!opened || !chain) return opened && { ...opened, keyring };
  const hashes = await Promise.all(opened.keys.map(({ bytes }) => hashOfKey(context.crypto, bytes as Uint8Array)));
  const areSound =
    hashes.at(-1) === chain.rotation.body.key && hashes.every((hash, at) => idOfHash(hash) === opened.keys[at]?.id);
  return { ...opened, keyring, keys: areSound ? opened.keys : [] };
}
