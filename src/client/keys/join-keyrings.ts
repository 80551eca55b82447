/** Makes one keyring of the device's and the server's, when neither follows the other. */
import type { Chain } from '../../protocol/keyring/chain.ts';
import type { Slot } from '../../protocol/keyring/link.ts';
import { historyOf, survivorsOf } from '../../protocol/keyring/merge.ts';
import { findSlot, isMember } from '../../protocol/keyring/roster.ts';
import type { Device } from '../device.ts';
import type { Envelope } from './envelope.ts';
import { type Author, extend } from './extend.ts';
import type { Identity } from './identity.ts';
import { keyringConflict, lostSlot } from './keychain.ts';
import { type Keyring, type Opened, openKeyring } from './keyring.ts';

const UNRELATED = `The keyring on the server has changed apart from this device's. A device that may manage it must merge them, with both secrets.`;

export const unrelated = () => keyringConflict(UNRELATED);

const headOf = ({ chain }: Keyring) => (chain as Chain).head;

function authorWith(
  { settings: { crypto, group }, keychain }: Device,
  identity: Identity | undefined,
  sides: (Opened | undefined)[],
): Author {
  const keys = [...keychain.keys, ...sides.flatMap((side) => side?.keys ?? [])];
  return { crypto, group, keys, identity: identity as Identity, certify: keychain.role.certify };
}

const hasPassword = ({ kind }: Slot) => kind === 'passphrase' || kind === 'recovery';

/** The slots that only `theirs` has, beside the one that `other` has opened. */
const strangersOf = (own: Keyring, theirs: Keyring, other: Opened) =>
  headOf(theirs).slots.filter(({ id }) => id !== other.identity?.keys.id && !findSlot(headOf(own).slots, id));

/**
 * Returns a fork's parents in order, and the slots that then survive. Whoever has joined both sides keeps the first one's
 * key, and only the server's side can have confirmed theirs. The device's side comes first only to keep its own user's
 * current key, if that changes nobody else's.
 */
async function orderParents(
  { keychain }: Device,
  own: Keyring,
  theirs: Keyring,
  sides: (Opened | undefined)[],
): Promise<[parents: Keyring[], survivors: readonly Slot[]]> {
  const [ours, other] = sides.map((side) => side?.identity);
  const usual = survivorsOf(headOf(theirs), headOf(own));
  const reversed = survivorsOf(headOf(own), headOf(theirs));
  const gained = reversed.filter((slot) => isMember(slot) && !findSlot(usual, slot.id));
  const isOwnFirst =
    gained.length === 1 &&
    ours &&
    findSlot(gained, ours.keys.id) &&
    !(other && (await keychain.role.membership?.renew(ours))?.renewals.length);
  return isOwnFirst ? [[own, theirs], reversed] : [[theirs, own], usual];
}

/** Joins them with what the device has: a slot that outlasts a fork, or else a password that opens both. */
export async function joinUnasked(device: Device, own: Keyring, theirs: Keyring, isFork: boolean): Promise<Keyring> {
  const { settings, keychain } = device;
  if (isFork) {
    const sides = await Promise.all([own, theirs].map((side) => openKeyring(settings, side, keychain.ways)));
    const [parents, slots] = await orderParents(device, own, theirs, sides);
    const survivor = sides.find((side) => findSlot(slots, side?.identity?.keys.id));
    // Someone with an old passphrase could otherwise stage a fork that ends the owner's secrets for good.
    const endsNoPassword = headOf(own)
      .slots.filter(hasPassword)
      .every(({ kind }) => slots.some((slot) => slot.kind === kind));
    if (survivor && endsNoPassword) return extend(authorWith(device, survivor.identity, sides), parents, {});
    if (survivor) throw unrelated();
  }
  // A password that has been replaced may be known to whoever made the other keyring.
  for (const password of theirs.chain ? keychain.passwords : []) {
    const ours = await openKeyring(settings, own, [password]);
    const other = ours && (await openKeyring(settings, theirs, [password]));
    if (ours && other && strangersOf(own, theirs, other).every(({ kind }) => kind === 'data-key'))
      return joinWithBoth(device, [own, ours], [theirs, other]);
  }
  const id = keychain.opened?.identity?.keys.id as string;
  const wasRemoved = isFork && [...historyOf(headOf(theirs))].some(({ origins }) => origins.has(id));
  throw wasRemoved ? lostSlot(keychain.role) : unrelated();
}

/**
 * The other side's secret lets the device's slot in there too, which then has the right to merge them. That side's
 * further slots end, since their secrets may be ones that this side has replaced.
 */
export async function joinWithBoth(
  device: Device,
  [own, ours]: [Keyring, Opened],
  [theirs, other]: [Keyring, Opened],
): Promise<Keyring> {
  const identity = ours.identity as Identity;
  const { id } = identity.keys;
  const newcomer = {
    identity,
    slot: findSlot(headOf(own).slots, id) as Slot,
    lock: (own.header as Envelope).slots[id],
  };
  const bridge = {
    add: findSlot(headOf(theirs).slots, id) ? [] : [newcomer],
    remove: strangersOf(own, theirs, other).map((slot) => slot.id),
    rotates: true,
  };
  const bridged = await extend(authorWith(device, other.identity, [other]), [theirs], bridge);
  const opened = await openKeyring(device.settings, bridged, [async () => identity]);
  return extend(authorWith(device, identity, [ours, opened]), [own, bridged], {});
}
