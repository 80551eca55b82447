/** The rules of a keyring's chain, on links from a builder that shares no code with them. */

import { describe, expect, test } from 'vitest';
import { renewalsFrom } from '../../src/protocol/keyring/account.ts';
import { readChain } from '../../src/protocol/keyring/chain.ts';
import { KeyringError } from '../../src/protocol/keyring/link.ts';
import { needsManager } from '../../src/protocol/keyring/overreach.ts';
import {
  invitationSlot,
  Keyring,
  memberSlot,
  newGroup,
  newKeys,
  newPerson,
  renewal,
  renewed,
  secretSlot,
} from '../support/keyrings.ts';

const [ada, bob, cy, eve] = ['ada', 'bob', 'cy', 'eve'].map(newPerson);
const invitation = invitationSlot(ada, 'write');
/** Ada manages, Bob writes, Cy reads, and one invitation is open. */
const base = newGroup(ada)
  .admit(ada, bob, 'write')
  .admit(ada, cy, 'read')
  .link(ada, { add: [invitation] });
const twoManagers = base.setAccess(ada, bob, 'manage');
const [passphrase, recovery, dataKey] = ['passphrase', 'recovery', 'data-key'].map(secretSlot);
const secrets = new Keyring('notes').rotate(passphrase, { add: [passphrase, recovery, dataKey] });
const [laterBob, id] = [renewed(bob), ({ keys }) => keys.id];

const read = ({ text, group }, trusted) => readChain(text, group, trusted);

/** As in `ada:manage (write) due`, where an invitation is in brackets. */
async function rosterOf(keyring) {
  const { slots, isRotationDue } = (await read(keyring)).head;
  const describeSlot = ({ kind, user, access }) =>
    ({ member: `${user}:${access}`, invitation: `(${access})` })[kind] ?? kind;
  return [...slots.map(describeSlot), ...(isRotationDue ? ['due'] : [])].join(' ');
}

async function expectRefusal(reading, message) {
  const error = await reading.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(KeyringError);
  expect(error.message).toMatch(message);
}

test.each([
  ['a manager removes a member, which ends invitations', base.remove(ada, bob), 'ada:manage cy:read'],
  ['a manager removes a member without a new key', base.link(ada, { remove: [id(bob)] }), 'ada:manage cy:read due'],
  ['a manager changes a level', twoManagers, 'ada:manage bob:manage cy:read (write)'],
  [
    'a manager steps down, which ends her invitation',
    twoManagers.setAccess(ada, ada, 'read'),
    'ada:read bob:manage cy:read due',
  ],
  ['a manager leaves another behind', twoManagers.leave(ada), 'bob:manage cy:read due'],
  ['a writer withdraws an invitation', base.rotate(bob, { remove: [invitation.id] }), 'ada:manage bob:write cy:read'],
  ['a writer drops an erased member', base.rotate(bob, { erased: [id(cy)] }), 'ada:manage bob:write'],
  ['the oldest member inherits', base.rotate(bob, { erased: [id(ada)] }), 'bob:manage cy:read'],
  ['a reader inherits', base.rotate(cy, { erased: [id(ada), id(bob)] }), 'cy:manage'],
  [
    'a writer renews his own key',
    base.rotate(laterBob, { renew: [laterBob.renewal] }),
    'ada:manage bob:write cy:read (write)',
  ],
  [
    'a renewal comes without a new key',
    base.link(ada, { renew: [laterBob.renewal] }),
    'ada:manage bob:write cy:read (write) due',
  ],
  ['a reader leaves', base.leave(cy), 'ada:manage bob:write (write) due'],
  ['a user joins', base.join(invitation, eve), 'ada:manage bob:write cy:read eve:write due'],
  [
    'a secret adds another',
    secrets.link(recovery, { add: [secretSlot('unlock')] }),
    'passphrase recovery data-key unlock',
  ],
  [
    'a secret replaces itself, which ends the data key',
    secrets.rotate(passphrase, { remove: [passphrase.id], add: [secretSlot()] }),
    'recovery passphrase',
  ],
])('a link is allowed where %s', async (_what, keyring, roster) => {
  expect(await rosterOf(keyring)).toBe(roster);
});

const joinAs = (...add) => base.link(invitation, { remove: [invitation.id], add });
const MAY_NOT = /may not make/;

