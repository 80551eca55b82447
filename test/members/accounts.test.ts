import { expect, test } from 'vitest';
import { apiClient } from '../support/api.ts';
import { withToken } from '../support/events.ts';
import { newGroup, newPerson, renewed, secretSlot } from '../support/keyrings.ts';
import { addSharedGroup, addUsers, expectOk, outcome, signIn } from '../support/members.ts';
import { message } from '../support/messages.ts';
import { startProvider } from '../support/provider.ts';
import { roundTripsOf } from '../support/round-trips.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const getAccount = (client, suffix = '') => client.request('GET', `/v1/account${suffix}`);

test.each([
  [{ user: 'ada' }, '201'],
  [{ user: 'ada', groups: null, access: null }, '201'],
  [{ user: 'ada', groups: ['notes'], access: 'read' }, '201'],
  [{}, /^groups must/],
  [{ user: 'ada', groups: ['notes'] }, /^access must/],
  [{ user: 'ada', access: 'read' }, /^groups must/],
  [{ user: '' }, /^user must/],
  [{ user: 'a\0' }, /^user must/],
  [{ user: '\ud800' }, /^user must/],
  [{ user: 'a'.repeat(201) }, /^user must/],
])('a token for %j gets %s', async (order, expected) => {
  const reply = await (await world.addTenant()).request('POST', '/v1/tokens', order);
  expect(reply.body.detail ?? outcome(reply)).toMatch(expected);
});

test('an account is made, read and extended, and a repeat stores nothing', async () => {
  const ada = await signIn(await world.addTenant(), newPerson("ada o'/hara 😀"));
  const empty = await getAccount(ada);
  expect([empty.body, empty.headers.get('cache-control')]).toEqual([
    { user: ada.user, keyringTag: null, groups: [] },
    'no-store',
  ]);
  expect(outcome(await getAccount(ada, '/keyring'))).toBe('404 no-keyring');

  const later = ada.account.link(ada.passphrase, { add: [secretSlot('recovery')] });
  for (const [keyring, version] of [
    [ada.account, 1],
    [ada.account, 1],
    [later, 2],
    [later, 2],
  ])
    expect((await ada.putAccount(keyring)).body).toEqual({ version, tag: keyring.tag });
  expect((await getAccount(ada, '/keyring')).body).toEqual({
    version: 2,
    tag: later.tag,
    keyring: Buffer.from(later.text).toString('base64'),
  });
  expect((await getAccount(ada)).body.keyringTag).toBe(later.tag);
});

test('an account takes only a signed keyring of its own user that contains the stored one', async () => {
  const { ada, bob } = await addUsers(world, ['ada', 'bob']);
  const [later, fork] = [renewed(ada), renewed(ada)];
  expectOk(await ada.putAccount(later.account));
  const next = later.account.link(later.passphrase, { add: [secretSlot()] });
  for (const [keyring, expected] of [
    [ada.account, '409 keyring-changed'],
    [fork.account, '409 keyring-changed'],
    [newPerson('ada').account, '409 keyring-changed'],
    [bob.account, '400 invalid-request'],
    [renewed({ ...later, user: 'bob' }).account, '400 invalid-request'],
    [later.account.link(ada.passphrase, { add: [secretSlot()] }), '400 invalid-request'],
    [{ text: `${next.text.slice(0, -20)}${'A'.repeat(18)}==` }, '400 invalid-request'],
    [newGroup(ada), '400 invalid-request'],
    [{ text: 'opaque' }, '400 invalid-request'],
  ])
    expect(outcome(await ada.putAccount(keyring))).toBe(expected);
  expect((await getAccount(ada)).body.keyringTag).toBe(later.account.tag);
});

test('of two devices that make an account at once, one wins', async () => {
  const ada = await signIn(await world.addTenant(), newPerson('ada'));
  const replies = await Promise.all([ada.putAccount(ada.account), ada.putAccount(newPerson('ada').account)]);
  expect(replies.map(outcome).sort()).toEqual(['200', '409 keyring-changed']);
});

test('a key, and a token without a user, are told how to name one', async () => {
  const tenant = await world.addTenant();
  for (const client of [tenant, await withToken(tenant, ['*'], 'manage')])
    expect((await getAccount(client)).body).toMatchObject({
      code: 'forbidden',
      detail: expect.stringContaining('userClaim'),
    });
});

