import { nameAfter, type Slot } from '../../protocol/keyring/link.ts';
import { afterUpkeep, isMember } from '../../protocol/keyring/roster.ts';
import { KiB } from '../../protocol/limits.ts';
import { toBase64 } from '../bytes.ts';
import { isTransient, refuseUnknown } from '../errors.ts';
import { refreshKeyring } from '../keys/controls.ts';
import type { Edit } from '../keys/extend.ts';
import { newSeed } from '../keys/identity.ts';
import { keepKeyring } from '../keys/keep.ts';
import { MOMENT_MS, tooSlow, withoutRetries } from '../keys/latest.ts';
import { changeKeyring } from '../keys/manage.ts';
import { openKept, unlock } from '../keys/unlock.ts';
import { wipeStore } from '../log/wipe.ts';
import { readReply } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { groupAt } from '../options.ts';
import { type Replica, startReplica } from '../replica.ts';
import type { Store } from '../store/store.ts';
import { withDeadline } from '../waiting.ts';
import { adopt } from './adopt.ts';
import { Directory } from './directory.ts';
import { found } from './first-link.ts';
import { openHome, settleAccount } from './home.ts';
import { invite, join, openInvitations, readInvitation, withdraw } from './invitations.ts';
import { checkAccess, newMember, toRemove, toSetAccess } from './members.ts';
import { internalsOfOwn, OpenReplicas } from './replicas.ts';
import type { Account, AccountOptions, ListOptions } from './types.ts';
import { UserKeys } from './user-keys.ts';

