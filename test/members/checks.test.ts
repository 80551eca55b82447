/** Keyrings that keep the chain's rules, and that the server must still refuse for what only it knows. */
import { describe, expect, test } from 'vitest';
import { invitationHeader, invitationSlot, newKeys, newPerson, renewal, renewed } from '../support/keyrings.ts';
import { addSharedGroup, addUsers, expectOk, outcome } from '../support/members.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const EXPIRED = 1;
const INVALID = '410 invitation-invalid';
const FORBIDDEN = '403 forbidden';

/** Ada manages, Bob has `access`, Cy writes and Eve is a stranger. */
async function setUp(access = 'write') {
  const users = await addUsers(world, ['ada', 'bob', 'cy', 'eve']);
  const { ada, bob, cy } = users;
  const keyring = await addSharedGroup(ada, [bob, access], [cy, 'write']);
  const store = async (sender, next) => {
    expectOk(await sender.put(next));
    return next;
  };
  const erase = async ({ user }) => expectOk(await users.tenant.request('DELETE', `/v1/users/${user}`));
  return { ...users, keyring, group: keyring.group, store, erase };
}

const send = async (sender, keyring, headers) => outcome(await sender.put(keyring, headers));
const read = (user, group, headers) => user.request('GET', `${user.groupPath(group)}/keyring`, undefined, headers);
const levels = (...users) => Promise.all(users.map(async (user) => (await user.memberships())[0]?.access));

describe('an invitation', () => {
  test('lets its holder read the keyring and join, once, and nothing else', async () => {
    const { ada, eve, keyring, group, store } = await setUp();
    const invitation = invitationSlot(ada, 'read');
    const header = invitationHeader(invitation, group, 'eve');
    const invited = await store(ada, keyring.link(ada, { add: [invitation] }));
    expect((await read(eve, group, header)).body.tag).toBe(invited.tag);
    expect(outcome(await eve.trySync(group, {}, header))).toBe(FORBIDDEN);
    expect(await send(eve, invited.join(invitation, newPerson('other')), header)).toBe(FORBIDDEN);

    const moved = await store(ada, invited.rotate(ada));
    expect(await send(eve, invited.join(invitation, eve), header)).toBe('409 keyring-changed');
    const joined = moved.join(invitation, eve);
    expect([await send(eve, joined, header), await send(eve, joined, header)]).toEqual(['200', '200']);
    expect(await levels(eve)).toEqual(['read']);
    expect([outcome(await read(eve, group, header)), await send(eve, joined.leave(eve), header)]).toEqual([
      INVALID,
      INVALID,
    ]);
  });

  test('admits one of two who race for it', async () => {
    const { ada, bob, eve } = await addUsers(world, ['ada', 'bob', 'eve']);
    const invitation = invitationSlot(ada, 'write');
    const invited = (await addSharedGroup(ada)).link(ada, { add: [invitation] });
    expectOk(await ada.put(invited));
    const join = (user) =>
      send(user, invited.join(invitation, user), invitationHeader(invitation, invited.group, user.user));
    expect((await Promise.all([join(bob), join(eve)])).sort()).toEqual(['200', INVALID]);
  });

  test('is refused in the same words whatever is wrong with it', async () => {
    const { ada, bob, cy, eve, keyring, group, store, erase } = await setUp();
    const [open, expired, withdrawn] = [undefined, EXPIRED, undefined].map((end) => invitationSlot(ada, 'write', end));
    const invited = await store(
      ada,
      keyring.link(ada, { add: [open, expired, withdrawn] }).rotate(ada, { remove: [withdrawn.id] }),
    );
    const replies = [
      await read(eve, group, invitationHeader(expired, group, 'eve')),
      await read(eve, group, invitationHeader(withdrawn, group, 'eve')),
      await read(eve, group, invitationHeader(open, group, 'bob')),
      await read(eve, group, invitationHeader(ada.keys, group, 'eve')),
      await read(eve, group, { 'syncline-invitation': 'nonsense' }),
      await read(eve, 'absent', invitationHeader(open, 'absent', 'eve')),
      await read(bob, group, invitationHeader(open, group, 'bob')),
      await eve.put(invited.join(expired, eve), invitationHeader(expired, group, 'eve')),
    ];
    await erase(cy);
    replies.push(await read(eve, group, invitationHeader(open, group, 'eve')));
    expect(replies.map(outcome)).toEqual(replies.map(() => INVALID));
    expect(new Set(replies.map(({ body }) => body.detail)).size).toBe(1);
    expect(await send(eve, invited.join(open, eve))).toBe(FORBIDDEN);
  });

  test('that the server has lost is put back by its user, with no header', async () => {
    const { ada, eve, keyring } = await setUp();
    expect(await send(eve, keyring.admit(ada, eve, 'write'))).toBe('200');
    expect(await levels(eve)).toEqual(['write']);
  });

  test('that has expired lets nobody in, and raises nobody', async () => {
    const { ada, bob, eve, keyring, store } = await setUp('read');
    const invitation = invitationSlot(ada, 'manage', EXPIRED);
    const invited = await store(ada, keyring.link(ada, { add: [invitation] }));
    const puppet = newPerson('puppet');
    expect(await send(eve, invited.join(invitation, eve))).toBe(FORBIDDEN);
    for (const staged of [
      invited.join(invitation, eve),
      invited.leave(bob).join(invitation, bob),
      invited.join(invitation, puppet).setAccess(puppet, bob, 'manage').leave(puppet),
      invited.join(invitation, puppet).admit(puppet, eve, 'manage').leave(puppet),
    ])
      expect(await send(bob, staged)).toBe(INVALID);
  });

  test('that expired after a lost join is no obstacle once a manager has built on that', async () => {
    const { ada, eve, keyring } = await setUp();
    const invitation = invitationSlot(ada, 'write', EXPIRED);
    expect(
      await send(
        eve,
        keyring
          .link(ada, { add: [invitation] })
          .join(invitation, eve)
          .rotate(ada),
      ),
    ).toBe('200');
  });

  test('of an erased inviter lets nobody in', async () => {
    const { ada, cy, eve, keyring, store, erase } = await setUp('manage');
    const invitation = invitationSlot(ada, 'manage');
    const invited = await store(ada, keyring.link(ada, { add: [invitation] }));
    await erase(ada);
    expect([await send(eve, invited.join(invitation, eve)), await send(cy, invited.join(invitation, eve))]).toEqual([
      FORBIDDEN,
      INVALID,
    ]);
  });
});

