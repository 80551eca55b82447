/** Accounts, invitations and members, on a server that behaves. */
import { describe, expect, test, vi } from 'vitest';
import { generateKey, memoryStore, openAccount, openRecords } from '../../src/client/index.ts';
import { MOMENT_MS } from '../../src/client/keys/latest.ts';
import { openWithAll, recordingNetwork } from './eavesdropper.ts';
import { loseReply, watchedNetwork } from './network.ts';
import { newStores, usePeople } from './people.ts';
import { HOUR_MS, noNetwork, synced, testReplica, texts, useQuickPassphrases, write } from './replicas.ts';

const newTenant = usePeople();
useQuickPassphrases();
const offline = { fetch: noNetwork, retries: 0 };
const refusal = (code, message = '') => ({ code, message: expect.stringContaining(message) });
const [forbidden, invalid, lockedOut] = ['forbidden', 'invitation-invalid', 'locked-out'].map((code) => ({ code }));
const levelsOf = async (account, group) =>
  (await account.members(group)).map(({ user, access }) => `${user} ${access}`);

async function say(account, group, ...said) {
  const replica = await account.open(group);
  await write(replica, ...said);
  await replica.sync();
}

describe('an account', () => {
  test('opens its groups on another device with no further secret, and later offline', async () => {
    const { ada, group } = await (await newTenant()).household({});
    await say(ada, group, 'rent');
    const phone = await ada.openAgain();
    expect([phone.user, await phone.groups()]).toEqual(['ada', [{ group, access: 'manage' }]]);
    expect(await synced(phone.open(group))).toEqual(['rent']);
    expect(await phone.open(group)).toBe(await phone.open(group));
    await phone.close();
    await expect(phone.open(group)).rejects.toMatchObject({ code: 'closed' });

    for (const secret of [{}, { key: phone.key }]) {
      const later = await ada.openAgain({ stores: phone.stores, ...secret, ...offline });
      expect([await later.groups(), await levelsOf(later, group)]).toEqual([
        [{ group, access: 'manage' }],
        ['ada manage'],
      ]);
      expect(await texts(await later.open(group))).toEqual(['rent']);
    }
    await expect(ada.openAgain({ passphrase: 'a wrong guess' })).rejects.toMatchObject({ code: 'wrong-passphrase' });
  });

  test('is refused with a clear cause when its options make no sense', async () => {
    const { url, tokenFor } = await newTenant();
    const good = { url, token: await tokenFor({ user: 'ada' }), passphrase: 'correct horse' };
    const { passphrase, ...noSecret } = good;
    for (const [options, code, words] of [
      [noSecret, 'invalid-argument', 'needs a passphrase'],
      [{ ...good, store: memoryStore() }, 'invalid-argument', 'stores'],
      [{ ...good, stores: () => 'a name' }, 'invalid-argument', 'must return a Store'],
      [{ ...good, passphrase: 'short' }, 'invalid-argument', '8 characters'],
      [{ ...noSecret, key: generateKey() }, 'no-keyring', 'not been set up'],
      [{ ...good, create: false }, 'no-keyring', 'not been set up'],
      [{ ...good, token: await tokenFor({ groups: ['a'], access: 'manage' }) }, 'forbidden', 'user'],
    ])
      await expect(openAccount(options)).rejects.toMatchObject(refusal(code, words));
  });

  test('does not take over the stores of another user, though both have one passphrase', async () => {
    const { person, tokenFor } = await newTenant();
    const same = { passphrase: 'our shared habit' };
    const [ada, bob] = [await person('ada', same), await person('bob', same)];
    const mixed = await ada.openAgain({ token: await tokenFor({ user: 'bob' }), stores: ada.stores });
    await expect(mixed.create()).rejects.toMatchObject({ code: 'wrong-account' });
    await expect(mixed.groups()).rejects.toMatchObject({ code: 'wrong-account' });
    expect(await bob.groups()).toEqual([]);
  });

  test('with a new passphrase shuts the old one out of every group, and another device loses nothing', async () => {
    const network = recordingNetwork();
    const { ada, bob, group } = await (await newTenant()).household({ bob: 'write' }, { fetch: network.fetch });
    const recoveryCode = await ada.createRecoveryCode();
    const phone = await ada.openAgain();
    await say(phone, group, 'before');
    await ada.changePassphrase('a better secret');
    await say(bob, group, 'from bob');
    await expect(say(phone, group, 'from the phone')).rejects.toMatchObject(lockedOut);
    expect([phone.lockedOut, (await phone.open(group)).status.lockedOut]).toEqual([true, true]);
    const stale = await ada.openAgain({ stores: phone.stores, key: phone.key, ...offline });
    expect([stale.lockedOut, await texts(await stale.open(group))]).toEqual([true, ['before', 'from the phone']]);

    await phone.unlock({ passphrase: 'a better secret' });
    for (const device of [phone, ada, await ada.openAgain({ recoveryCode })])
      expect(await synced(device.open(group))).toEqual(['before', 'from bob', 'from the phone']);
    expect(await openWithAll(network, group, { passphrase: 'ada has a secret' })).toEqual(['before']);
  });

  test('with many groups spreads the rotations for a new passphrase over its listings, and a write makes its own', async () => {
    const [{ person, world }, groups] = [await newTenant(), []];
    const ada = await person('ada');
    while (groups.length < 12) groups.push((await ada.create()).group);
    const countDue = async () => {
      const reply = await fetch(`${world.url}/v1/account`, { headers: { authorization: `Bearer ${ada.token}` } });
      return (await reply.json()).groups.filter(({ isRotationDue }) => isRotationDue).length;
    };
    await ada.changePassphrase('a better secret');
    await ada.create();
    expect([await countDue(), (await ada.groups({ cached: true })).length]).toEqual([7, 13]);
    await say(ada, groups.at(-1), 'under a new key');
    expect(await countDue()).toBe(6);
    await expect.poll(() => ada.groups().then(countDue), { timeout: 30_000 }).toBe(0);
  });

  test('that only reads a group follows it across several new passphrases, on a passkey, and can still leave', async () => {
    const { ada, bob, group } = await (await newTenant()).household({ bob: 'read' });
    const key = generateKey();
    await bob.addUnlock({ key, label: 'passkey' });
    const phone = await bob.openAgain({ key });
    await phone.open(group);
    for (const count of [1, 2]) await bob.changePassphrase(`secret number ${count}`);
    await say(ada, group, 'news');
    expect(await synced(phone.open(group))).toEqual(['news']);
    await bob.changePassphrase('secret number 3');
    await phone.leave(group);
    expect(await levelsOf(ada, group)).toEqual(['ada manage']);
  });

  test('that has only a passkey cannot remove it', async () => {
    const key = generateKey();
    const ada = await (await newTenant()).person('ada', { key, create: true });
    await expect(ada.removeUnlock((await ada.unlocks())[0].id)).rejects.toMatchObject(
      refusal('invalid-argument', 'Nothing else'),
    );
  });

  test('wipes every group that the device has opened, also in an earlier launch', async () => {
    const { ada, group } = await (await newTenant()).household({});
    await say(ada, group, 'private');
    await ada.close();
    const later = await ada.openAgain({ stores: ada.stores });
    await later.create();
    await later.wipe();
    const sizes = await Promise.all(
      [...ada.stores.held.values()].map(async (store) => Buffer.concat((await store.read(0)).entries).length),
    );
    expect([sizes.length, Math.max(...sizes) < 100, later.key]).toEqual([3, true, undefined]);
  });

  test('tells a subscriber when somebody joins, and when the user is removed', async () => {
    const { ada, bob, group } = await (await newTenant()).household({ bob: 'write' });
    const seen = [];
    await ada.remove(group, 'bob');
    bob.subscribe(async () => seen.push(await bob.groups({ cached: true })));
    await expect.poll(() => seen).toEqual([[]]);
    await bob.join(await ada.invite(group, { access: 'read' }));
    ada.subscribe(async () => seen.push((await ada.members(group, { cached: true })).length));
    await expect.poll(() => seen).toEqual([[], [{ group, access: 'read' }], 2]);
  });
});