test.each([
  ['a stranger signs', base.rotate(eve), /no slot/],
  ['a removed member signs', base.remove(ada, bob).rotate(bob), /no slot/],
  ['a renewed key signs', base.rotate(ada, { renew: [laterBob.renewal] }).rotate(bob), /no slot/],
  ['an invitation is used twice', base.join(invitation, eve).join(invitation, newPerson('di')), /no slot/],
  ['a reader makes a key', base.rotate(cy), MAY_NOT],
  ['a reader replaces the envelope', base.link(cy), MAY_NOT],
  ['a reader withdraws an invitation', base.link(cy, { remove: [invitation.id, id(cy)] }), MAY_NOT],
  ['a reader reports an erasure', base.link(cy, { erased: [id(bob)], remove: [id(cy)] }), MAY_NOT],
  ['a writer removes a member', base.remove(bob, cy), MAY_NOT],
  ['a writer raises himself', base.setAccess(bob, bob, 'manage'), MAY_NOT],
  ['a writer invites', base.link(bob, { add: [invitationSlot(bob, 'read')] }), MAY_NOT],
  ['a member leaves with a new key', base.remove(bob, bob), MAY_NOT],
  ['a manager adds a member without an invitation', base.link(ada, { add: [memberSlot(eve, 'read')] }), MAY_NOT],
  ["a manager invites in another's name", twoManagers.link(ada, { add: [invitationSlot(bob, 'read')] }), MAY_NOT],
  [
    'an invitation has no end',
    base.link(ada, { add: [{ ...invitationSlot(ada, 'read'), expiresAt: undefined }] }),
    MAY_NOT,
  ],
  ['a manager raises an invitation', base.setAccess(ada, { keys: invitation }, 'manage'), MAY_NOT],
  ['a manager adds a secret', base.link(ada, { add: [secretSlot()] }), MAY_NOT],
  ['an invitation gives a higher level', joinAs(memberSlot(eve, 'manage')), MAY_NOT],
  ['an invitation admits two', joinAs(memberSlot(eve, 'write'), memberSlot(newPerson('di'), 'write')), MAY_NOT],
  ['an invitation stays open', base.link(invitation, { add: [memberSlot(eve, 'write')] }), MAY_NOT],
  ['a secret adds a member', secrets.link(passphrase, { add: [memberSlot(eve, 'manage')] }), MAY_NOT],
  [
    'a first link has two members',
    new Keyring('notes').rotate(ada, { add: [ada, bob].map((one) => memberSlot(one, 'manage')) }),
    MAY_NOT,
  ],
  ['a first link makes no key', new Keyring('notes').link(passphrase, { add: [passphrase] }), MAY_NOT],
  ['a member joins again', joinAs(memberSlot(newPerson('cy'), 'write')), /twice/],
  ["a renewal takes another's key", base.rotate(ada, { renew: [renewal(cy.keys, bob.keys)] }), /twice/],
  ["a renewal is a stranger's", base.rotate(ada, { renew: [renewed(eve).renewal] }), /does not have/],
  [
    'a renewal lacks the old signature',
    base.rotate(bob, { renew: [{ ...renewal(eve.keys, newKeys()), from: id(ada) }] }),
    /altered/,
  ],
  ['the last manager leaves', base.leave(ada), /nobody who manages/],
  ['the last manager steps down', base.setAccess(ada, ada, 'write'), /nobody who manages/],
  ['it names another group', base.rotate(ada, { group: 'other' }), /another group/],
  ["its group is named after another's key", newGroup(eve, base.group), /another group/],
  ['it has an unknown field', base.rotate(ada, { more: 1 }), /damaged/],
  [
    'it leaves 301 slots',
    secrets.link(passphrase, { add: Array.from({ length: 298 }, () => secretSlot()) }),
    /over 300 slots/,
  ],
  ["a writer's merge does more", base.rotate(ada).merge(base.rotate(bob), bob, { remove: [id(cy)] }), /does more/],
  ['a merge is by a member whom one side removed', base.remove(ada, bob).merge(base.rotate(bob), bob), MAY_NOT],
  ['a merge is by a member who has left on one side', base.leave(bob).merge(base.rotate(ada), bob), MAY_NOT],
  ['a merge is by an invitation', base.rotate(ada).merge(base.rotate(bob), invitation), MAY_NOT],
  [
    'a merge joins groups of members that were made apart',
    newGroup(ada, 'notes').merge(newGroup(ada, 'notes'), ada),
    MAY_NOT,
  ],
])('a link is refused where %s', (_what, keyring, message) => expectRefusal(read(keyring), message));

