/** Anyone who ever had a slot can sign a fork from that time. So a valid chain may still take more than its sender may. */

import type { Slot } from './link.ts';
import { historyOf, type Link, linksSince, standingOn } from './merge.ts';
import { afterUpkeep, isMember, rankOf } from './roster.ts';

/**
 * Whether only a manager may bring a keyring from `current` to `head`, because members lose something that no manager has
 * signed away. The `sender` may give up their own level. `isErased` is given a member's slot.
 */
export function needsManager(current: Link, head: Link, sender: string, isErased: (slot: Slot) => boolean): boolean {
  const links = linksSince(current, head);
  if (!links.every((link) => reportedErased(link).every(isErased))) return true;
  if (links.every(({ parents }) => parents.length < 2)) return false;

  const rulings = links.filter(({ ruled }) => ruled?.length);
  if (rulings.some((ruling) => standingOn(current, ruling).levels.get(ruling.body.by) !== 'manage')) return true;

  // A manager's ruling that the server lacks shows a real restore, and accounts for what a merge with it takes.
  const allowances = rulings.map((ruling) => standingOn(ruling, current).levels);
  const hasLeft = leaversOf(links, head);
  return current.slots.filter(isMember).some((slot) => {
    const kept = rankOf(head.slots.find((other) => isMember(other) && other.user === slot.user)?.access);
    const isRuled = allowances.some((allowed) => rankOf(allowed.get(slot.id)) <= kept);
    return kept < rankOf(slot.access) && slot.user !== sender && !isRuled && !isErased(slot) && !hasLeft(slot);
  });
}

const reportedErased = ({ parents: [parent], body: { renew, erased } }: Link) =>
  erased
    ? afterUpkeep(parent?.slots ?? [], { renew }).filter((slot) => isMember(slot) && erased.includes(slot.id))
    : [];

/**
 * Returns a function that tells whether a member leaves in `links`, perhaps with a key that was renewed since. A manager's
 * earlier key does not count, since an old passphrase could then hand the group on.
 */
function leaversOf(links: Link[], head: Link): (slot: Slot) => boolean {
  const leavers = new Set(links.flatMap(({ body: { by, remove } }) => (remove?.includes(by) ? by : [])));
  const earlier = new Map(
    [...historyOf(head)].flatMap(({ body }) => body.renew ?? []).map(({ id, from }) => [id, from]),
  );
  const firstOf = (id: string) => {
    const keys = new Set([id]);
    for (const key of keys) keys.add(earlier.get(key) ?? key);
    return [...keys].at(-1);
  };
  const firstKeys = new Set([...leavers].map(firstOf));
  return ({ id, access }) => (access === 'manage' ? leavers.has(id) : firstKeys.has(firstOf(id)));
}
