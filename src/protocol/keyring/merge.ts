/** Two histories of one keyring, as after a restore from backup, and the slots that remain when they are joined. */
import { ACCESS_LEVELS, type Access } from '../headers.ts';
import { check, type LinkBody, type Slot } from './link.ts';
import {
  afterUpkeep,
  checked,
  findSlot,
  isInvitation,
  isManager,
  isMember,
  isSecret,
  mayWrite,
  type Origin,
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

/** The members whom a link names by `ids`, as they were before it. */
export const membersNamed = ({ parents: [parent], body }: Link, ids: (string | undefined)[] = []) =>
  afterUpkeep(parent?.slots ?? [], { renew: body.renew }).filter((slot) => isMember(slot) && ids.includes(slot.id));

export const isLeaving = ({ body }: Link) => Boolean(body.remove?.includes(body.by));

/** Whether the member with the key `id` on `side` has left on `other`. */
export function hasLeftOn(other: Link, side: Link, id: string | undefined): boolean {
  const slot = findSlot(side.slots.filter(isMember), id);
  const leavers = linksSince(side, other)
    .filter(isLeaving)
    .flatMap((link) => membersNamed(link, [link.body.by]));
  return slot !== undefined && leavers.some(({ user }) => user === slot.user);
}

/** How often each user leaves or is removed in `links`. */
function departuresIn(links: Link[]): Map<string | undefined, number> {
  const counts = new Map<string | undefined, number>();
  for (const { user } of links.flatMap((link) => membersNamed(link, link.body.remove)))
    counts.set(user, (counts.get(user) ?? 0) + 1);
  return counts;
}

/** Returns a function that gives the highest level that `other` allows a slot of `side`. Undefined ends the slot. */
export function standingOn(other: Link, side: Link): (id: string) => Access | undefined {
  const links = linksSince(other, side).reverse();
  const origins = new Map(links.flatMap((link) => [...link.origins]));
  const [here, there] = [departuresIn(links), departuresIn(linksSince(side, other))];
  const levels = new Map(other.slots.map(({ id, access }) => [id, access]));
  return (id) => {
    const trail: Origin[] = [];
    let at = id;
    while (!levels.has(at)) {
      const origin = origins.get(at);
      if (!origin || trail.length > origins.size) return undefined;
      if ((there.get(origin.newMember) ?? 0) > (here.get(origin.newMember) ?? 0)) return undefined;
      trail.push(origin);
      at = origin.sponsor;
    }
    let level = levels.get(at);
    for (const { needed } of trail.reverse()) if (needed) level = rankOf(level) >= rankOf(needed) ? needed : undefined;
    return level;
  };
}

/** The slots that a fork leaves. */
export function survivorsOf(a: Link, b: Link): readonly Slot[] {
  const survivors = (side: Link, other: Link) => {
    const standing = standingOn(other, side);
    return side.slots.flatMap((slot) => {
      const access = ACCESS_LEVELS[Math.min(rankOf(slot.access), rankOf(standing(slot.id)))];
      return access ? { ...slot, access } : [];
    });
  };
  const demoted = new Set([...demotedSince(a, b), ...demotedSince(b, a)]);
  const managers = new Set([...a.slots, ...b.slots].filter(isManager).map(({ user }) => user));
  const slots = distinct([...survivors(a, b), ...survivors(b, a)]);
  // Whom one side has made a manager comes before the oldest.
  const withHeir = withManager(slots, ({ user }) => managers.has(user) && !demoted.has(user));
  return withoutOrphans(withManager(withHeir, ({ user }) => !demoted.has(user)));
}

/** The links that `head` has and `other` lacks. */
export function linksSince(other: Link, head: Link): Link[] {
  const known = new Set([...historyOf(other)].map(({ id }) => id));
  return [...historyOf(head)].filter(({ id }) => !known.has(id));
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
  // A member who has left may be the only one who has the side that says so.
  const mayMerge = author ? !isInvitation(author) : hasLeftOn(a, b, by) || hasLeftOn(b, a, by);
  check(isFork ? mayMerge : managesBoth, 'has a merge that its signer may not make');
  const vouchedFor = isFork ? [] : slots.filter((slot) => slot !== author);
  return checked({
    slots,
    isRotationDue: !mayWrite(author),
    origins: new Map(vouchedFor.map(({ id }) => [id, { sponsor: by, needed: 'manage' }])),
  });
}