describe('a report of an erasure', () => {
  test('must be true, unless a manager sends it', async () => {
    const { ada, bob, cy, keyring, erase } = await setUp();
    expect(await send(bob, keyring.rotate(bob, { erased: [ada.keys.id] }))).toBe(FORBIDDEN);
    const withoutCy = keyring.rotate(bob, { erased: [cy.keys.id] });
    expect(await send(bob, withoutCy)).toBe(FORBIDDEN);
    expect(await send(ada, withoutCy)).toBe('200');
    await erase(ada);
    expect(await send(bob, withoutCy.rotate(bob, { erased: [ada.keys.id] }))).toBe('200');
  });

  test("cannot be put off to use the erased manager's key", async () => {
    const { ada, cy, keyring, erase } = await setUp('manage');
    await erase(ada);
    expect(await send(cy, keyring.setAccess(ada, cy, 'manage'))).toBe(FORBIDDEN);
  });
});

describe('a fork', () => {
  test('by a demoted manager removes or demotes nobody', async () => {
    const { ada, bob, cy, eve, keyring, store } = await setUp('manage');
    const current = await store(ada, keyring.setAccess(ada, bob, 'write'));
    for (const fork of [
      keyring.remove(bob, cy),
      keyring.setAccess(bob, cy, 'read'),
      keyring.admit(bob, eve, 'manage').remove(eve, cy),
    ]) {
      expect(await send(bob, fork)).toBe('409 keyring-changed');
      expect(await send(bob, current.merge(fork, bob))).toBe(FORBIDDEN);
      expect(await send(cy, current.merge(fork, bob))).toBe(FORBIDDEN);
    }
    expect(await levels(ada, bob, cy)).toEqual(['manage', 'write', 'write']);
  });

  test('by a demoted manager lets nobody in, and does not restore their level', async () => {
    const { ada, bob, eve, keyring, store } = await setUp('manage');
    const current = await store(ada, keyring.setAccess(ada, bob, 'write'));
    const merged = current.merge(keyring.admit(bob, eve, 'manage'), bob);
    expect([await send(eve, merged), await send(bob, merged)]).toEqual([FORBIDDEN, '200']);
    expect(await levels(bob, eve)).toEqual(['write', undefined]);
  });

  test('by a writer, from before a promotion, does not undo it', async () => {
    const { ada, bob, cy, keyring, store } = await setUp();
    const current = await store(ada, keyring.setAccess(ada, cy, 'manage'));
    expect(await send(bob, current.merge(keyring.rotate(bob), bob))).toBe('200');
    expect(await levels(cy)).toEqual(['manage']);
  });

  test('by a removed manager is refused, from them and from a friend', async () => {
    const { ada, bob, cy, keyring, store } = await setUp('manage');
    const current = await store(ada, keyring.remove(ada, bob));
    const fork = keyring.setAccess(bob, cy, 'read');
    expect([
      await send(bob, fork),
      await send(bob, current.merge(fork, cy)),
      await send(cy, current.merge(fork, cy)),
    ]).toEqual([FORBIDDEN, FORBIDDEN, FORBIDDEN]);
  });

  test('after a restore is merged by a writer, and drops the removed manager with his guest', async () => {
    const { ada, bob, cy, eve, keyring, store } = await setUp('manage');
    const lost = keyring.remove(ada, bob);
    const current = await store(bob, keyring.admit(bob, eve, 'manage'));
    expect(await send(cy, current.merge(lost, cy))).toBe('200');
    expect(await levels(ada, bob, cy, eve)).toEqual(['manage', undefined, 'write', undefined]);
  });

  test('can be merged by a manager after a reader has signed all the merges that he may', async () => {
    const { ada, bob, keyring, store } = await setUp('read');
    const flooded = await store(
      bob,
      Array.from({ length: 50 }).reduce((ring) => ring.merge(ring, bob), keyring),
    );
    expect(await send(bob, flooded.merge(flooded, bob))).toBe(FORBIDDEN);
    expect(await send(ada, flooded.merge(keyring.remove(ada, bob), ada))).toBe('200');
  });

  test('on which a member has left is merged by a writer', async () => {
    const { bob, cy, keyring, store } = await setUp();
    const current = await store(cy, keyring.rotate(cy));
    expect(await send(cy, current.merge(keyring.leave(bob), cy))).toBe('200');
    expect(await levels(bob)).toEqual([undefined]);
  });
});

