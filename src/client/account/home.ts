/** The account's own keyring. It lives in a replica that has no messages, which gives it a store, tabs and wiping. */
import { ACCOUNT_NAME, parseBody } from '../../protocol/keyring/link.ts';
import { fromBase64, fromUtf8 } from '../bytes.ts';
import { openDefaultStore, storeOf } from '../default-store.ts';
import { checkArgument, wrongAccount } from '../errors.ts';
import { reconcileKeyring } from '../keys/reconcile.ts';
import { readSecret } from '../keys/secrets.ts';
import { unlock } from '../keys/unlock.ts';
import type { Task } from '../net/retry.ts';
import { groupAt, readOptions } from '../options.ts';
import { startReplica } from '../replica.ts';
import { memoryStore } from '../store/memory.ts';
import { isStore, type Store } from '../store/store.ts';
import { despiteMove } from '../sync/tenant.ts';
import { readListing } from './directory.ts';
import type { AccountOptions } from './types.ts';
import { certifier } from './user-keys.ts';

const STORE_NAME = 'syncline-account';

export async function openHome(options: AccountOptions) {
  checkArgument(typeof options === 'object' && options !== null, 'openAccount needs { url, token, passphrase }.');
  // A passkey that is tried under the wrong login must not make that user an account.
  const { stores, create = options.key === undefined, ...rest } = options;
  checkArgument(
    !('group' in rest || 'store' in rest),
    'openAccount has no option "group" or "store". It takes stores, a function.',
  );
  checkArgument(
    stores === undefined || typeof stores === 'function',
    'stores must be a function from a name to a store.',
  );
  const given = readOptions({ ...rest, create, group: STORE_NAME }, 'openAccount');
  const secret = await readSecret(given.crypto, options);
  checkArgument(secret !== undefined, 'openAccount needs a passphrase, a recoveryCode or a key.');
  const endsWithProgram = !stores && typeof indexedDB === 'undefined';

  function storeFor(name: string): Store {
    if (!stores) return endsWithProgram ? memoryStore() : storeOf({ ...given, ...groupAt(given.base, name) });
    const store = stores(name);
    checkArgument(isStore(store), 'stores must return a Store, such as indexedDbStore(name) or fileStore(folder).');
    return store;
  }

  const place = { ...given, group: ACCOUNT_NAME, groupUrl: `${given.base}/account` };
  const store = stores || endsWithProgram ? storeFor(STORE_NAME) : await openDefaultStore(place);
  let opening: Task | undefined;
  let user = '';
  const role = { certify: certifier(async () => (await readListing(opening as Task)).user) };
  const findKeys = async (task: Task) => {
    opening = task;
    await unlock(task, secret);
    user = userOf(task);
  };
  const replica = await startReplica({ ...place, role, store }, findKeys, false);
  return { replica, user, given, storeFor, endsWithProgram };
}

/** The user is in the first link, so a launch need not read the others. */
function userOf({ journal }: Task): string {
  const [, firstLink = ''] = atob(journal.ledger.facts.keyring as string).split(/[\n\t]/, 2);
  return parseBody(fromUtf8(fromBase64(btoa(firstLink)))).account?.user as string;
}

/** Rejects unless the device then has the server's keyring. */
export async function settleAccount(task: Task): Promise<void> {
  await despiteMove(task, reconcileKeyring);
  const obstacle = await task.keychain.keyMismatch();
  if (obstacle) throw (await readListing(task)).user === userOf(task) ? obstacle : wrongAccount();
}
