/** Brings the device's keyring and the server's together. No key is forgotten, and neither goes back. */
import { isShared } from '../../protocol/keyring/chain.ts';
import { hasCode, type SynclineError } from '../errors.ts';
import { getKeyring, type ServerKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { compare } from './compare.ts';
import { extend } from './extend.ts';
import { joinUnasked, unrelated } from './join-keyrings.ts';
import { despiteRaces, keepKeyring, publishKeyring } from './keep.ts';
import { keyringConflict, lostSlot } from './keychain.ts';
import { type Keyring, type Opened, openKeyring, readKeyring, supersedes, Unreadable } from './keyring.ts';
import { upkeepOf } from './upkeep.ts';

const INCOMPLETE = "The keyring on the server lacks a key or a change of this device's, which may not replace it.";

/** Whether the device knows of something to settle, without being told by the server. */
export async function isUnsettled(task: Task): Promise<boolean> {
  const { keychain } = task;
  await keychain.follow();
  const stored = await keychain.stored();
  const { opened } = keychain;
  if (keychain.isPlain) return false;
  if (keychain.isLockedOut || keychain.hasLostSlot || keychain.verdict?.obstacle || opened?.text !== stored?.text)
    return true;
  return Boolean(opened && stored?.chain && (await upkeepOf(task, stored.chain, opened)));
}

/**
 * Returns the server's keyring as it is afterwards. It rejects if the device has no slot. Otherwise the keychain's verdict
 * says whether the device may upload.
 */
export function reconcileKeyring(task: Task): Promise<ServerKeyring | undefined> {
  const { keychain } = task;
  const { membership } = keychain.role;
  return despiteRaces(async () => {
    await membership?.refresh(task.signal);
    await keychain.follow();
    if (keychain.hasLostSlot && !membership) throw lostSlot(keychain.role);
    const own = await keychain.latest();
    const server = await getKeyring(task).catch((error) => askAsStranger(task, own, error));
    try {
      const current = keychain.isPlain ? server : await settle(task, own, server);
      keychain.verdict = { tag: current?.tag };
      return current;
    } catch (error) {
      if (!hasCode(error, 'keyring-conflict', 'unreadable-keyring', 'forbidden', 'locked-out')) throw error;
      keychain.verdict = { tag: server?.tag, obstacle: obstacleOf(error, own, server) };
      if (error.code === 'locked-out' || keychain.hasLostSlot) throw error;
      return server;
    }
  });
}

function obstacleOf(error: SynclineError, own: Keyring | undefined, server: ServerKeyring | undefined) {
  if (error instanceof Unreadable) return error.isJunk && !own ? undefined : keyringConflict(error.message);
  return error.code === 'forbidden' && error.status && server
    ? keyringConflict(`${INCOMPLETE} ${error.message}`)
    : error;
}

/** A restore from backup may have lost the group, or the user's joining. The keyring itself then shows that they belong. */
async function askAsStranger(
  task: Task,
  own: Keyring | undefined,
  refusal: unknown,
): Promise<ServerKeyring | undefined> {
  if (!own || !task.keychain.role.membership || task.keychain.hasLostSlot || !hasCode(refusal, 'forbidden'))
    throw refusal;
  await advance(task, own, undefined, { isPutBack: true }).catch((error) =>
    Promise.reject(hasCode(error, 'forbidden') ? refusal : error),
  );
  return getKeyring(task);
}

async function settle(task: Task, own: Keyring | undefined, server: ServerKeyring | undefined) {
  const { settings, keychain } = task;
  if (!server) return own && advance(task, own, server, { isPutBack: true });
  const theirs = own && own.text === server.keyring ? own : await readKeyring(settings, server.keyring, own);
  const relation = await compare(settings, own, theirs, keychain.keys);
  if (own && relation === 'earlier')
    return advance(task, own, server, { isPutBack: true }).catch(async (error) => {
      if (hasCode(error, 'forbidden') && (await mayGoOnBeside(task, own, theirs))) return server;
      throw error;
    });
  if (own?.chain && relation !== 'later')
    return advance(task, await joinUnasked(task, own, theirs, relation === 'fork'), server);

  if (supersedes(theirs, own) && (await openKeyring(settings, theirs, keychain.ways)))
    return advance(task, theirs, server);
  if (relation === 'unrelated') throw unrelated();
  // Only a chain that continues the device's own is known to be the group's.
  if (own?.chain && theirs.chain?.links.has(own.chain.head.id)) await keepKeyring(task, theirs);
  throw lostSlot(keychain.role);
}

/** A device that may not put its keyring back can still upload, if the server's has the same key and that is still good. */
async function mayGoOnBeside(task: Task, { chain }: Keyring, theirs: Keyring): Promise<boolean> {
  const { keychain, settings } = task;
  const newest = (await openKeyring(settings, theirs, keychain.ways))?.keys.at(-1);
  if (!newest || newest.id !== keychain.keys.at(-1)?.id) return false;
  return !chain || !(chain.head.isRotationDue || (await upkeepOf(task, chain, keychain.opened as Opened)));
}

/** Makes `best` the keyring of both sides, after a rotation if one is due. */
async function advance(
  task: Task,
  best: Keyring,
  server: ServerKeyring | undefined,
  { isPutBack = false } = {},
): Promise<ServerKeyring> {
  const { settings, keychain } = task;
  const opened = await openKeyring(settings, best, keychain.ways);
  const { chain } = best;
  const isServers = best.text === server?.keyring;
  if (isServers && opened?.keys.length) await keychain.advanceTo(opened);
  // The server takes links of keys that have since been renewed only under a current signature.
  const rotates = isPutBack && chain !== undefined && isShared(chain);
  const upkeep = opened && chain && (await upkeepOf(task, chain, opened, server?.upkeep, { rotates }));
  const isWhole = opened && opened.keys.length > 0 && keychain.keysBeyond(opened.keys).length === 0;
  // What is kept first still counts if the rotation fails.
  if (isServers && isWhole) await keepKeyring(task, best);
  if (upkeep) return publishKeyring(task, await extend(upkeep.author, [best], upkeep.edit), server);
  if (!isServers) return publishKeyring(task, best, server);
  if (isWhole) return server;
  throw keyringConflict(INCOMPLETE);
}
