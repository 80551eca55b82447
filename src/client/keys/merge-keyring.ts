/** Ends a conflict of keyrings with a secret that the app gives. */

import { isShared } from '../../protocol/keyring/chain.ts';
import { SynclineError } from '../errors.ts';
import { getKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import type { GroupKey } from './aes.ts';
import { createCipher } from './cipher.ts';
import { extend } from './extend.ts';
import { joinWithBoth } from './join-keyrings.ts';
import { despiteRaces, publishKeyring } from './keep.ts';
import { keyringConflict, lostSlot, opensAny } from './keychain.ts';
import { type Keyring, type Opened, openKeyring, readKeyring } from './keyring.ts';
import { wrongSecret } from './latest.ts';
import { reconcileKeyring } from './reconcile.ts';
import type { Password } from './secrets.ts';
import { upgrade } from './upgrade.ts';
import { authorOf } from './upkeep.ts';
import { isKey } from './ways.ts';

/** Puts the device's keys and slots, and those that `secret` gives, into one keyring. */
export function mergeKeyring(task: Task, secret: GroupKey | Password): Promise<void> {
  const { keychain, settings } = task;
  return despiteRaces(async () => {
    const server = (await reconcileKeyring(task).catch(() => undefined)) ?? (await getKeyring(task));
    if (keychain.hasLostSlot) throw lostSlot(keychain.role);
    if (!server) throw new SynclineError('no-keyring', 'The group has no keyring to merge with.');
    const stored = await keychain.latest();
    const theirs = await readKeyring(settings, server.keyring, stored);
    if (theirs.chain && isShared(theirs.chain))
      throw keyringConflict('The group has members now. Open it through an account.');
    const other = await openKeyring(settings, theirs, [secret]);
    const isOne = stored?.text === theirs.text;
    if (other && isOne) return;
    if (!other && !(isOne && (await isStrayKey(task, secret)))) throw wrongSecret(secret);

    const own = stored?.chain ? stored : await upgrade(task, stored, { passwords: keychain.passwords });
    const ours = (await openKeyring(settings, own, keychain.ways)) as Opened;
    const merged: Keyring =
      other && theirs.chain
        ? await joinWithBoth(task, [own, ours], [theirs, other])
        : await withKeys(task, [own, ours], other?.keys ?? [secret as GroupKey]);
    await publishKeyring(task, merged, server);
  });
}

/** A key that is in no keyring may be one that an older client wrote messages with. */
const isStrayKey = ({ settings, reader }: Task, secret: GroupKey | Password) =>
  isKey(secret) && opensAny(createCipher(settings.crypto, [secret]), reader);

async function withKeys(task: Task, [own, ours]: [Keyring, Opened], keys: readonly GroupKey[]): Promise<Keyring> {
  const { author } = await authorOf(task, ours);
  return extend({ ...author, keys: [...keys, ...author.keys] }, [own], { rotates: true });
}