describe('an invitation', () => {
  test('works once, while the inviter is offline, and shows the whole history', async () => {
    const { person, household } = await newTenant();
    const { ada, group } = await household({});
    await say(ada, group, 'earlier');
    const invitation = await ada.invite(group, { access: 'write' });
    const [open] = await ada.invitations(group);
    expect(open).toMatchObject({ access: 'write', inviter: 'ada' });
    expect(Math.round((Date.parse(open.expiresAt) - Date.now()) / 3_600_000)).toBe(7 * 24);
    await ada.close();

    const people = [await person('bob'), await person('eve')];
    const results = await Promise.allSettled(people.map((one) => one.join(invitation)));
    expect(results.map(({ value, reason }) => value ?? reason.code).sort()).toEqual(['invitation-invalid', group]);
    const winner = people[results.findIndex(({ value }) => value)];
    expect([await synced(winner.open(group)), await winner.invitations(group)]).toEqual([['earlier'], []]);
    await expect(winner.join(invitation)).rejects.toMatchObject(invalid);
  });

  test('is taken as people pass it on, and one that is cut off says so', async () => {
    const { person, household } = await newTenant();
    const { ada, group } = await household({});
    const spellings = [
      (text) => `https://lazy.example/join#${text}`,
      (text) => `Join us (https://example.com/#${text}). Ada`,
      (text) => `\ufeff ${text.slice(0, 70)}\r\n ${text.slice(70).toUpperCase()}\u200b`,
    ];
    for (const [at, spell] of spellings.entries()) {
      const [guest, text] = [await person(`guest ${at} Zoë/"x"`), await ada.invite(group, { access: 'read' })];
      await expect(guest.join(text.slice(0, -3))).rejects.toMatchObject(refusal('invitation-invalid', 'cut off'));
      expect(await guest.join(spell(text))).toBe(group);
    }
  });

  test('ends when it is withdrawn, expires, or loses its inviter, and its text then opens nothing new', async () => {
    const [{ person, household }, network] = [await newTenant(), recordingNetwork()];
    const { ada, bob, group } = await household({ bob: 'manage' }, { fetch: network.fetch });
    const eve = await person('eve');
    const [byText, byId] = [await ada.invite(group, { access: 'read' }), await ada.invite(group, { access: 'read' })];
    const orphan = await bob.invite(group, { access: 'manage' });
    await say(ada, group, 'before');
    await ada.withdraw(group, byText);
    await ada.withdraw(group, (await ada.invitations(group))[0].id);
    await ada.setAccess(group, 'bob', 'write');
    const brief = await ada.invite(group, { access: 'read', expiresIn: 1 });
    await expect.poll(() => ada.invitations(group), { timeout: 10_000 }).toEqual([]);
    await say(bob, group, 'after');
    const all = [byText, byId, orphan, brief];
    for (const text of all) await expect(eve.join(text)).rejects.toMatchObject(invalid);
    await expect(ada.withdraw(group, byText)).rejects.toMatchObject(invalid);
    const seeds = all.map((text) => Buffer.from(text.slice(3, 67), 'hex'));
    expect(await openWithAll(network, group, { passphrase: 'none at all' }, seeds)).toEqual(['before']);
  });

  test('is not used up by a member who follows it, nor by a lost reply', async () => {
    const [{ person, household }, network] = [await newTenant(), watchedNetwork()];
    const { ada, group } = await household({});
    const [bob, text] = [await person('bob', { fetch: network.fetch }), await ada.invite(group, { access: 'write' })];
    await expect(ada.join(text)).rejects.toMatchObject(invalid);
    network.fault = (request, send) => {
      if (request.method !== 'PUT') return send();
      network.fault = undefined;
      return loseReply(request, send);
    };
    expect(await bob.join(text)).toBe(group);
  });
});

