/** Two histories of one keyring, as after a restore from backup, and the slots that remain when they are joined. */
import type { Access } from '../headers.ts';
import { check, type LinkBody, type Slot } from './link.ts';
import {
  checked,
  findSlot,
  isInvitation,
  isManager,
  isMember,
  isSecret,
  mayWrite,
  memberOf,
  rankOf,
  type Step,
  withManager,
  withoutOrphans,
} from './roster.ts';

/** A link of a chain, with the roster after it. */
export interface Link extends Step {
  id: string;
  line: string;
  body: LinkBody;
  parents: Link[];
  /** The length of its longest line of parents. */
  depth: number;
}

/** The link and all before it, in an order that only the signed links decide. */
export function historyOf(link: Link): Set<Link> {
  const history = new Set([link]);
  for (const { parents } of history) for (const parent of parents) history.add(parent);
  return history;
}

export function areRelated(a: Link, b: Link): boolean {
  const ids = new Set([...historyOf(a)].map(({ id }) => id));
  return [...historyOf(b)].some(({ id }) => ids.has(id));
}

/** The links that `head` has and `other` lacks, parents first. */
export function linksSince(other: Link, head: Link): Link[] {
  const known = new Set([...historyOf(other)].map(({ id }) => id));
  return [...historyOf(head)].filter(({ id }) => !known.has(id)).sort((a, b) => a.depth - b.depth);
}

/** Where two sides parted: the newest links before `head` that are not among its `own`. */
function lastShared(head: Link, own: Link[]): Link[] {
  const shared = historyOf(head);
  for (const link of own) shared.delete(link);
  for (const parent of [...shared].flatMap(({ parents }) => parents)) shared.delete(parent);
  return [...shared];
}

/** What one side of a fork accepts of the other. */
interface Standing {
  /** The highest level that a slot may have, by its id. A slot with none ends. */
  levels: Map<string, Access | undefined>;
  /** The member whom a key stands for. On a fork, its holder could join under any name. */
  members: Map<string, string | undefined>;
  /** The levels that standing managers have given, by user, since the other side may have renewed their key. */
  granted: Map<string | undefined, Access>;
}

/** Follows the links that only `side` has, and counts of each what its author could also have done on `other`. */
export function standingOn(other: Link, side: Link): Standing {
  const known = new Set([...historyOf(other)].flatMap(({ origins }) => [...origins.keys()]));
  const rivals = linksSince(side, other);
  // A membership that had ended before the sides parted says nothing against joining again.
  const held = new Set([
    ...lastShared(other, rivals).flatMap(({ slots }) => slots.map(({ id }) => id)),
    ...rivals.flatMap(({ origins }) => [...origins.keys()]),
  ]);
  const ruled = new Set(rivals.flatMap((link) => link.ruled ?? []));
  const joined = new Set(rivals.flatMap(({ body }) => body.add?.map(memberOf)));
  const levels: Standing['levels'] = new Map(other.slots.map(({ id, access }) => [id, access]));
  const members = new Map(other.slots.map((slot) => [slot.id, memberOf(slot)]));
  const granted: Standing['granted'] = new Map();
  for (const { origins, slots, body } of linksSince(other, side)) {
    for (const [id, origin] of origins) {
      // Joining with another key must not undo a removal or a demotion.
      if (!origin || (origin.newMember ? held : known).has(id) || ruled.has(origin.newMember)) continue;
      const { sponsor, needed = levels.get(sponsor) } = origin;
      levels.set(id, rankOf(levels.get(sponsor)) >= rankOf(needed) ? needed : undefined);
      members.set(id, origin.needed ? origin.newMember : members.get(sponsor));
    }
    const target = findSlot(slots, body.setAccess?.id);
    if (!target || levels.get(body.by) !== 'manage' || ruled.has(target.user) || joined.has(target.user)) continue;
    granted.set(target.user, target.access);
    if (levels.get(target.id)) levels.set(target.id, higher(levels.get(target.id), target.access));
  }
  return { levels, members, granted };
}

const lower = (a: Access | undefined, b: Access | undefined) => (rankOf(a) < rankOf(b) ? a : b);
const higher = (a: Access | undefined, b: Access | undefined) => (rankOf(a) > rankOf(b) ? a : b);

/** The slots of `side` that `other` accepts, and the promotions among its members. */
function acceptedOf(side: Link, other: Link) {
  const { levels, members, granted } = standingOn(other, side);
  const slots = side.slots.flatMap((slot) => {
    const access = lower(slot.access, levels.get(slot.id));
    return access && members.get(slot.id) === memberOf(slot) ? { ...slot, access } : [];
  });
  const promotionOf = (user: string | undefined) =>
    lower(granted.get(user), side.slots.find((slot) => memberOf(slot) === user)?.access);
  return { slots, promotionOf };
}

/** The slots that a fork leaves. */
export function survivorsOf(a: Link, b: Link): readonly Slot[] {
  const ofA = acceptedOf(a, b);
  const ofB = acceptedOf(b, a);
  const slots = distinct([...ofA.slots, ...ofB.slots]).map((slot) => {
    const promotion = ofA.promotionOf(memberOf(slot)) ?? ofB.promotionOf(memberOf(slot));
    return { ...slot, access: higher(slot.access, promotion) as Access };
  });
  const demoted = new Set([...demotedSince(a, b), ...demotedSince(b, a)]);
  const managers = new Set([...a.slots, ...b.slots].filter(isManager).map(({ user }) => user));
  // Whom one side has made a manager comes before the oldest.
  const withHeir = withManager(slots, ({ user }) => managers.has(user) && !demoted.has(user));
  return withoutOrphans(withManager(withHeir, ({ user }) => !demoted.has(user)));
}

/** The users whose level `side` has lowered, by links that `other` lacks. */
function demotedSince(other: Link, side: Link): (string | undefined)[] {
  return linksSince(other, side).flatMap(({ parents, slots, body }) => {
    const { user, access } = findSlot(slots, body.setAccess?.id) ?? {};
    const before = parents[0]?.slots.find((slot) => isMember(slot) && slot.user === user);
    return access && rankOf(access) < rankOf(before?.access) ? user : [];
  });
}

const distinct = (slots: Slot[]) =>
  slots.filter(
    (slot) =>
      slot ===
      slots.find((other) => other.id === slot.id || (isMember(slot) && isMember(other) && other.user === slot.user)),
  );

export function mergeStep(a: Link, b: Link, body: Omit<LinkBody, 'envelope'>): Step {
  const { by, key, add, remove, setAccess, erased, renew } = body;
  check(key && !(add || remove || setAccess || erased || renew), 'has a merge that makes no key, or does more');
  const isFork = areRelated(a, b);
  const slots = isFork ? survivorsOf(a, b) : distinct([...a.slots, ...b.slots]);
  const author = findSlot(slots, by);
  const managesBoth = [a, b].every((side) => isManager(findSlot(side.slots, by)) && side.slots.every(isSecret));
  check(author && !isInvitation(author) && (isFork || managesBoth), 'has a merge that its signer may not make');
  const vouchedFor = isFork ? [] : slots.filter((slot) => slot !== author);
  return checked({
    slots,
    isRotationDue: !mayWrite(author),
    origins: new Map(vouchedFor.map(({ id }) => [id, { sponsor: by, needed: 'manage' }])),
  });
}
