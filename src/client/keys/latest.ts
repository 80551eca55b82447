/** Checks a secret against the later of the stored keyring and the server's, so that one which was replaced is refused. */

import { type Chain, contains, isShared } from '../../protocol/keyring/chain.ts';
import { survivorsOf } from '../../protocol/keyring/merge.ts';
import { findSlot } from '../../protocol/keyring/roster.ts';
import { hasCode, isTransient, SynclineError } from '../errors.ts';
import { getKeyring, type ServerKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { despiteMove } from '../sync/tenant.ts';
import { abort, withController } from '../waiting.ts';
import { compare } from './compare.ts';
import { keepKeyring } from './keep.ts';
import { keyringConflict } from './keychain.ts';
import { type Keyring, type Opened, openKeyring, readKeyring, Unreadable } from './keyring.ts';
import { wrongPassword } from './secrets.ts';
import { isPassword, isSlotFinder, type Way } from './ways.ts';

/** How long a device that could do without the server waits for it. */
export const MOMENT_MS = 1500;
export const tooSlow = () => new SynclineError('offline', 'The server is slow to answer.');

/** The device's own copy of a deleted group still opens. */
export const readServerKeyring = (task: Task): Promise<ServerKeyring | undefined> =>
  despiteMove(task, getKeyring).catch((error) => (hasCode(error, 'group-deleted') ? undefined : Promise.reject(error)));

/** For a question that the device can do without, so that it is told at once when it is offline. */
export const withoutRetries = (task: Task): Task => ({ ...task, settings: { ...task.settings, retries: 0 } });

/** Rejects with `offline` unless `work` is done within a moment. */
export function withinAMoment<T>(task: Task, work: (task: Task) => Promise<T>): Promise<T> {
  return withController(task.signal, (controller) => {
    const timer = setTimeout(() => abort(controller, tooSlow()), MOMENT_MS);
    return work({ ...withoutRetries(task), signal: controller.signal }).finally(() => clearTimeout(timer));
  });
}

export function wrongSecret(way: Way, addition = ''): SynclineError {
  if (isSlotFinder(way)) return new SynclineError('forbidden', 'The user has no slot in the keyring.');
  if (isPassword(way)) return wrongPassword(way, addition);
  return new SynclineError('wrong-key', `The key does not open the keyring.${addition}`);
}

/** Opens a keyring that comes from the server, and refuses a secret that has no slot in it. */
export async function requireSlot(task: Task, keyring: Keyring, way: Way): Promise<Opened> {
  const opened = await openKeyring(task.settings, keyring, [way]);
  if (!opened) throw wrongSecret(way);
  if (opened.keys.length === 0) throw new Unreadable('does not give this slot its key');
  return opened;
}

/** For a store that has a keyring. Whatever is left to settle, the next sync does. */
export async function openLatest(task: Task, own: Keyring, way: Way): Promise<Opened> {
  const { settings, keychain } = task;
  const readTheirs = async (asking: Task) => {
    const server = await readServerKeyring(asking);
    return server && server.keyring !== own.text ? readKeyring(settings, server.keyring, own) : undefined;
  };
  const [ours, atOnce] = await Promise.all([
    openKeyring(settings, own, [way]),
    withinAMoment(task, readTheirs).catch(() => null),
  ]);
  const waitLonger = () =>
    readTheirs(withoutRetries(task)).catch((error) => {
      throw isTransient(error) ? wrongSecret(way, ' If it was changed on another device, go online first.') : error;
    });
  const theirs = atOnce === null && !ours ? await waitLonger() : atOnce;
  const other = theirs && (await openKeyring(settings, theirs, [way]).catch(() => undefined));
  const keys = [...keychain.keys, ...((ours ?? other)?.keys ?? [])];
  const relation = theirs ? await compare(settings, own, theirs, keys) : 'earlier';

  if (theirs && relation === 'later') {
    if (other?.keys.length) return other;
    // From now on the old secret is refused offline too.
    if (!other && own.chain && theirs.chain && contains(theirs.chain, own.chain)) await keepKeyring(task, theirs);
    if (!other) throw wrongSecret(way);
  }
  if (ours?.keys.length) return ours;
  if (!theirs || !other?.keys.length || relation === 'earlier') throw wrongSecret(way);
  // Only a member's own key can be in a keyring that was made apart, as by an adoption.
  if (relation === 'unrelated' && isSlotFinder(way) && !(own.chain && isShared(own.chain))) return other;
  if (relation === 'unrelated')
    throw keyringConflict(
      "This opens the server's keyring, which was made apart from the device's. Open the replica with the device's own secret, and call mergeKeyring.",
    );
  const slots = survivorsOf((own.chain as Chain).head, (theirs.chain as Chain).head);
  if (!findSlot(slots, other.identity?.keys.id)) throw wrongSecret(way);
  return other;
}