test("a provider's token names a user only by the tenant's userClaim", async () => {
  const provider = await startProvider();
  const { groupTemplate, ...settings } = provider.settings;
  const userOf = async (jwt, claims) => {
    const { name } = await world.addTenant({ jwt });
    const reply = await getAccount(apiClient(`${world.url}/t/${name}`, await provider.issue(claims)));
    return reply.body.user ?? outcome(reply);
  };
  expect(await userOf({ ...settings, groupTemplate }, {})).toBe('403 forbidden');
  expect(await userOf({ ...settings, userClaim: 'sub' }, {})).toBe('ann');
  expect(await userOf({ ...settings, userClaim: 'uid' }, { uid: 42 })).toBe('42');
  for (const uid of [undefined, '', ['ann'], 'a\0'])
    expect(await userOf({ ...settings, userClaim: 'uid' }, { uid })).toBe('403 forbidden');
});

test('users of one name in two tenants share nothing', async () => {
  const { ada } = await addUsers(world, ['ada']);
  const { group } = await addSharedGroup(ada);
  const twin = await signIn(await world.addTenant(), ada);
  expect((await getAccount(twin)).body).toEqual({ user: 'ada', keyringTag: null, groups: [] });
  expectOk(await twin.putAccount(ada.account));
  expect(outcome(await twin.trySync(group))).toBe('403 forbidden');
});

test("a slot counts only with a key of its user's account, and from when that account is stored", async () => {
  const { tenant, ada, bob } = await addUsers(world, ['ada', 'bob']);
  const cy = await signIn(tenant, newPerson('cy'));
  const { group } = await addSharedGroup(ada, [newPerson('bob'), 'write'], [cy, 'write']);
  for (const user of [bob, cy])
    expect([await user.memberships(), outcome(await user.trySync(group))]).toEqual([[], '403 forbidden']);
  expect((await ada.get(group, '/keyring')).body.upkeep).toEqual({ erased: [], renew: [] });

  expectOk(await cy.putAccount(cy.account));
  await cy.sync(group, { messages: [message(0)] });
  expect(await cy.memberships()).toMatchObject([{ group, access: 'write', isRotationDue: false }]);
});

test('groups are listed by the age of the membership, which a renewal keeps', async () => {
  const { ada, bob } = await addUsers(world, ['ada', 'bob']);
  const oldest = await addSharedGroup(bob);
  const own = [await addSharedGroup(ada), await addSharedGroup(ada), await addSharedGroup(ada)];
  expectOk(await bob.put(oldest.admit(bob, ada, 'read')));
  const later = renewed(ada);
  expectOk(await ada.putAccount(later.account));
  expectOk(await ada.put(own[0].rotate(later, { renew: [later.renewal] })));
  expect((await ada.memberships()).map(({ group, isRotationDue }) => [group, isRotationDue])).toEqual(
    [...own, oldest].map(({ group }, at) => [group, at > 0]),
  );
});

test("a renewed member's account is read once for all who ask, and again when it changes", async () => {
  const { ada, bob } = await addUsers(world, ['ada', 'bob']);
  const { group } = await addSharedGroup(ada, [bob, 'write']);
  async function ask() {
    let renew;
    const trips = await roundTripsOf(world, async () => {
      ({ renew } = (await ada.get(group, '/keyring')).body.upkeep);
    });
    return { renew, reads: trips.flat().filter((name) => name === 'accounts/find').length };
  }

  const second = renewed(bob);
  expectOk(await bob.putAccount(second.account));
  expect(await ask()).toEqual({ renew: [second.renewal], reads: 1 });
  expect(await ask()).toEqual({ renew: [second.renewal], reads: 0 });
  const third = renewed(second);
  expectOk(await bob.putAccount(third.account));
  expect(await ask()).toEqual({ renew: [second.renewal, third.renewal], reads: 1 });
});

test("a renewal is refused if it is padded, since it would fill the keyrings of the user's groups", async () => {
  const { bob } = await addUsers(world, ['bob']);
  const { keys, renewal } = renewed(bob);
  const signatures = [...renewal.signatures, 'x'.repeat(200)];
  const { account } = renewed(bob, { account: { ...keys, user: bob.user, renewals: [{ ...renewal, signatures }] } });
  expect((await bob.putAccount(account)).body).toMatchObject({
    code: 'invalid-request',
    detail: expect.stringContaining('damaged'),
  });
});
