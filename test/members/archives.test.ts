import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { exportTenant } from '../../src/maintenance/archive/export.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { MAX_KEYRING_BYTES } from '../../src/protocol/limits.ts';
import { exportBytes, importInto, pausing } from '../maintenance/archives.ts';
import { withToken } from '../support/events.ts';
import { invitationHeader, invitationSlot, renewed } from '../support/keyrings.ts';
import { addSharedGroup, addUser, addUsers, expectOk, signIn } from '../support/members.ts';
import { messages } from '../support/messages.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const ask = async ({ name }, path = '') =>
  expectOk(await world.admin.request('GET', `/v1/admin/tenants/${name}${path}`));
const erase = async (tenant, user) => expectOk(await tenant.request('DELETE', `/v1/users/${user}`));
const deleteGroup = async (tenant, { group }) => expectOk(await tenant.request('DELETE', tenant.groupPath(group)));

async function family(settings) {
  const people = await addUsers(world, ['ada', 'bob', 'eve'], settings);
  const { ada, bob, eve } = people;
  const ring = await addSharedGroup(ada, [bob, 'write'], [eve, 'read']);
  await ada.sync(ring.group, { messages: messages(3) });
  return { ...people, ring };
}

async function copyOf(tenant) {
  const copy = await world.addTenant();
  await importInto(world.db, copy, await exportBytes(world.db, tenant));
  return copy;
}

test('without access, a copy has the same users, members, levels and usage, and lets nobody else in', async () => {
  const { tenant, ada, bob, eve, ring } = await family();
  await addSharedGroup(bob, [ada, 'read']);
  const copy = await copyOf(tenant);

  for (const user of [ada, bob, eve]) {
    const moved = await signIn(copy, user);
    for (const path of ['/v1/account', '/v1/account/keyring'])
      expect((await moved.request('GET', path)).body).toEqual((await user.request('GET', path)).body);
    expect((await moved.pullAll(ring.group)).messages).toEqual(messages(3));
  }
  for (const path of ['/app-users', `/groups/${ring.group}/members`])
    expect(await ask(copy, path)).toEqual(await ask(tenant, path));
  expect((await (await withToken(copy, ['*'], 'manage')).trySync(ring.group)).status).toBe(403);
  expectOk(await (await signIn(copy, ada)).put(ring.remove(ada, bob)));
  expect((await (await signIn(copy, bob)).trySync(ring.group)).status).toBe(403);
  expect((await verify(world.db, { tenantId: copy.id })).differing).toEqual([]);
});

test('an open invitation works in the copy, and a renewal still awaits its rotation', async () => {
  const { tenant, ada, bob, ring } = await family();
  const invitation = invitationSlot(ada, 'write');
  const inviting = ring.link(ada, { add: [invitation] });
  expectOk(await ada.put(inviting));
  const { account, renewal } = renewed(bob);
  expectOk(await bob.putAccount(account));

  const dan = await addUser(await copyOf(tenant), 'dan');
  expectOk(await dan.put(inviting.join(invitation, dan), invitationHeader(invitation, ring.group, 'dan')));
  expect((await dan.request('GET', `${dan.groupPath(ring.group)}/keyring`)).body.upkeep).toEqual({
    erased: [],
    renew: [renewal],
  });
});

test("a move with access keeps the quota and the members' tokens, and an erased user stays erased", async () => {
  const { tenant, ada, bob, ring } = await family({ quota: { maxBytesPerUser: 1e6 } });
  const lineage = { 'syncline-lineage': (await bob.trySync(ring.group)).headers.get('syncline-lineage') };
  await erase(tenant, 'ada');
  let archive;
  await exportTenant(world.db, tenant, async (chunks) => (archive = await buffer(chunks)), { withAccess: true });
  await world.admin.request('DELETE', `/v1/admin/tenants/${tenant.name}`);
  expect(await importInto(world.db, tenant, archive, { withAccess: true })).toMatchObject({ groups: 1, accounts: 2 });

  // The server forgets the erased tenant's credentials within seconds.
  await expect.poll(async () => (await bob.trySync(ring.group, {}, lineage)).body.count).toBe(3);
  await expect.poll(() => bob.memberships()).toMatchObject([{ access: 'manage', isRotationDue: true }]);
  await expect.poll(async () => (await tenant.get(ring.group)).status).toBe(200);
  expect((await ask(tenant)).quota.maxBytesPerUser).toBe(1e6);
  expect((await ada.request('GET', '/v1/account')).status).toBe(401);
  expect((await (await signIn(tenant, ada)).putAccount(ada.account)).body.code).toBe('account-erased');

  await deleteGroup(tenant, ring);
  expect((await bob.trySync(ring.group, {}, lineage)).body.code).toBe('group-deleted');
});

