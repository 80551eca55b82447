/** Who may change a keyring in which way, and the slots that it then has. Devices and the server apply the same rules. */
import { ACCESS_LEVELS, type Access } from '../headers.ts';
import { type Change, check, type LinkBody, type Slot, type Upkeep } from './link.ts';

export interface Roster {
  /** Oldest first. */
  slots: readonly Slot[];
  /** A slot that has ended knows the newest key. */
  isRotationDue: boolean;
}

/** Who let a slot in, and the level that they needed for it. A renewal needs none, and passes the old key's level on. */
export interface Origin {
  sponsor: string;
  needed?: Access;
  /** The user who joined by it. */
  newMember?: string | undefined;
}

export interface Step extends Roster {
  /** Of the slots that the link has added, each after its sponsor. */
  origins: Map<string, Origin | undefined>;
  /** The users whom a manager has removed with it, or given another level. */
  ruled?: (string | undefined)[];
}

export const rankOf = (access: Access | undefined) => (access ? ACCESS_LEVELS.indexOf(access) : -1);
export const mayWrite = (slot: Slot | undefined) => rankOf(slot?.access) >= rankOf('write');
export const isMember = (slot: Slot | undefined) => slot?.kind === 'member';
export const isInvitation = (slot: Slot | undefined) => slot?.kind === 'invitation';
export const isSecret = (slot: Slot) => !isMember(slot) && !isInvitation(slot);
export const isManager = (slot: Slot | undefined) => slot?.access === 'manage' && !isInvitation(slot);
export const memberOf = (slot: Slot | undefined) => (isMember(slot) ? slot?.user : undefined);
export const findSlot = (slots: readonly Slot[], id: string | undefined) => slots.find((slot) => slot.id === id);

/** Each link copies the slots, so their number bounds the work. Two full groups that are merged stay below it. */
const MAX_SLOTS = 300;
const NOT_ALLOWED = 'has a change that its signer may not make';

/** The oldest member who `mayInherit` manages a group that has no manager left. */
export function withManager(slots: readonly Slot[], mayInherit = (_: Slot) => true): readonly Slot[] {
  const heir = slots.some(isManager) ? undefined : slots.find((slot) => isMember(slot) && mayInherit(slot));
  return heir ? slots.map((slot) => (slot === heir ? { ...slot, access: 'manage' } : slot)) : slots;
}

/** An invitation lasts only while its inviter manages. */
export function withoutOrphans(slots: readonly Slot[]): Slot[] {
  const managers = new Set(slots.filter(isManager).map(({ user }) => user));
  return slots.filter((slot) => !isInvitation(slot) || managers.has(slot.user));
}

/** Applies what needs no manager. It leaves out a renewal or an erasure of somebody who is no member. */
export function afterUpkeep(before: readonly Slot[], { renew = [], erased = [] }: Upkeep): readonly Slot[] {
  let slots = before;
  for (const { from, id, wrapKey } of renew)
    slots = slots.map((slot) => (slot.id === from && isMember(slot) ? { ...slot, id, wrapKey } : slot));
  const kept = slots.filter((slot) => !isMember(slot) || !erased.includes(slot.id));
  return kept.length < slots.length ? withManager(kept.filter(isMember)) : slots;
}

export function firstStep({ by, add = [], key, remove, setAccess, erased, renew }: LinkBody): Step {
  const isOneKind = add.every(isSecret) || (add.length === 1 && isMember(add[0]) && add[0]?.user);
  const addsOnly = !(remove || setAccess || erased || renew);
  check(key && addsOnly && isOneKind && add.every(isManager) && findSlot(add, by), NOT_ALLOWED);
  return checked({ slots: add, isRotationDue: false, origins: new Map(add.map(({ id }) => [id, undefined])) });
}

export function nextStep(before: Roster, body: Change & Pick<LinkBody, 'by' | 'key'>): Step {
  const { by, key, add = [], remove = [], setAccess, erased = [], renew = [] } = body;
  const current = afterUpkeep(before.slots, body);
  const author = findSlot(current, by);
  check(author, 'was signed by somebody who has no slot in it');
  const removed = remove.map((id) => findSlot(current, id));
  check(
    removed.every((slot) => slot && mayRemove(author, slot)),
    NOT_ALLOWED,
  );
  check(
    add.every((slot) => mayAdd(author, slot)),
    NOT_ALLOWED,
  );
  check(!setAccess || (isManager(author) && isMember(findSlot(current, setAccess.id))), NOT_ALLOWED);
  check(erased.length === 0 || (isMember(author) && mayWrite(author)), NOT_ALLOWED);
  const endsAuthor = remove.includes(by);
  if (isInvitation(author)) check(endsAuthor && add.length === 1, NOT_ALLOWED);
  else check(endsAuthor || mayWrite(author), NOT_ALLOWED);
  // A member who leaves would know the new key. An invitation or a secret is only a way in for somebody who stays.
  check(!key || (mayWrite(author) && !(endsAuthor && isMember(author))), NOT_ALLOWED);

  const isEnded = (slot: Slot) =>
    remove.includes(slot.id) ||
    (isInvitation(slot) && removed.some((other) => isMember(other) && other !== author)) ||
    (slot.kind === 'data-key' && remove.length > 0);
  const slots = withoutOrphans([
    ...current
      .filter((slot) => !isEnded(slot))
      .map((slot) => (slot.id === setAccess?.id ? { ...slot, access: setAccess.access } : slot)),
    ...add,
  ]);
  const origins: Step['origins'] = new Map();
  const renewed = new Set(before.slots.filter(isMember).map(({ id }) => id));
  for (const { from, id } of renew) {
    check(renewed.delete(from), 'renews a key that it does not have');
    renewed.add(id);
    origins.set(id, { sponsor: from });
  }
  for (const slot of add) origins.set(slot.id, { sponsor: by, needed: author.access, newMember: memberOf(slot) });
  const ids = new Set(slots.map(({ id }) => id));
  const hasEnded = before.slots.some(({ id }) => !ids.has(id));
  const ruled = [...removed.filter((slot) => slot !== author), findSlot(current, setAccess?.id)]
    .map(memberOf)
    .filter(Boolean);
  return checked({ slots, origins, ruled, isRotationDue: !key && (before.isRotationDue || hasEnded) });
}

const mayRemove = (author: Slot, slot: Slot) =>
  slot === author || isManager(author) || (isInvitation(slot) && isMember(author) && mayWrite(author));

function mayAdd(author: Slot, slot: Slot): boolean {
  if (isSecret(slot)) return isSecret(author) && isManager(slot);
  if (isMember(slot)) return isInvitation(author) && slot.access === author.access && slot.user !== undefined;
  return isMember(author) && isManager(author) && slot.user === author.user && slot.expiresAt !== undefined;
}

export function checked(step: Step): Step {
  const { slots } = step;
  check(slots.length <= MAX_SLOTS, `has over ${MAX_SLOTS} slots`);
  const names = [...slots.map(({ id }) => id), ...slots.filter(isMember).map(({ user }) => `user ${user}`)];
  check(new Set(names).size === names.length, 'has the same slot twice');
  check(slots.some(isManager), 'leaves nobody who manages it');
  return step;
}