describe('members', () => {
  test('do what their level allows, and a group keeps a manager', async () => {
    const { ada, bob, cy, group } = await (await newTenant()).household({ bob: 'write', cy: 'read' });
    await say(bob, group, 'hello');
    expect(await synced(cy.open(group))).toEqual(['hello']);
    await expect(say(cy, group, 'no')).rejects.toMatchObject(forbidden);
    for (const call of [
      () => bob.invite(group, { access: 'read' }),
      () => bob.remove(group, 'cy'),
      () => bob.setAccess(group, 'bob', 'manage'),
    ])
      await expect(call()).rejects.toMatchObject(forbidden);
    for (const call of [() => ada.leave(group), () => ada.setAccess(group, 'ada', 'read')])
      await expect(call()).rejects.toMatchObject({ code: 'last-manager' });
    await expect(ada.remove(group, 'Bob')).rejects.toMatchObject({ code: 'not-found' });
    await expect(ada.delete(group)).rejects.toMatchObject(forbidden);
    await expect((await ada.open(group)).changePassphrase('not here at all')).rejects.toMatchObject(
      refusal('invalid-argument', 'on the account'),
    );

    await ada.setAccess(group, 'cy', 'manage');
    await ada.leave(group);
    await (await cy.open(group)).sync();
    await say(cy, group, 'now I may');
    expect([await levelsOf(bob, group), await ada.groups()]).toEqual([['bob write', 'cy manage'], []]);
    await bob.leave(group);
    await cy.delete(group);
    expect(await cy.groups()).toEqual([]);
  });

  test.each(['removed', 'gone by their own choice', 'erased'])(
    'who are %s keep what they hold, and can open nothing newer',
    async (how) => {
      const [{ household, api }, network] = [await newTenant(), recordingNetwork()];
      const { ada, bob, cy, group } = await household({ bob: 'manage', cy: 'write' }, { fetch: network.fetch });
      await say(ada, group, 'before');
      await synced(bob.open(group));
      await write(await cy.open(group), 'written offline');
      if (how === 'erased') await api.request('DELETE', '/v1/users/bob');
      else await (how === 'removed' ? ada.remove(group, 'bob') : bob.leave(group));
      await say(cy, group, 'after');

      await expect(synced(bob.open(group))).rejects.toMatchObject({
        code: how === 'erased' ? 'unauthorized' : 'forbidden',
      });
      const later = await bob.openAgain({ stores: bob.stores, key: bob.key, ...offline });
      expect(await texts(await later.open(group))).toEqual(['before']);
      expect(await openWithAll(network, group, { passphrase: 'bob has a secret' })).toEqual(['before']);
      expect(await synced(ada.open(group))).toEqual(['before', 'written offline', 'after']);
      expect(await levelsOf(ada, group)).toEqual(['ada manage', 'cy write']);
    },
  );

  test('lose their open invitations with a removal, and a removed one can be invited again', async () => {
    const { ada, bob, group } = await (await newTenant()).household({ bob: 'write' });
    const seen = await ada.invite(group, { access: 'manage' });
    await ada.remove(group, 'bob');
    await expect(say(bob, group, 'kept for later')).rejects.toMatchObject(forbidden);
    await expect(bob.join(seen)).rejects.toMatchObject(invalid);
    await expect(bob.members(group)).rejects.toMatchObject(forbidden);
    await bob.join(await ada.invite(group, { access: 'write' }));
    await say(bob, group, 'back');
    expect(await synced(ada.open(group))).toEqual(['kept for later', 'back']);
  });

  test('pass the group to the oldest, though a reader, when its last manager is erased', async () => {
    const { household, api } = await newTenant();
    const { bob, cy, group } = await household({ bob: 'read', cy: 'write' });
    await api.request('DELETE', '/v1/users/ada');
    // This listing takes several requests and a rotation, and after a moment the device would give its cached one.
    const wait = setTimeout;
    vi.spyOn(globalThis, 'setTimeout').mockImplementation((run, ms, ...rest) =>
      wait(run, ms === MOMENT_MS ? HOUR_MS : ms, ...rest),
    );
    expect(await bob.groups()).toEqual([{ group, access: 'manage' }]);
    await bob.remove(group, 'cy');
    await say(bob, group, 'mine now');
    await expect(synced(cy.open(group))).rejects.toMatchObject(forbidden);
  });
});