const couple = newGroup(ada).admit(ada, bob, 'write');
const changed = (slot) => secrets.rotate(slot, { remove: [slot.id], add: [secretSlot(slot.kind)] });

test.each([
  ['each side removes a member', base.remove(ada, bob), base.remove(ada, cy), ada, 'ada:manage'],
  [
    'the sides disagree on a level',
    twoManagers,
    base.setAccess(ada, bob, 'read'),
    ada,
    'ada:manage bob:read cy:read (write)',
  ],
  [
    'one side admits a user',
    base.join(invitation, eve),
    base.rotate(bob),
    bob,
    'ada:manage bob:write cy:read eve:write',
  ],
  [
    'one side withdraws what the other used',
    base.join(invitation, eve),
    base.rotate(bob, { remove: [invitation.id] }),
    bob,
    'ada:manage bob:write cy:read',
  ],
  [
    'both sides use one invitation',
    base.join(invitation, eve),
    base.join(invitation, newPerson('di')),
    bob,
    'ada:manage bob:write cy:read',
  ],
  [
    'a removed manager has admitted a user',
    twoManagers.remove(ada, bob),
    twoManagers.admit(bob, eve, 'manage'),
    ada,
    'ada:manage cy:read',
  ],
  [
    'a demoted manager has admitted a user',
    twoManagers.setAccess(ada, bob, 'write'),
    twoManagers.admit(bob, eve, 'read'),
    ada,
    'ada:manage bob:write cy:read (write)',
  ],
  [
    'a removed member has renewed his key',
    base.remove(ada, bob),
    base.rotate(laterBob, { renew: [laterBob.renewal] }),
    ada,
    'ada:manage cy:read',
  ],
  [
    'a removed manager has promoted a newcomer',
    twoManagers.remove(ada, bob),
    twoManagers.admit(ada, eve, 'read').setAccess(bob, eve, 'manage'),
    ada,
    'ada:manage cy:read eve:read',
  ],
  [
    'one side hands the group over',
    base.setAccess(ada, cy, 'manage').link(ada, { remove: [id(ada)] }),
    base.rotate(bob),
    cy,
    'bob:write cy:manage',
  ],
  [
    'a member has left, and is invited back, on one side',
    base.leave(bob).admit(ada, bob, 'write'),
    base.remove(ada, bob),
    ada,
    'ada:manage cy:read',
  ],
  [
    'one side promotes',
    base.setAccess(ada, cy, 'write'),
    base.rotate(bob),
    bob,
    'ada:manage bob:write cy:write (write)',
  ],
  [
    'one side promotes a member whose key the other renews',
    couple.setAccess(ada, bob, 'manage'),
    couple.rotate(laterBob, { renew: [laterBob.renewal] }),
    ada,
    'ada:manage bob:manage',
  ],
  [
    'a promoted member has admitted a user',
    twoManagers.admit(bob, eve, 'write'),
    base.rotate(ada),
    ada,
    'ada:manage bob:manage cy:read (write) eve:write',
  ],
  [
    'a demoted manager has promoted a member',
    twoManagers.setAccess(ada, bob, 'write'),
    twoManagers.setAccess(bob, cy, 'manage'),
    ada,
    'ada:manage bob:write cy:read (write)',
  ],
  ...[eve, newPerson('eve')].map((again) => [
    `a user has joined on both sides with ${again === eve ? 'one key' : 'two keys'}, and one has removed her`,
    base.admit(ada, eve, 'write'),
    base.admit(ada, again, 'write').remove(ada, again),
    ada,
    'ada:manage bob:write cy:read',
  ]),
  [
    'a promoted member has left and come back as a reader',
    couple.setAccess(ada, bob, 'manage'),
    couple.leave(bob).admit(ada, bob, 'read'),
    ada,
    'ada:manage bob:read',
  ],
  ['two managers remove each other', twoManagers.remove(ada, bob), twoManagers.remove(bob, ada), cy, 'cy:manage'],
  ['a reader merges', base.rotate(ada), base.rotate(bob), cy, 'ada:manage bob:write cy:read (write) due'],
  ['both sides change one passphrase', changed(passphrase), changed(passphrase), recovery, 'recovery'],
])('where %s, a merge has the same slots in either order', async (_what, one, other, author, roster) => {
  expect([await rosterOf(one.merge(other, author)), await rosterOf(other.merge(one, author))]).toEqual([
    roster,
    roster,
  ]);
});

