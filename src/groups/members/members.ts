/**
 * A shared group's members, as its keyring and their accounts give them. Whatever changes either holds the tenant's lock,
 * so no renewal or erasure can slip past a keyring that is being stored.
 */
import type { TenantTransaction } from '../../db/database.ts';
import { typed } from '../../db/statements/columns.ts';
import { type RowOf, sql, type TenantQueries } from '../../db/statements/statements.ts';
import type { Access } from '../../protocol/headers.ts';
import type { Chain } from '../../protocol/keyring/chain.ts';
import type { Slot } from '../../protocol/keyring/link.ts';
import { afterUpkeep, findSlot, isInvitation, isMember } from '../../protocol/keyring/roster.ts';

const access = typed<Access>('text');
export const invitations = typed<Partial<Record<string, number>>>('jsonb');
const LINEAGE = { lineage: 'uuid' } as const;
const LINEAGES = { lineages: 'uuid[]' } as const;
const USER = { tenantId: 'uuid', user: 'text' } as const;

export const findShared = sql.one('members/find-group', LINEAGE, { head: 'text', invitations });
/** Oldest first. An erased member has no `user`, and a renewed one has a newer key than this. */
export const listMemberSlots = sql.many('members/list-slots', LINEAGE, {
  key: 'text',
  user: 'text | null',
  access,
  isConfirmed: 'boolean',
  isRenewed: 'boolean',
  accountTag: 'text | null',
  joinedAt: 'timestamptz',
});
/** The live groups of which the user is a member, oldest membership first. */
export const listMemberships = sql.many('members/list-groups', USER, {
  group: 'text',
  access,
  keyringTag: 'text | null',
  isRotationDue: 'boolean',
});
const listErasedKeys = sql.many('accounts/list-erased-keys', { tenantId: 'uuid', keys: 'text[]' }, { key: 'text' });
const saveGroup = sql.one(
  'members/save-group',
  {
    groupId: 'integer',
    firstUser: 'text | null',
    firstKey: 'text | null',
    sender: 'text | null',
    head: 'text',
    invitations,
    hasEndedSlot: 'boolean',
  },
  LINEAGE,
);
const clearSlots = sql.none('members/clear-slots', LINEAGE);
const addSlots = sql.none('members/add-slots', { tenantId: 'uuid', ...LINEAGE, slots: 'jsonb' });
const confirm = sql.none('members/confirm', LINEAGES);
const replaceCreators = sql.none('members/replace-creators', LINEAGES);
const markDue = sql.none('members/mark-due', LINEAGES);
const listLineages = sql.many('members/list-lineages', USER, LINEAGE);
const lockLogs = sql.count('members/lock-logs', LINEAGES);
const reviseLogs = sql.count('members/revise-logs', LINEAGES);

export type MemberSlot = RowOf<typeof listMemberSlots>;

/** Those of `keys` that belonged to erased users. */
export async function findErasedKeys(db: TenantQueries, keys: Iterable<string>): Promise<string[]> {
  return (await listErasedKeys(db, { keys: [...new Set(keys)] })).map(({ key }) => key);
}

/**
 * Makes the members of a live log's group those of `chain`, and resolves to the users who were none before. The caller has
 * locked the tenant and revised the log. A group that was not shared yet gets its first member as its creator, or else `sender`.
 */
export async function deriveMembers(tx: TenantTransaction, groupId: number, { head, links }: Chain, sender?: string) {
  const [firstLink] = links.values();
  const first = firstLink?.slots.find(isMember);
  const slots = head.slots.filter(isMember);
  const erased = await findErasedKeys(
    tx,
    slots.map(({ id }) => id),
  );
  const { lineage } = await saveGroup(tx, {
    groupId,
    firstUser: first?.user,
    firstKey: first?.id,
    sender,
    head: head.id,
    invitations: Object.fromEntries(head.slots.filter(isInvitation).map(({ id, expiresAt }) => [id, expiresAt])),
    hasEndedSlot: head.isRotationDue,
  });
  const before = await saveSlots(tx, lineage, slots, erased);
  await consultAccounts(tx, [lineage]);
  return slots.flatMap(({ user }) =>
    user && !before.some((slot) => slot.isConfirmed && slot.user === user) ? user : [],
  );
}

/** Resolves to the slots that the group had before. If all its managers are erased, its oldest member manages it. */
export async function saveSlots(tx: TenantTransaction, lineage: string, slots: readonly Slot[], erased: string[]) {
  const before = await listMemberSlots(tx, { lineage });
  const standing = afterUpkeep(slots, { erased });
  const rows = slots.map(({ id, access }, place) => {
    const slot = findSlot(standing, id);
    const joinedAt = before.find(({ user }) => user === slot?.user)?.joinedAt;
    return { place, key: id, user: slot?.user, access: slot?.access ?? access, joinedAt };
  });
  await clearSlots(tx, { lineage });
  await addSlots(tx, { lineage, slots: rows });
  return before;
}

/** Works out which slots count, who stands in for an erased creator, and whether a rotation is due. */
export async function consultAccounts(tx: TenantTransaction, lineages: string[]): Promise<void> {
  if (lineages.length === 0) return;
  await confirm(tx, { lineages });
  await replaceCreators(tx, { lineages });
  await markDue(tx, { lineages });
}

/** Locks each group that the user made or has a slot in, and fails every write to it that was checked before. */
export async function reviseGroupsOf(tx: TenantTransaction, user: string): Promise<string[]> {
  const lineages = (await listLineages(tx, { user })).map(({ lineage }) => lineage);
  if (lineages.length === 0) return [];
  await lockLogs(tx, { lineages });
  await reviseLogs(tx, { lineages });
  return lineages;
}