describe('a key that was renewed', () => {
  test("signs nothing, even with the user's own token", async () => {
    const { ada, cy, eve, keyring } = await setUp();
    expectOk(await ada.putAccount(renewed(ada).account));
    const thief = { keys: newKeys() };
    for (const staged of [
      keyring.remove(ada, cy),
      keyring.admit(ada, eve, 'manage'),
      keyring.rotate(thief, { renew: [renewal(ada.keys, thief.keys)] }),
    ])
      expect(await send(ada, staged)).toBe(FORBIDDEN);
    expect(await send(eve, keyring.admit(ada, eve, 'manage'))).toBe(FORBIDDEN);
  });

  test('may have signed a lost link, if the sender signs the last with their current key', async () => {
    const { ada, cy, keyring } = await setUp();
    const later = renewed(ada);
    expectOk(await ada.putAccount(later.account));
    expect(await send(ada, keyring.remove(ada, cy).rotate(later, { renew: [later.renewal] }))).toBe('200');
  });

  test("is replaced in a writer's rotation, which a reader may put back", async () => {
    const { ada, bob, cy, keyring } = await setUp('read');
    const later = renewed(ada);
    expectOk(await ada.putAccount(later.account));
    expect(await send(bob, keyring.rotate(cy, { renew: [later.renewal] }))).toBe('200');
    expect(await ada.memberships()).toMatchObject([{ access: 'manage', isRotationDue: false }]);
  });
});