describe('adopt', () => {
  test.each([
    ['a passphrase', { passphrase: 'correct horse' }],
    ['only a key', { key: generateKey() }],
  ])('brings a group with %s into an account, whole, and ends that secret', async (_, secret) => {
    const { person, url, tokenFor } = await newTenant();
    const released = {
      url,
      group: 'budget',
      token: await tokenFor({ groups: ['budget'], access: 'manage' }),
      ...secret,
    };
    const [laptop, phone] = [await testReplica(released), await testReplica(released)];
    const [photo, records] = [await laptop.attachments.put(Buffer.from('photo')), await openRecords(laptop)];
    await records.set('tx', 'rent', { photo });
    const phoneRecords = await openRecords(phone);
    await phoneRecords.set('tx', 'unsent', { amount: 1 });

    const [ada, bob] = [await person('ada'), await person('bob')];
    const adopted = await ada.adopt(laptop);
    await expect(laptop.sync()).rejects.toMatchObject({ code: 'closed' });
    await expect(phone.sync()).rejects.toMatchObject(forbidden);
    await expect(bob.adopt(phone)).rejects.toMatchObject(forbidden);
    await (await ada.openAgain()).adopt(phone);
    await bob.join(await ada.invite(adopted.group, { access: 'read' }));
    const shared = await bob.open('budget');
    await shared.sync();
    expect((await openRecords(shared)).list('tx').map(({ id }) => id)).toEqual(['rent', 'unsent']);
    expect(await (await shared.attachments.get(photo)).text()).toBe('photo');
  });

  test('can keep the store that the group had, and takes manage and an encrypted group', async () => {
    const { person, url, tokenFor } = await newTenant();
    const stores = newStores();
    const open = async (group, access, secret) =>
      testReplica({ url, group, store: stores(group), token: await tokenFor({ groups: [group], access }), ...secret });
    const secret = { passphrase: 'correct horse' };
    const ada = await person('ada');
    await expect(ada.adopt(await open('theirs', 'write', secret))).rejects.toMatchObject(forbidden);
    await expect(ada.adopt(await open('plain', 'manage'))).rejects.toMatchObject(
      refusal('invalid-argument', 'not encrypted'),
    );
    await expect(ada.open('theirs')).rejects.toMatchObject(forbidden);

    const replica = await open('notes', 'manage', secret);
    await write(replica, 'kept');
    const device = await ada.openAgain({ stores });
    await device.adopt(replica);
    await device.close();
    expect(await texts(await (await ada.openAgain({ stores, ...offline })).open('notes'))).toEqual(['kept']);
  });
});

