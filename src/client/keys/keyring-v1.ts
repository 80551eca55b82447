/** Opens a keyring of version 1, in which any one key opens all the others. None is written any more. */

import { check } from '../../protocol/keyring/link.ts';
import { fromBase64, utf8 } from '../bytes.ts';
import { type GroupKey, importKey, KEY_BYTES, openBox } from './aes.ts';
import type { Context } from './envelope.ts';
import type { Password } from './secrets.ts';
import { isPassword } from './ways.ts';

const MAX_KEYS = 16;

/** One of the group's keys, wrapped for a password. */
interface Slot {
  generation: number;
  salt: string;
  key: string;
}

export interface KeyringV1 {
  v: 1;
  /** Higher in a later keyring. */
  generation: number;
  passphrase: Slot;
  recovery?: Slot | undefined;
  /** For each key, the other keys in a box under it. */
  keys: string[];
}

export function isWhole({ generation, passphrase, recovery = passphrase, keys }: KeyringV1): boolean {
  try {
    const boxes = [passphrase.salt, passphrase.key, recovery.salt, recovery.key, ...keys].map(fromBase64);
    const areCounted = [generation, passphrase.generation, recovery.generation].every(Number.isInteger);
    return areCounted && Array.isArray(keys) && keys.length <= MAX_KEYS && boxes.every(({ length }) => length > 0);
  } catch {
    return false;
  }
}

/** Binds a box to its place in one keyring of one group, so that a server can alter or move nothing. */
function labelOf(group: string, { generation, passphrase, recovery, keys }: KeyringV1, index: number) {
  const slots = [passphrase, recovery].map((slot) => slot && [slot.generation, slot.salt, slot.key]);
  return utf8(JSON.stringify(['syncline keyring', 1, group, generation, ...slots, keys.length, index]));
}

/** Returns the keys, oldest first, or `undefined` if `secret` is not one of them and opens no slot. */
export async function openV1(
  context: Context,
  keyring: KeyringV1,
  secret: GroupKey | Password,
): Promise<GroupKey[] | undefined> {
  if (isPassword(secret)) return openSlot(context, keyring, secret);
  const { crypto, group } = context;
  for (const [index, box] of keyring.keys.entries()) {
    const plain = await openBox(crypto, await secret.secret(), fromBase64(box), labelOf(group, keyring, index));
    if (plain?.length !== (keyring.keys.length - 1) * KEY_BYTES) continue;
    const others: GroupKey[] = [];
    for (let at = 0; at < plain.length; at += KEY_BYTES)
      others.push(await importKey(crypto, plain.subarray(at, at + KEY_BYTES)));
    // The box of another key holds this key's bytes, which a later keyring needs.
    if (!secret.bytes && others[0]) return openV1(context, keyring, others[0]);
    return [...others.slice(0, index), secret, ...others.slice(index)];
  }
  return undefined;
}

async function openSlot(context: Context, keyring: KeyringV1, password: Password): Promise<GroupKey[] | undefined> {
  const slot = keyring[password.slot];
  if (!slot) return undefined;
  const wrapper = await (await password.stretch(slot.salt)).secret();
  const bytes = await openBox(context.crypto, wrapper, fromBase64(slot.key), utf8('syncline keyring slot'));
  if (!bytes) return undefined;
  const keys = await openV1(context, keyring, await importKey(context.crypto, bytes));
  check(keys, "was altered, or is another group's");
  return keys;
}
