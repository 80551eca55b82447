/** Anyone who ever had a slot can sign a fork from that time. So a valid chain may still take more than its sender may. */

import type { Slot } from './link.ts';
import { historyOf, type Link, linksSince, membersNamed, membersRuledBy, standingOn } from './merge.ts';
import { isMember, rankOf } from './roster.ts';

/**
 * Whether only a manager may bring a keyring from `current` to `head`, because members lose something that no manager has
 * signed away. `isErased` is given a member's slot.
 */
export function needsManager(current: Link, head: Link, isErased: (slot: Slot) => boolean): boolean {
  const links = linksSince(current, head);
  if (!links.every((link) => membersNamed(link, link.body.erased).every(isErased))) return true;
  if (links.every(({ parents }) => parents.length < 2)) return false;

  const { levels } = standingOn(current, head);
  const rulings = links.filter((link) => membersRuledBy(link).length > 0);
  if (rulings.some(({ body }) => levels.get(body.by) !== 'manage')) return true;

  // A manager's ruling that the server lacks shows a real restore, and accounts for what a merge with it takes.
  const allowances = rulings.map((ruling) => standingOn(ruling, current).levels);
  const firstKeyOf = firstKeysIn(head);
  const leavers = new Set(links.flatMap(({ body: { by, remove } }) => (remove?.includes(by) ? firstKeyOf(by) : [])));
  return current.slots.filter(isMember).some((slot) => {
    const kept = rankOf(head.slots.find((other) => isMember(other) && other.user === slot.user)?.access);
    const isRuled = allowances.some((allowed) => rankOf(allowed.get(slot.id)) <= kept);
    return kept < rankOf(slot.access) && !isRuled && !isErased(slot) && !leavers.has(firstKeyOf(slot.id));
  });
}

/** Follows a key's renewals back. A user's name would not do, since whoever signs a fork may give any to a key of their own. */
function firstKeysIn(head: Link): (id: string) => string {
  const renewals = [...historyOf(head)].flatMap(({ body }) => body.renew ?? []);
  const earlier = new Map(renewals.map(({ id, from }) => [id, from]));
  return (id) => {
    const keys = new Set([id]);
    for (const key of keys) keys.add(earlier.get(key) ?? key);
    return [...keys].at(-1) as string;
  };
}