describe('after a restore from backup', () => {
  test('a device puts back its account and its groups, though the app opens only those that are listed', async () => {
    const { backUp, household } = await newTenant();
    const restore = await backUp();
    const { ada, bob, group } = await household({ bob: 'write' });
    await say(ada, group, 'kept');
    await ada.changePassphrase('a better secret');
    await restore();
    await expect.poll(() => ada.groups()).toEqual([{ group, access: 'manage' }]);
    await synced(ada.open(group));
    expect(await synced(bob.open(group))).toEqual(['kept']);
    expect(await synced((await ada.openAgain({ passphrase: 'a better secret', create: false })).open(group))).toEqual([
      'kept',
    ]);
  });

  test('from before an adoption, adopting again brings the members back', async () => {
    const { backUp, person, url, tokenFor } = await newTenant();
    const token = await tokenFor({ groups: ['budget'], access: 'manage' });
    const released = { url, group: 'budget', token, passphrase: 'correct horse' };
    const [replica, ada, bob] = [await testReplica(released), await person('ada'), await person('bob')];
    const restore = await backUp();
    await ada.adopt(replica);
    await bob.join(await ada.invite('budget', { access: 'write' }));
    await say(bob, 'budget', 'since');
    await restore();
    await ada.adopt(await testReplica(released));
    await synced(bob.open('budget'));
    expect(await synced(ada.open('budget'))).toEqual(['since']);
  });

  test('a member who joined since puts that back alone', async () => {
    const { backUp, household, person } = await newTenant();
    const { ada, group } = await household({});
    const [bob, text] = [await person('bob'), await ada.invite(group, { access: 'write' })];
    const restore = await backUp();
    await bob.join(text);
    await restore();
    await say(bob, group, 'still here');
    expect(await synced(ada.open(group))).toEqual(['still here']);
  });

  test('a member whose leaving nobody saw is one again, on every device', async () => {
    const { backUp, household } = await newTenant();
    const { ada, bob, group } = await household({ bob: 'write', cy: 'write' });
    const restore = await backUp();
    await bob.leave(group);
    await restore();
    await ada.remove(group, 'cy');
    await say(bob, group, 'back');
    expect(await synced(ada.open(group))).toEqual(['back']);
    await bob.leave(group);
    expect(await levelsOf(ada, group)).toEqual(['ada manage']);
  });

  test("a writer whose rotation was lost merges it with a manager's promotions", async () => {
    const { backUp, household, person } = await newTenant();
    const { ada, bob, cy, dan, group } = await household({ bob: 'write', cy: 'read', dan: 'read' });
    const restore = await backUp();
    await dan.leave(group);
    await say(bob, group, 'before');
    await restore();
    await ada.setAccess(group, 'cy', 'manage');
    await (await person('eve')).join(await cy.invite(group, { access: 'read' }));
    await say(bob, group, 'after');
    expect(await synced(ada.open(group))).toEqual(['before', 'after']);
    expect((await levelsOf(ada, group)).sort()).toEqual(['ada manage', 'bob write', 'cy manage', 'eve read']);
  });

  test('a member whose leaving was lost stays, if they have since been removed and invited again', async () => {
    const { backUp, household } = await newTenant();
    const { ada, bob, group } = await household({ bob: 'write' });
    const restore = await backUp();
    await bob.leave(group);
    await restore();
    await ada.remove(group, 'bob');
    await bob.join(await ada.invite(group, { access: 'write' }));
    await say(bob, group, 'back');
    expect(await synced(ada.open(group))).toEqual(['back']);
  });

  /** Only Bob's closed device knows that he joined as a reader. `phone` is a new device of his. */
  async function withLostJoining() {
    const { backUp, household, person } = await newTenant();
    const { ada, group } = await household({});
    const [bob, text] = [await person('bob'), await ada.invite(group, { access: 'read' })];
    const restore = await backUp();
    await bob.join(text);
    await restore();
    await bob.close();
    return { ada, bob, phone: await bob.openAgain(), group };
  }

  test.each([
    ['the same key', () => {}, 'bob read'],
    ['a new key', (bob) => bob.changePassphrase('a better secret'), 'bob write'],
  ])(
    'a reader whose joining was lost, and who joins again to write with %s, can sync and be promoted',
    async (_, meanwhile, merged) => {
      const { ada, bob, phone, group } = await withLostJoining();
      await meanwhile(phone);
      await phone.join(await ada.invite(group, { access: 'write' }));
      await say(ada, group, 'welcome');
      const laptop = await bob.openAgain({ stores: bob.stores, key: phone.key });
      expect(await synced(laptop.open(group))).toEqual(['welcome']);
      expect(await levelsOf(ada, group)).toEqual(['ada manage', merged]);
      await ada.setAccess(group, 'bob', 'write');
      await synced(laptop.open(group));
      await say(laptop, group, 'thanks');
      expect(await synced(ada.open(group))).toEqual(['welcome', 'thanks']);
    },
  );

  test.each(['ada', 'cy'])(
    'a member whose joining was lost, and who joins again with a new passphrase, keeps the new key when %s merges',
    async (merger) => {
      const [{ backUp, household, person }, network] = [await newTenant(), recordingNetwork()];
      const recorded = { fetch: network.fetch };
      const { group, ...people } = await household({ cy: 'write', dan: 'read' }, recorded);
      const [manager, bob] = [await people.ada.openAgain(), await person('bob', recorded)];
      const restore = await backUp();
      await bob.join(await people.ada.invite(group, { access: 'read' }));
      await say(people[merger], group, 'before');
      await bob.close();
      await restore();
      const phone = await bob.openAgain();
      await phone.changePassphrase('a better secret');
      await manager.remove(group, 'dan');
      await phone.join(await manager.invite(group, { access: 'write' }));
      await say(phone, group, 'secret');

      await say(people[merger], group, 'merged');
      expect(await openWithAll(network, group, { passphrase: 'bob has a secret' })).toEqual(['before']);
      expect(await levelsOf(manager, group)).toEqual(['ada manage', 'cy write', 'bob write']);
    },
  );

  test('a member whose account was lost, and who joins again with a new one, stays when another merges', async () => {
    const { backUp, household, person } = await newTenant();
    const { ada, group } = await household({});
    const [phone, restore] = [await ada.openAgain(), await backUp()];
    const lost = await person('bob');
    await lost.join(await ada.invite(group, { access: 'write' }));
    await say(ada, group, 'before');
    await lost.close();
    await restore();
    const bob = await person('bob');
    await bob.join(await phone.invite(group, { access: 'write' }));
    await say(ada, group, 'merged');
    expect(await synced(bob.open(group))).toEqual(['before', 'merged']);
  });

  test('a member who has joined both sides, and has renewed both keys since, can write', async () => {
    const { ada, bob, phone, group } = await withLostJoining();
    await phone.changePassphrase('a better secret');
    await phone.join(await ada.invite(group, { access: 'write' }));
    await phone.changePassphrase('a third secret');
    await say(await bob.openAgain({ stores: bob.stores, key: phone.key }), group, 'back');
    expect(await synced(ada.open(group))).toEqual(['back']);
  });

  test('a reader whose joining and new key were lost, and who joins again with the old key, can sync', async () => {
    const { backUp, household, person } = await newTenant();
    const { ada, group } = await household({});
    const [bob, text] = [await person('bob'), await ada.invite(group, { access: 'read' })];
    const restore = await backUp();
    await bob.changePassphrase('a better secret');
    await bob.join(text);
    const { stores, key } = bob;
    await bob.close();
    await restore();
    await (await bob.openAgain()).join(await ada.invite(group, { access: 'read' }));
    await say(ada, group, 'welcome');
    expect(await synced((await bob.openAgain({ stores, key })).open(group))).toEqual(['welcome']);
  });

  test("such a reader waits for the next write, if another member's key depends on the merge too", async () => {
    const { backUp, household, person } = await newTenant();
    const { ada, group } = await household({});
    const [bob, cy, invite] = [await person('bob'), await person('cy'), () => ada.invite(group, { access: 'read' })];
    const [forBob, forCy, restore] = [await invite(), await invite(), await backUp()];
    await cy.join(forCy);
    await bob.changePassphrase('a better secret');
    await bob.join(forBob);
    const { stores, key } = bob;
    await Promise.all([bob.close(), cy.close()]);
    await restore();
    await (await bob.openAgain()).join(await invite());
    const phone = await cy.openAgain();
    await phone.changePassphrase('another secret');
    await phone.join(await invite());

    const laptop = await bob.openAgain({ stores, key });
    await expect(synced(laptop.open(group))).rejects.toMatchObject({ code: 'keyring-conflict' });
    await say(ada, group, 'welcome');
    for (const reader of [laptop, phone]) expect(await synced(reader.open(group))).toEqual(['welcome']);
  });

  test.each(['ada', 'bob'])(
    'a member who was removed before it and invited again since stays when %s merges',
    async (merger) => {
      const { backUp, household } = await newTenant();
      const { group, ...people } = await household({ bob: 'write', cy: 'write', dan: 'read', eve: 'manage' });
      const { cy, dan, eve } = people;
      await eve.remove(group, 'cy');
      const restore = await backUp();
      await dan.leave(group);
      await say(people[merger], group, 'before');
      await restore();
      await cy.join(await eve.invite(group, { access: 'write' }));
      await say(people[merger], group, 'after');
      expect(await synced(cy.open(group))).toEqual(['before', 'after']);
      expect((await levelsOf(eve, group)).sort()).toEqual(['ada manage', 'bob write', 'cy write', 'eve manage']);
    },
  );

  test('a fork drops whom either side removed, and whom those let in, and ends in a new key', async () => {
    const [{ backUp, household, person }, network] = [await newTenant(), recordingNetwork()];
    const { ada, bob, cy, dan, group } = await household(
      { bob: 'manage', cy: 'write', dan: 'write' },
      { fetch: network.fetch },
    );
    const eve = await person('eve', { fetch: network.fetch });
    const restore = await backUp();
    await ada.remove(group, 'bob');
    await restore();
    await bob.remove(group, 'dan');
    await eve.join(await bob.invite(group, { access: 'manage' }));
    await say(cy, group, 'on the fork');
    await say(ada, group, 'after');
    expect([await levelsOf(cy, group), await synced(cy.open(group))]).toEqual([
      ['ada manage', 'cy write'],
      ['on the fork', 'after'],
    ]);
    for (const out of [bob, dan, eve]) await expect(synced(out.open(group))).rejects.toMatchObject(forbidden);
    for (const user of ['bob', 'eve'])
      expect(await openWithAll(network, group, { passphrase: `${user} has a secret` })).toEqual(['on the fork']);
  });
});
