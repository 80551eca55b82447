/** What only the server can check of a valid keyring that a user sends. docs/contribute/keys.md gives the reasons. */
import type { TenantQueries } from '../../db/statements/statements.ts';
import type { Access } from '../../protocol/headers.ts';
import { MAX_MERGES } from '../../protocol/keyring/chain.ts';
import { type Slot, signersOf } from '../../protocol/keyring/link.ts';
import { historyOf, type Link, linksSince } from '../../protocol/keyring/merge.ts';
import { needsManager } from '../../protocol/keyring/overreach.ts';
import { findSlot, isInvitation, isManager, isMember } from '../../protocol/keyring/roster.ts';
import { Problem } from '../../protocol/problem.ts';
import { listAccountKeys } from './accounts.ts';
import { invitationInvalid } from './invitations.ts';
import { findErasedKeys } from './members.ts';

interface Update {
  /** The last link of the stored keyring, and of the one that is sent. */
  current: Link;
  head: Link;
  sender: string;
  /** Before the change. */
  level: Access | undefined;
}

/** Any member can sign merges, and could otherwise use up all that a chain may have before a restore needs one. */
const MAX_MERGES_WITHOUT_MANAGER = MAX_MERGES / 2;

const isMerge = ({ parents }: Link) => parents.length > 1;
const overreach = (what: string) => new Problem('forbidden', `The keyring ${what}.`);

/** Whether one of the slots is the user's, with a key of their account. */
export async function isMemberBy(db: TenantQueries, { slots }: Link, user: string): Promise<boolean> {
  const slot = slots.find((one) => isMember(one) && one.user === user);
  const [account] = slot ? await listAccountKeys(db, { users: [user] }) : [];
  return Boolean(slot && account?.allKeys.includes(slot.id));
}

export async function checkUpdate(db: TenantQueries, update: Update): Promise<void> {
  const { current, head, sender, level } = update;
  const links = linksSince(current, head);
  if (links.length === 0) return;
  const members = membersAround(links);
  const erased = new Set(await findErasedKeys(db, members.keys()));
  const isErased = ({ id }: Slot) => erased.has(id);

  if (level !== 'manage') {
    const unvouched = withoutVouchedFor(
      links,
      current.slots.filter((slot) => isManager(slot) && !isErased(slot)),
    );
    checkJoins(update, unvouched, isErased);
    if (unvouched.some(({ body }) => erased.has(body.by)))
      throw overreach('has a link by an erased member, which only a manager may send');
    if (unvouched.some(isMerge) && [...historyOf(head)].filter(isMerge).length > MAX_MERGES_WITHOUT_MANAGER)
      throw overreach(`has over ${MAX_MERGES_WITHOUT_MANAGER} merges, so only a manager may send another`);
    if (needsManager(current, head, sender, isErased))
      throw overreach('removes or demotes a member in a way that only a manager may send');
  }
  await checkRenewedKeys(db, update, links, members);
}

/** The user of every member's key that the links meet. */
function membersAround(links: Link[]): Map<string, string> {
  const members = new Map<string, string>();
  for (const { slots, body } of new Set([...links.flatMap(({ parents }) => parents), ...links])) {
    for (const slot of slots) if (isMember(slot) && slot.user) members.set(slot.id, slot.user);
    // A link may renew a key and end its slot at once.
    for (const { from, id } of body.renew ?? []) members.set(id, members.get(id) ?? members.get(from) ?? '');
  }
  return members;
}

/** A link that one of `managers` has built on was once accepted, and then lost in a restore from backup. */
function withoutVouchedFor(links: Link[], managers: Slot[]): Link[] {
  const vouchedFor = new Set(links.filter(({ body }) => findSlot(managers, body.by)));
  for (const { parents } of vouchedFor) for (const parent of parents) vouchedFor.add(parent);
  return links.filter((link) => !vouchedFor.has(link));
}

function checkJoins({ head, sender }: Update, links: Link[], isErased: (slot: Slot) => boolean): void {
  const influential = findInfluential(head, links);
  for (const { parents, body } of links) {
    const [slots = [], joined] = [parents[0]?.slots, body.add?.[0]];
    const invitation = findSlot(slots, body.by);
    // A join does no harm if a merge has dropped the newcomer, and nothing is left of what they did.
    if (!invitation || !isInvitation(invitation) || !joined || !influential.has(joined.id)) continue;
    // Any erased member may have seen the invitation, and may be back as the sender.
    const witnesses = joined.user === sender ? slots : slots.filter(({ user }) => user === invitation.user);
    if ((invitation.expiresAt ?? 0) <= Date.now() || witnesses.some(isErased)) throw invitationInvalid();
  }
}

/** The keys that have a slot at `head` or have ruled over another's, and all through which `links` let those in. */
function findInfluential(head: Link, links: Link[]): Set<string> {
  const sponsors = new Map<string, Set<string>>();
  for (const [id, origin] of links.flatMap(({ origins }) => [...origins]))
    if (origin) sponsors.set(id, (sponsors.get(id) ?? new Set<string>()).add(origin.sponsor));
  const rulings = links.filter(({ body: { by, setAccess, remove } }) => setAccess || remove?.some((id) => id !== by));
  const keys = new Set([...head.slots.map(({ id }) => id), ...rulings.map(({ body }) => body.by)]);
  for (const id of keys) for (const sponsor of sponsors.get(id) ?? []) keys.add(sponsor);
  return keys;
}

/** Whoever has an account's old passphrase has its old keys, and perhaps the user's token too. */
async function checkRenewedKeys(db: TenantQueries, update: Update, links: Link[], members: Map<string, string>) {
  const accounts = await listAccountKeys(db, { users: [...new Set([update.sender, ...members.values()])] });
  const renewed = new Map(
    accounts.flatMap(({ allKeys, currentKey }) => {
      const keys = new Set(allKeys);
      return allKeys.filter((key) => key !== currentKey).map((key) => [key, keys] as const);
    }),
  );
  const usesRenewedKey = ({ body }: Link) =>
    signersOf(body).some((id) => renewed.has(id)) ||
    body.renew?.some(({ from, id }) => renewed.get(from)?.has(id) === false);
  const ownKey = accounts.find(({ user }) => user === update.sender)?.currentKey ?? '';
  if (links.some(usesRenewedKey) && !signersOf(update.head.body).includes(ownKey))
    throw overreach("has a link by a key that was renewed since, so the sender's current key must sign its last link");
}