/** Opens the account of the user that the token names, or makes it. */
export async function openAccount(options: AccountOptions): Promise<Account> {
  const { replica: own, user, given, storeFor, endsWithProgram } = await openHome(options);
  const home = internalsOfOwn(own);
  const keys = new UserKeys(home.device.keychain);
  const replicas = new OpenReplicas();
  const refresh = (signal?: AbortSignal) => home.scheduler.take(settleAccount, signal);
  const membership = { find: keys.find, renew: keys.renew, refresh, isLockedOut: () => own.status.lockedOut };
  const directory = new Directory({
    home,
    user,
    settleAccount: () => home.scheduler.take((task) => settleAccount(withoutRetries(task))),
    open: async (group) => internalsOfOwn(await open(group)),
  });
  let wasLockedOut = own.status.lockedOut;
  own.onStatus(async ({ lockedOut }) => {
    if (lockedOut === wasLockedOut) return;
    wasLockedOut = lockedOut;
    for (const { device, wake } of (await replicas.all()).map(internalsOfOwn)) {
      device.tracker.update({ lockedOut });
      wake();
    }
  });

  async function findKeys(task: Task): Promise<void> {
    if (await openKept(task, keys.find)) return;
    await refresh();
    await unlock(task, keys.find);
  }

  async function start(group: string, begin = findKeys, store?: Store): Promise<Replica> {
    const settings = { ...given, ...groupAt(given.base, group), role: { membership } };
    await directory.noteHeld(group);
    return startReplica({ ...settings, store: store ?? storeFor(group) }, begin, endsWithProgram && !store);
  }

  const open = (group: string) => replicas.get(group, () => start(group));
  const openOn = (group: string, store: Store) => start(group, findKeys, store);
  const turnsOf = async (group: string) => internalsOfOwn(await open(group)).scheduler;

  /** The change has been made, so it does not fail if the listing does. */
  async function listed<T>(change: Promise<T>): Promise<T> {
    const result = await change;
    await directory.refresh().catch(() => {});
    return result;
  }

  const change = async <T>(group: string, work: (task: Task) => Promise<T>) =>
    listed((await turnsOf(group)).take(work));
  const edit = (group: string, decide: (slots: readonly Slot[]) => Edit | undefined) =>
    change(group, (task) => changeKeyring(task, decide));

  async function slotsOf(group: string, options: ListOptions | undefined): Promise<readonly Slot[]> {
    const { device, scheduler } = internalsOfOwn(await open(group));
    const server = isCached(options) ? undefined : await scheduler.run(refreshKeyring);
    // A reader cannot apply an erasure, but should not be shown the erased.
    return afterUpkeep((await device.keychain.stored())?.chain?.head.slots ?? [], { erased: server?.upkeep?.erased });
  }

  async function founder() {
    await refresh();
    return newMember(await keys.current(), user, 'manage');
  }

  async function leave(group: string): Promise<void> {
    const replica = await open(group);
    await replica.sync();
    await edit(group, (slots) => toRemove(slots, user, user));
  }

  const {
    unlock: unlockAccount,
    changePassphrase,
    createRecoveryCode,
    addUnlock,
    unlocks,
    removeUnlock,
    mergeKeyring,
  } = own;
  return {
    ...{ unlock: unlockAccount, changePassphrase, createRecoveryCode, addUnlock, unlocks, removeUnlock, mergeKeyring },
    user,
    get key() {
      return own.key;
    },
    get lockedOut() {
      return own.status.lockedOut;
    },
    async create() {
      const first = await founder();
      const nonce = toBase64(newSeed());
      const group = await nameAfter(first.slot.id, nonce);
      return listed(replicas.get(group, () => start(group, (task) => found(task, first, nonce))));
    },
    open,
    async groups(options) {
      const isKnown = directory.saved.listed !== undefined;
      if (!isKnown) await directory.refresh();
      else if (!isCached(options))
        await withDeadline(directory.refresh(), MOMENT_MS, tooSlow).catch(
          (error) => isTransient(error) || Promise.reject(error),
        );
      return (directory.saved.listed ?? []).map(({ group, access }) => ({ group, access }));
    },
    members: async (group, options) =>
      (await slotsOf(group, options)).filter(isMember).map(({ user = '', access }) => ({ user, access })),
    subscribe: (listener) => directory.subscribe(listener),
    invite: (group, options) => change(group, (task) => invite(task, user, options)),
    invitations: async (group, options) => openInvitations(await slotsOf(group, options), home.device.clock.now()),
    withdraw: (group, invitation) => change(group, (task) => withdraw(task, user, invitation)),
    async join(invitation) {
      const { group, identity } = await readInvitation(invitation);
      await refresh();
      const joined = await home.scheduler.run(async (task) => {
        const settings = { ...task.settings, ...groupAt(given.base, group) };
        return join({ ...task, settings, http: task.http.with(settings) }, identity, user, await keys.current());
      });
      // The device that holds the keyring can put it back after a restore.
      const keepFirst = async (task: Task) => {
        if (task.journal.ledger.facts.keyring === undefined) await keepKeyring(task, joined);
        await findKeys(task);
      };
      await listed(replicas.get(group, () => start(group, keepFirst)).catch(() => {}));
      return group;
    },
    async setAccess(group, member, access) {
      checkAccess(access);
      await edit(group, (slots) => toSetAccess(slots, user, member, access));
    },
    remove: (group, member) => (member === user ? leave(group) : edit(group, (slots) => toRemove(slots, user, member))),
    leave,
    async delete(group) {
      await change(group, (task) => readReply(task, { method: 'DELETE', path: '', type: 'application/json' }, KiB));
    },
    adopt: (replica) => adopt({ given, directory, founder, listed, open, openOn }, replica),
    async close() {
      await Promise.all((await replicas.all()).map((replica) => replica.close()));
      replicas.isClosed = true;
      await Promise.all((await replicas.all()).map((replica) => replica.close()));
      await own.close();
    },
    async wipe() {
      replicas.isClosed = true;
      await home.device.journal.refresh().catch(() => {});
      const open = await replicas.all();
      const others = directory.saved.held?.filter((group) => !open.some((replica) => replica.group === group)) ?? [];
      await Promise.all([
        ...open.map((replica) => replica.wipe()),
        ...others.map((group) => wipeStore(storeFor(group))),
      ]);
      // This goes last, since it lists the others.
      await own.wipe();
      keys.forget();
    },
  };
}

function isCached({ cached = false, ...unknown }: ListOptions = {}): boolean {
  refuseUnknown('A listing', unknown);
  return cached;
}
