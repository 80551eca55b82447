/** The changes to a keyring that an app can ask for. Each needs the server, and is done there first. */

import type { Slot } from '../../protocol/keyring/link.ts';
import { afterUpkeep, findSlot } from '../../protocol/keyring/roster.ts';
import { checkArgument, isTransient, SynclineError } from '../errors.ts';
import { putKeyring, type ServerKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import type { GroupKey } from './aes.ts';
import { type Edit, extend, newSecret } from './extend.ts';
import { requireMainKey } from './fit.ts';
import { despiteRaces, publishKeyring } from './keep.ts';
import type { Keyring, Opened } from './keyring.ts';
import { reconcileKeyring } from './reconcile.ts';
import type { Password } from './secrets.ts';
import { upgrade } from './upgrade.ts';
import { authorOf } from './upkeep.ts';
import { isKey, isPassword } from './ways.ts';

export const NOT_ENCRYPTED = 'The replica is not encrypted. Open it with a passphrase or a key.';

interface Settled {
  server: ServerKeyring | undefined;
  own: Keyring | undefined;
}

/** Resolves once the device and the server have one keyring, or none, and the device may change it. */
export async function requireSettled(task: Task): Promise<Settled> {
  const { keychain } = task;
  checkArgument(!keychain.isPlain, NOT_ENCRYPTED);
  const server = await reconcileKeyring(task);
  const mismatch = await keychain.keyMismatch();
  if (mismatch) throw mismatch;
  const own = await keychain.stored();
  if (!own && !server) await requireMainKey(task);
  return { server, own };
}

type Decide = (slots: readonly Slot[]) => Edit | undefined;

/** `decide` is given the slots, again if another device was first, and returns nothing if there is nothing to do. */
export function changeKeyring(task: Task, decide: Decide): Promise<void> {
  return despiteRaces(async () => publishEdit(task, await requireSettled(task), decide));
}

async function publishEdit(task: Task, { own, server }: Settled, decide: Decide): Promise<void> {
  if (!own?.chain) throw new SynclineError('not-found', 'The keyring has no such slot.');
  const { author, renew } = await authorOf(task, task.keychain.opened as Opened);
  const edit = decide(afterUpkeep(own.chain.head.slots, { renew }));
  if (!edit) return;
  const next = await extend(author, [own], { ...edit, renew });
  // A member's leaving is not kept: if a restore lost it, the device would have no slot with which to merge.
  if (task.keychain.role.membership && edit.remove?.includes(author.identity.keys.id))
    await putKeyring(task, next.text, server);
  else await publishKeyring(task, next, server);
}

interface NewSecret {
  secret: GroupKey | Password;
  label?: string | undefined;
  /** The code of a keyring of version 1, which becomes a slot of version 2 only with its secret. */
  recovery?: Password | undefined;
}

/** Adds a slot, in place of the passphrase or the recovery code if it is one. Returns its id. */
export async function addSecret(task: Task, { secret, label, recovery }: NewSecret): Promise<string> {
  const { settings, keychain } = task;
  const added = await newSecret(settings, secret, label === undefined ? undefined : { kind: 'unlock', label });
  const { id, kind } = added.slot;
  const before = keychain.passwords;
  const password = isPassword(secret) ? [secret] : [];
  const replace: Decide = (slots) => {
    const replaced = slots.filter((slot) => slot.kind === kind && kind !== 'unlock');
    return findSlot(slots, id) ? undefined : { add: [added], remove: replaced.map((slot) => slot.id) };
  };
  const attempt = async () => {
    const { server, own } = await requireSettled(task);
    const isGroupKey = isKey(secret) && secret.id !== undefined && keychain.keys.some((key) => key.id === secret.id);
    checkArgument(!isGroupKey, "The group's own key cannot be an unlock. Use a new one.");
    // If the reply is lost, the device then still finds its new slot.
    keychain.passwords = [...password, ...before];
    if (own?.chain) return publishEdit(task, { own, server }, replace);
    await publishKeyring(task, await upgrade(task, own, { added, passwords: before, recovery }), server);
  };
  await despiteRaces(attempt).catch((error) => {
    if (isTransient(error) && keychain.passwords !== before)
      throw new SynclineError(error.code, `${error.message} The change may have been made, so make it again.`, {
        status: error.status,
        cause: error,
      });
    keychain.passwords = before;
    throw error;
  });
  // A device that was not opened with the recovery code must not outlast a change of passphrase through it.
  const isKept = kind === 'passphrase' || before.some(({ slot }) => slot === kind);
  keychain.passwords = [...before.filter(({ slot }) => slot !== kind), ...(isKept ? password : [])];
  return id;
}
