/** Two histories of one keyring, as after a restore from backup, and the slots that remain when they are joined. */
import type { Access } from '../headers.ts';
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

/** The members whom a link names by `ids`, as they were before it. */
export function membersNamed({ parents: [parent], body }: Link, ids: (string | undefined)[] = []): Slot[] {
  const slots = ids.some(Boolean) ? afterUpkeep(parent?.slots ?? [], { renew: body.renew }) : [];
  return slots.filter((slot) => isMember(slot) && ids.includes(slot.id));
}

/** The members whom a manager removes with this link, or gives another level. */
export function membersRuledBy(link: Link): Slot[] {
  const { by, remove = [], setAccess } = link.body;
  return membersNamed(link, [...remove.filter((id) => id !== by), setAccess?.id]);
}

/** What one side of a fork accepts of the other. */
interface Standing {
  /** The highest level that a slot may have, by its id. A slot with none ends. */
  levels: Map<string, Access | undefined>;
  /** The levels that standing managers have given, by user. */
  granted: Map<string | undefined, Access>;
}

/** Follows the links that only `side` has, and counts of each what its author could also have done on `other`. */
export function standingOn(other: Link, side: Link): Standing {
  const known = new Set([...historyOf(other)].flatMap(({ origins }) => [...origins.keys()]));
  const ruled = new Set(
    linksSince(side, other)
      .flatMap(membersRuledBy)
      .map(({ user }) => user),
  );
  const { levels, granted }: Standing = {
    levels: new Map(other.slots.map(({ id, access }) => [id, access])),
    granted: new Map(),
  };
  for (const link of linksSince(other, side)) {
    for (const [id, origin] of link.origins) {
      if (!origin || known.has(id) || ruled.has(origin.newMember)) continue;
      const { sponsor, needed = levels.get(sponsor) } = origin;
      levels.set(id, rankOf(levels.get(sponsor)) >= rankOf(needed) ? needed : undefined);
    }
    const { by, setAccess } = link.body;
    const [member] = membersNamed(link, [setAccess?.id]);
    if (!setAccess || !member || ruled.has(member.user) || levels.get(by) !== 'manage') continue;
    granted.set(member.user, setAccess.access);
    if (levels.get(member.id)) levels.set(member.id, higher(levels.get(member.id), setAccess.access));
  }
  return { levels, granted };
}

const lower = (a: Access | undefined, b: Access | undefined) => (rankOf(a) < rankOf(b) ? a : b);
const higher = (a: Access | undefined, b: Access | undefined) => (rankOf(a) > rankOf(b) ? a : b);

/** The slots that a fork leaves. */
export function survivorsOf(a: Link, b: Link): readonly Slot[] {
  const granted: Standing['granted'] = new Map();
  const survivors = (side: Link, other: Link) => {
    const standing = standingOn(other, side);
    for (const { user, access } of side.slots.filter(isMember)) {
      const level = lower(access, standing.granted.get(user));
      if (level) granted.set(user, level);
    }
    return side.slots.flatMap((slot) => {
      const access = lower(slot.access, standing.levels.get(slot.id));
      return access ? { ...slot, access } : [];
    });
  };
  const demoted = new Set([...demotedSince(a, b), ...demotedSince(b, a)]);
  const managers = new Set([...a.slots, ...b.slots].filter(isManager).map(({ user }) => user));
  // A level goes by the user, since the other side may have renewed their key.
  const slots = distinct([...survivors(a, b), ...survivors(b, a)]).map((slot) =>
    isMember(slot) ? { ...slot, access: higher(slot.access, granted.get(slot.user)) as Access } : slot,
  );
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
