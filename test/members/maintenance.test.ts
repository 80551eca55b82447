import { expect, test } from 'vitest';
import { purge } from '../../src/maintenance/purge.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { compact } from '../support/compactions.ts';
import { invitationSlot, renewed } from '../support/keyrings.ts';
import { addSharedGroup, addUsers, expectOk } from '../support/members.ts';
import { messages } from '../support/messages.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const admin = async (method, { name }, path = '') =>
  expectOk(await world.admin.request(method, `/v1/admin/tenants/${name}${path}`));
const levelOf = async (user, { group }) => (await user.trySync(group)).headers.get('syncline-access');

async function family() {
  const people = await addUsers(world, ['ada', 'bob', 'eve']);
  const { ada, bob, eve } = people;
  const ring = await addSharedGroup(ada, [bob, 'write'], [eve, 'read']);
  await ada.sync(ring.group, { messages: messages(3) });
  return { ...people, ring };
}

async function restoreOnlyEntry(tenant) {
  const { entries } = await admin('GET', tenant, '/trash');
  expect(entries).toHaveLength(1);
  await admin('POST', tenant, `/trash/${entries[0].id}/restore`);
}

test('a group comes back from the trash with its members, but for one who was erased meanwhile', async () => {
  const { tenant, bob, eve, ring } = await family();
  expectOk(await tenant.request('DELETE', tenant.groupPath(ring.group)));
  expectOk(await tenant.request('DELETE', '/v1/users/ada'));
  expect(await bob.memberships()).toEqual([]);
  await restoreOnlyEntry(tenant);
  expect(await bob.memberships()).toMatchObject([{ group: ring.group, access: 'manage', isRotationDue: true }]);
  expect((await eve.pullAll(ring.group)).messages).toEqual(messages(3));
  expect((await verify(world.db, { tenantId: tenant.id })).differing).toEqual([]);
});

test('undoing a compaction does not bring back a member who was removed after it', async () => {
  const { tenant, ada, bob, eve, ring } = await family();
  await compact(ada, ring.group, messages(1, 10));
  expectOk(await ada.put(ring.remove(ada, bob)));
  await restoreOnlyEntry(tenant);
  expect([await levelOf(bob, ring), await levelOf(eve, ring)]).toEqual([null, 'read']);
  expect((await verify(world.db, { tenantId: tenant.id })).differing).toEqual([]);
});

test("a purged group no longer counts against its creator's quota, and its members still learn that it was deleted", async () => {
  const { tenant, bob, ring } = await family();
  const lineage = (await bob.trySync(ring.group)).headers.get('syncline-lineage');
  expectOk(await tenant.request('DELETE', tenant.groupPath(ring.group)));
  await purge(world.db, 0);
  expect((await admin('GET', tenant, '/app-users')).users[0]).toMatchObject({ name: 'ada', bytes: 0, groups: 0 });
  expect((await bob.trySync(ring.group, {}, { 'syncline-lineage': lineage })).body.code).toBe('group-deleted');
});

test("erasing a tenant leaves nothing of its users, and takes nothing of another's", async () => {
  const [erased, kept] = [await family(), await family()];
  const tables = ['accounts', 'shared_groups', 'member_slots', 'erased_users', 'erased_keys'];
  const rowsOf = async ({ tenant }) =>
    Promise.all(
      tables.map(async (table) => (await world.sql(`SELECT FROM ${table} WHERE tenant_id = $1`, [tenant.id])).length),
    );
  for (const { tenant } of [erased, kept]) expectOk(await tenant.request('DELETE', '/v1/users/eve'));
  await admin('DELETE', erased.tenant);
  await purge(world.db, 30);
  expect([await rowsOf(erased), await rowsOf(kept)]).toEqual([
    [0, 0, 0, 0, 0],
    [2, 1, 3, 1, 1],
  ]);
});

test('verify finds no fault with an invitation, a renewal and an erasure that await their rotation', async () => {
  const { tenant, ada, bob, ring } = await family();
  expectOk(await ada.put(ring.link(ada, { add: [invitationSlot(ada, 'read')] })));
  expectOk(await bob.putAccount(renewed(bob).account));
  expectOk(await tenant.request('DELETE', '/v1/users/eve'));
  await tenant.putKeyring('plain', 0, 'opaque');
  expect(await verify(world.db, { tenantId: tenant.id })).toEqual({ groups: 2, messages: 3, differing: [] });
});

test.each([
  ['a raised level', "UPDATE member_slots SET access = 'manage' WHERE tenant_id = $1", 'members'],
  ['a lost member', "DELETE FROM member_slots WHERE user_id = 'eve' AND tenant_id = $1", 'members'],
  ['an unconfirmed member', 'UPDATE member_slots SET is_confirmed = false WHERE tenant_id = $1', 'members'],
  ['a rotation that is not due', 'UPDATE shared_groups SET is_rotation_due = true WHERE tenant_id = $1', 'members'],
  ['a group that is no longer shared', 'DELETE FROM shared_groups WHERE tenant_id = $1', 'members'],
  ["an account's wrong key", "UPDATE accounts SET current_key = 'x' WHERE user_id = 'eve' AND tenant_id = $1", 'keys'],
])('verify finds and repairs %s', async (_, damage, what) => {
  const { tenant, eve, ring } = await family();
  await world.sql(damage, [tenant.id]);
  const run = async (repair) => (await verify(world.db, { tenantId: tenant.id, repair })).differing;
  expect(await run(false)).toMatchObject([{ differences: [{ what }], repaired: false }]);
  expect(await run(true)).toMatchObject([{ differences: [{ what }], repaired: true }]);
  expect([await run(false), await levelOf(eve, ring)]).toEqual([[], 'read']);
});

test('verify names a damaged keyring and a damaged account, and its repair takes no member away', async () => {
  const { tenant, eve, ring } = await family();
  expectOk(await tenant.putKeyring(ring.group, 1, 'nonsense'));
  await world.sql("UPDATE accounts SET keyring = 'nonsense' WHERE user_id = 'eve' AND tenant_id = $1", [tenant.id]);
  expect((await verify(world.db, { tenantId: tenant.id, repair: true })).differing).toMatchObject([
    { kind: 'account', name: 'eve', differences: [{ what: 'account' }], repaired: false },
    { kind: 'app', name: ring.group, differences: [{ what: 'keyring' }], repaired: false },
  ]);
  expect(await levelOf(eve, ring)).toBe('read');
});
