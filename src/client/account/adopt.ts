/** Turns a group that has secrets into one with members, whose first is the account's user. */
import { checkArgument, hasCode } from '../errors.ts';
import type { Newcomer } from '../keys/extend.ts';
import type { Settings } from '../options.ts';
import { type Replica, replicaInternals } from '../replica.ts';
import type { Store } from '../store/store.ts';
import type { Directory } from './directory.ts';
import { takeOver } from './first-link.ts';
import { internalsOfOwn } from './replicas.ts';

/** What an adoption needs of the account. */
interface Parts {
  given: Pick<Settings, 'base' | 'credential'>;
  directory: Directory;
  founder(): Promise<Newcomer>;
  listed(change: Promise<Replica>): Promise<Replica>;
  open(group: string): Promise<Replica>;
  /** Opens a further replica, on `store`, which the caller closes. */
  openOn(group: string, store: Store): Promise<Replica>;
}

/** Closes `replica`, and resolves to the account's own. */
export async function adopt(
  { given, directory, founder, listed, open, openOn }: Parts,
  replica: Replica,
): Promise<Replica> {
  const old = replicaInternals(replica);
  checkArgument(old?.device.settings.base === given.base, "adopt needs a replica of the account's server.");
  const { group, role, store } = old.device.settings;
  if (role.membership) return open(group);
  const isAdopted = async () => (await directory.refresh()).some((one) => one.group === group);
  if (!(await isAdopted())) {
    const first = await founder();
    const earlier = directory.saved.held?.includes(group) ? await open(group).catch(() => undefined) : undefined;
    const lost = earlier && internalsOfOwn(earlier).device.keychain.opened;
    await old.scheduler
      .afterSync((task) => takeOver(task, first, given.credential, lost))
      .catch(async (error) => {
        // The reply may have been lost, and the token that made the change no longer reaches the group.
        if (!hasCode(error, 'forbidden') || !(await isAdopted())) throw error;
      });
  }
  await old.release();
  // The old store may hold writes that only a member can now send.
  const heir = await openOn(group, store);
  await heir.sync().finally(heir.close);
  const adopted = await listed(open(group));
  await adopted.sync();
  return adopted;
}