async function needs(before, after) {
  const chain = await read(after);
  return needsManager(chain.links.get(before.head), chain.head, 'somebody else', () => false);
}

test("a manager's ruling that a restore has lost lets a writer merge away no more than it takes itself", async () => {
  const current = base.setAccess(ada, cy, 'write');
  const lost = current.setAccess(ada, cy, 'manage').remove(ada, cy);
  const restored = current.rotate(bob);
  expect(await needs(restored, restored.merge(lost, bob))).toBe(false);

  const managed = base.setAccess(ada, cy, 'manage');
  const withEve = managed.admit(cy, eve, 'read').remove(ada, cy);
  const staged = withEve.setAccess(ada, eve, 'write').merge(managed.leave(cy), bob);
  expect(await needs(withEve, staged)).toBe(true);
});

test('a writer may merge away a member who left under an earlier key, but not one whose name a leaver has taken', async () => {
  const laterCy = renewed(cy);
  const restored = base.rotate(ada, { renew: [laterCy.renewal] });
  expect(await needs(restored, restored.merge(base.leave(cy), bob))).toBe(false);

  const managed = base.setAccess(ada, cy, 'manage');
  const [current, impostor] = [managed.admit(cy, eve, 'read').remove(ada, cy), newPerson('eve')];
  const staged = managed.admit(cy, impostor, 'read').leave(impostor).leave(cy);
  expect(await needs(current, current.merge(staged, bob))).toBe(true);
});

test("a writer may not merge away a manager with the manager's old key", async () => {
  const laterAda = renewed(ada);
  const current = base.rotate(laterAda, { renew: [laterAda.renewal] });
  expect(await needs(current, current.merge(base.admit(ada, eve, 'manage').leave(ada), bob))).toBe(true);
});

test('a promotion that a restore has lost gives no right to a member who was demoted since', async () => {
  const current = base.setAccess(ada, bob, 'read');
  expect(await needs(current, current.merge(twoManagers.remove(bob, ada), bob))).toBe(true);
});

test("a reader who joins a fork under a manager's name gets neither the name nor the level", async () => {
  const dan = newPerson('dan');
  const current = base.join(invitation, eve).admit(ada, dan, 'write').setAccess(ada, dan, 'manage');
  const staged = base.join(invitation, { ...eve, user: 'dan' }).merge(current, bob);
  const { slots } = (await read(staged)).head;
  expect(slots.filter(({ user }) => user === 'dan')).toMatchObject([{ id: id(dan) }]);
  expect(slots.map((slot) => slot.id)).not.toContain(id(eve));
});

describe('a keyring whose text was changed', () => {
  const { group, envelope, lines } = base.join(invitation, eve);
  const [body, byInvitation, byEve] = lines.at(-1).split('\t');
  const endingIn = (...parts) => new Keyring(group, [...lines.slice(0, -1), parts.join('\t')], envelope);

  test.each([
    ['has another envelope', new Keyring(group, lines, base.envelope)],
    ['lacks a link', new Keyring(group, lines.toSpliced(2, 1), envelope)],
    [
      'has a link that nothing follows',
      new Keyring(group, lines.toSpliced(-1, 0, base.rotate(ada).lines.at(-1)), envelope),
    ],
    ['has another user in a slot', endingIn(body.replace('"eve"', '"di"'), byInvitation, byEve)],
    ["lacks the new slot's signature", endingIn(body, byInvitation)],
    ['has signatures in the wrong order', endingIn(body, byEve, byInvitation)],
    ['has a signature too many', endingIn(body, byInvitation, byEve, byEve)],
  ])('is refused if it %s, even after a trusted link', async (_what, keyring) => {
    for (const trusted of [[], [base.head]]) await expectRefusal(read(keyring, trusted), /altered/);
  });
});

test("renewals lead from each of an account's keys to its current one", async () => {
  const last = renewed(laterBob);
  const chain = await read(last.account);
  expect([bob, laterBob, last, eve].map((one) => renewalsFrom(chain, id(one)))).toEqual([
    [laterBob.renewal, last.renewal],
    [last.renewal],
    [],
    [],
  ]);
});
