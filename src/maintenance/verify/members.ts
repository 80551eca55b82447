/** Accounts and members repeat what keyrings say. The keyring is taken to be right, since it is signed. */
import { isDeepStrictEqual } from 'node:util';
import type { TenantDatabase } from '../../db/database.ts';
import type { Queries, TenantQueries } from '../../db/statements/statements.ts';
import { findGroup, type Group, lockGroup } from '../../groups/groups.ts';
import { sharedChainOf } from '../../groups/keyrings/judge.ts';
import { readOffer } from '../../groups/keyrings/offer.ts';
import { findVersion, reviseGroup } from '../../groups/keyrings/versions.ts';
import { derivedFrom, findAccount, listAccountKeys, saveAccount } from '../../groups/members/accounts.ts';
import {
  consultAccounts,
  deriveMembers,
  findErasedKeys,
  findShared,
  listMemberSlots,
  reviseGroupsOf,
} from '../../groups/members/members.ts';
import type { Chain } from '../../protocol/keyring/chain.ts';
import { ACCOUNT_NAME } from '../../protocol/keyring/link.ts';
import { afterUpkeep, isInvitation, isMember } from '../../protocol/keyring/roster.ts';
import { lockTenant } from '../../tenants/tenants.ts';
import type { Difference } from './check.ts';

/** Undefined unless the group's keyring is a valid one of members. */
export async function readSharedChain(
  db: Queries,
  { id, name }: Pick<Group, 'id' | 'name'>,
): Promise<Chain | undefined> {
  const stored = await findVersion(db, { groupId: id, version: null });
  const offer = stored && (await readOffer(stored.keyring, name));
  return offer && sharedChainOf(offer) && offer.verify(undefined);
}

async function agreesWith(db: TenantQueries, group: Group, { head }: Chain): Promise<boolean> {
  const [shared, stored] = [await findShared(db, group), await listMemberSlots(db, group)];
  const slots = head.slots.filter(isMember);
  const erased = await findErasedKeys(
    db,
    slots.map(({ id }) => id),
  );
  const accounts = await listAccountKeys(db, { users: slots.flatMap(({ user }) => user ?? []) });
  const members = afterUpkeep(slots, { erased }).map(({ id, user, access }) => {
    const isConfirmed = accounts.some((account) => account.user === user && account.allKeys.includes(id));
    return [id, user, access, isConfirmed];
  });
  return isDeepStrictEqual(
    {
      ...shared,
      keys: stored.map(({ key }) => key),
      members: stored
        .filter(({ user }) => user)
        .map(({ key, user, access, isConfirmed }) => [key, user, access, isConfirmed]),
      isRotationDue: group.isRotationDue,
    },
    {
      head: head.id,
      invitations: Object.fromEntries(head.slots.filter(isInvitation).map(({ id, expiresAt }) => [id, expiresAt])),
      keys: slots.map(({ id }) => id),
      members,
      isRotationDue: head.isRotationDue || erased.length > 0 || stored.some(({ isRenewed }) => isRenewed),
    },
  );
}

export function checkMembers(db: TenantDatabase, name: string): Promise<Difference[]> {
  return db.snapshot(async (snapshot): Promise<Difference[]> => {
    const group = await findGroup(snapshot, name);
    if (!group) return [];
    const chain = await readSharedChain(snapshot, group);
    if (!chain) return group.isShared ? [{ what: 'keyring', detail: 'the keyring is no valid one of members' }] : [];
    if (group.isShared && (await agreesWith(snapshot, group, chain))) return [];
    return [{ what: 'members', detail: 'the members are not those of the keyring' }];
  });
}

export function repairMembers(db: TenantDatabase, name: string): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx);
    await lockGroup(tx, name);
    const group = await findGroup(tx, name);
    const chain = group && (await readSharedChain(tx, group));
    if (chain && (await reviseGroup(tx, { groupId: group.id }))) await deriveMembers(tx, group.id, chain);
  });
}

async function readAccount(db: TenantQueries, user: string) {
  const stored = await findAccount(db, { user });
  const chain = stored && (await (await readOffer(stored.keyring, ACCOUNT_NAME)).verify(undefined));
  return { stored, derived: chain && derivedFrom(chain) };
}

export async function checkAccount(db: TenantQueries, user: string): Promise<Difference[]> {
  const { stored, derived } = await readAccount(db, user);
  if (!stored) return [];
  if (!derived) return [{ what: 'account', detail: 'the keyring is no valid one of an account' }];
  return isDeepStrictEqual(stored, { ...stored, ...derived })
    ? []
    : [{ what: 'keys', detail: 'the keys are not those of the keyring' }];
}

export function repairAccount(db: TenantDatabase, user: string): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx);
    const { stored, derived } = await readAccount(tx, user);
    if (!stored || !derived) return;
    await saveAccount(tx, { user, keyring: stored.keyring, ...derived });
    await consultAccounts(tx, await reviseGroupsOf(tx, user));
  });
}