test('a group that was deleted before a move is refused as deleted when a device puts its keyring back', async () => {
  const { tenant, bob, ring } = await family();
  const lineage = { 'syncline-lineage': (await bob.trySync(ring.group)).headers.get('syncline-lineage') };
  await deleteGroup(tenant, ring);
  const moved = await signIn(await copyOf(tenant), bob);
  // The copy does not know who its members were, and a device answers this refusal with its keyring.
  expect((await moved.trySync(ring.group, {}, lineage)).body.code).toBe('forbidden');
  expect((await moved.put(ring, lineage)).body.code).toBe('group-deleted');
  expect(await moved.memberships()).toEqual([]);
});

test('an old archive brings back neither an erased user nor the groups that went with them', async () => {
  const { tenant, ada, bob, ring } = await family();
  const own = await addSharedGroup(ada);
  const archive = await exportBytes(world.db, tenant);
  await deleteGroup(tenant, ring);
  await erase(tenant, 'ada');
  const { account } = renewed(bob);
  expectOk(await bob.putAccount(account));

  expect(await importInto(world.db, tenant, archive)).toMatchObject({ groups: 1, skipped: 1, warnings: [] });
  expect((await tenant.get(own.group)).status).toBe(404);
  expect((await ask(tenant, '/app-users')).users.map(({ name }) => name)).toEqual(['bob', 'eve']);
  expect(await ask(tenant, `/groups/${ring.group}/members`)).toMatchObject({
    creator: 'bob',
    members: [{ user: 'bob', access: 'manage' }, { user: 'eve' }],
  });
  expect((await bob.request('GET', '/v1/account')).body.keyringTag).toBe(account.tag);
});

test("somebody else of the same name keeps their account, and gets none of the archive's groups", async () => {
  const { tenant, ring } = await family();
  const archive = await exportBytes(world.db, tenant);
  const { tenant: other, bob } = await addUsers(world, ['bob']);
  await expect(importInto(world.db, other, archive)).rejects.toThrow('other accounts than the archive for "bob"');
  expect((await ask(other, '/app-users')).users).toHaveLength(1);

  const { warnings } = await importInto(world.db, other, archive, { skipExisting: true });
  expect(warnings).toEqual([expect.stringContaining('"bob"')]);
  expect((await bob.request('GET', '/v1/account')).body).toMatchObject({ keyringTag: bob.account.tag, groups: [] });
  expect((await bob.trySync(ring.group)).status).toBe(403);
});

test('no account shows before its import ends, and one that fails leaves none', async () => {
  const archive = await exportBytes(world.db, (await family()).tenant);
  const copy = await world.addTenant();
  const cutOff = pausing(archive, async () => {
    expect((await ask(copy, '/app-users')).users).toEqual([]);
    throw new Error('The upload broke off.');
  });
  await expect(importInto(world.db, copy, cutOff)).rejects.toThrow('broke off');
  expect([(await ask(copy, '/app-users')).users, await world.sql('TABLE staged_accounts')]).toEqual([[], []]);
});

test('a group stays shared in the copy though its keyring is nonsense, and a damaged account is named', async () => {
  const { tenant, bob, ring } = await family();
  expectOk(await tenant.putKeyring(ring.group, 1, 'nonsense'));
  await world.sql("UPDATE accounts SET keyring = 'nonsense' WHERE user_id = 'eve' AND tenant_id = $1", [tenant.id]);
  const copy = await world.addTenant();
  const { warnings } = await importInto(world.db, copy, await exportBytes(world.db, tenant));
  expect(warnings).toEqual([
    'The account of "eve" is left out. The keyring is damaged.',
    'The export found damage. The account of "eve" is damaged, and no import will take it.',
  ]);
  expect((await (await signIn(copy, bob)).trySync(ring.group)).status).toBe(200);
  expect((await (await withToken(copy, ['*'])).trySync(ring.group)).status).toBe(403);
});

test('a keyring that a removal took past its limit travels too', async () => {
  const { tenant, ada, bob, ring } = await family();
  const padding = MAX_KEYRING_BYTES - ring.text.length - 1000;
  const full = ring.link(ada, { padding });
  const over = full.remove(ada, bob, { padding: padding + 2000 });
  for (const keyring of [full, over]) expectOk(await ada.put(keyring));
  expect(await (await signIn(await copyOf(tenant), ada)).memberships()).toMatchObject([{ keyringTag: over.tag }]);
});

test('a tenant that has only accounts is in use, so no import takes its name', async () => {
  const { tenant } = await addUsers(world, ['ada']);
  const empty = await exportBytes(world.db, await world.addTenant());
  await expect(importInto(world.db, tenant, empty, { create: true, takesUnused: true })).rejects.toThrow(
    'already named',
  );
});
