/** Writes the next keyring: one more link, and a new envelope. */

import { type Chain, stepOf } from '../../protocol/keyring/chain.ts';
import {
  type Change,
  hashOf,
  KeyringError,
  type LinkBody,
  SIGNED,
  type Slot,
  signersOf,
} from '../../protocol/keyring/link.ts';
import { afterUpkeep, findSlot, isMember, mayWrite } from '../../protocol/keyring/roster.ts';
import { toBase64, utf8 } from '../bytes.ts';
import { checkArgument, SynclineError } from '../errors.ts';
import { type GroupKey, hashOfKey, keysMissingFrom, newKey } from './aes.ts';
import { type Context, type Envelope, type Lock, lockSeed, sealEnvelope } from './envelope.ts';
import { type Identity, identityOf, newSeed } from './identity.ts';
import { type Keyring, readKeyring } from './keyring.ts';
import type { Password } from './secrets.ts';
import { isPassword } from './ways.ts';

const SALT_BYTES = 16;

/** A slot to add. It signs the link too. */
export interface Newcomer {
  identity: Identity;
  slot: Slot;
  lock?: Lock | undefined;
}

export interface Edit extends Omit<Change, 'add'>, Pick<LinkBody, 'nonce'> {
  add?: Newcomer[] | undefined;
  /** Makes a new key though no slot has ended. */
  rotates?: boolean | undefined;
}

/** Gives an account's new key its user's key pair. */
export type Certify = (
  chains: Chain[],
  keys: readonly GroupKey[],
) => Promise<{ account: LinkBody['account']; identity: Identity }>;

export interface Author extends Context {
  identity: Identity;
  /** All that the keyring is to hold. Unless the link rotates, the last must be the parent's newest. */
  keys: readonly GroupKey[];
  certify?: Certify | undefined;
}

export async function newSecret(
  context: Context,
  secret: GroupKey | Password,
  fields?: Pick<Slot, 'kind' | 'label'>,
): Promise<Newcomer> {
  const seed = newSeed();
  const salt = toBase64(context.crypto.getRandomValues(new Uint8Array(SALT_BYTES)));
  const box = await lockSeed(context, isPassword(secret) ? await secret.stretch(salt) : secret, seed);
  const identity = await identityOf(seed);
  return {
    identity,
    slot: { ...identity.keys, kind: isPassword(secret) ? secret.slot : 'unlock', access: 'manage', ...fields },
    lock: isPassword(secret) ? { box, password: secret.slot, salt } : { box },
  };
}

/** With no parent it starts a keyring, and with two it merges them. It rotates whenever that is due and the author may. */
export async function extend(author: Author, parents: Keyring[], edit: Edit): Promise<Keyring> {
  try {
    return await readKeyring(author, toBase64(utf8(await write(author, parents, edit))), ...parents);
  } catch (error) {
    if (!(error instanceof KeyringError)) throw error;
    throw new SynclineError('forbidden', `The change was not made, because the keyring then ${error.message}.`);
  }
}

async function write(author: Author, parents: Keyring[], { add = [], rotates, ...change }: Edit): Promise<string> {
  const { crypto, group, identity, certify } = author;
  const chains = parents.map(({ chain }) => chain as Chain);
  const heads = chains.map(({ head }) => head);
  const body: LinkBody = {
    group,
    parents: heads.map(({ id }) => id),
    by: identity.keys.id,
    ...withoutEmptyLists({ ...change, add: add.map(({ slot }) => slot) }),
    envelope: '',
  };
  const signers = [identity, ...add.map((newcomer) => newcomer.identity)];

  let { keys } = author;
  const [only] = heads.length === 1 ? heads : [];
  const slot = only && findSlot(afterUpkeep(only.slots, body), body.by);
  const mayRotate = mayWrite(slot) && !(isMember(slot) && body.remove?.includes(body.by));
  if (!only || (mayRotate && (rotates || stepOf(heads, body).isRotationDue))) {
    checkArgument(
      keys.every(({ bytes }) => bytes),
      'A non-extractable key cannot be wrapped. Unlock the replica with its passphrase.',
    );
    if (heads.length === 0 && keys.length > 0) body.follows = keys.map(({ id }) => id as string);
    const key = await newKey(crypto);
    keys = [...keysMissingFrom([], keys), key];
    body.key = await hashOfKey(crypto, key.bytes as Uint8Array);
    const certified = await certify?.(chains, keys);
    body.account = certified?.account;
    if (certified) signers.push(certified.identity);
  }

  const envelopes = parents.map(({ header }) => header as Envelope);
  const locks = Object.assign(
    {},
    ...envelopes.map(({ slots }) => slots),
    ...add.map(({ slot, lock }) => ({ [slot.id]: lock })),
  );
  const envelope = await sealEnvelope(
    author,
    stepOf(heads, body).slots,
    locks,
    keys,
    body.key ? undefined : envelopes[0],
  );
  const text = JSON.stringify({ ...body, envelope: await hashOf(envelope) });
  const sign = (id: string) => signers.find(({ keys }) => keys.id === id)?.sign(SIGNED.link(text));
  const earlier = new Set(chains.flatMap(({ links }) => Array.from(links.values(), ({ line }) => line)));
  return [envelope, ...earlier, [text, ...(await Promise.all(signersOf(body).map(sign)))].join('\t')].join('\n');
}

const withoutEmptyLists = (change: Change): Change =>
  Object.fromEntries(Object.entries(change).filter(([, value]) => !Array.isArray(value) || value.length > 0));
