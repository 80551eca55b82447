import { expect, onTestFinished, test } from 'vitest';
import { compact } from '../support/compactions.ts';
import { postgresTest } from '../support/database.ts';
import { invitationSlot, newGroup, newKeys, newPerson } from '../support/keyrings.ts';
import { addSharedGroup, addUser, expectOk, signIn } from '../support/members.ts';
import { message } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { startTestServer, useServer } from '../support/server.ts';

const world = useServer();

const QUOTA = 200_000;
const REFUSED = { code: 'quota-exceeded', quota: 'maxBytesPerUser' };

let sent = 0;
const ofBytes = (bytes) => [{ ...message(sent++), content: Buffer.alloc(bytes - 46).toString('base64') }];
const write = async (user, { group }, bytes) =>
  (await user.trySync(group, { messages: ofBytes(bytes), limit: 0 })).body;
const admin = (method, { name }, path, body) => world.admin.request(method, `/v1/admin/tenants/${name}${path}`, body);
const setQuota = async (tenant, quota) => expectOk(await admin('PATCH', tenant, '', { quota }));
const usersOf = async (tenant) => expectOk(await admin('GET', tenant, '/app-users')).users;

async function couple(quota = {}) {
  const tenant = await world.addTenant({ quota: { maxBytesPerUser: QUOTA, ...quota } });
  const [ada, bob] = [await addUser(tenant, 'ada'), await addUser(tenant, 'bob')];
  return { tenant, ada, bob, ring: await addSharedGroup(ada, [bob, 'write']) };
}

async function attach(user, { group }, id, bytes) {
  const path = `${user.groupPath(group)}/attachments/${id}`;
  const declared = await user.request('PUT', path, { bytes, chunkBytes: bytes });
  const send = () =>
    user.request('PUT', `${path}/chunks/0`, Buffer.alloc(bytes), { 'content-type': 'application/octet-stream' });
  return { path, declared, send };
}

test("whoever writes to any of a user's groups uses that user's quota, and nobody else's", async () => {
  const { tenant, ada, bob, ring } = await couple();
  const second = await addSharedGroup(ada);
  // Messages count twice, for the room that a compaction needs.
  expect(await write(bob, ring, 50_000)).toMatchObject({ inserted: 1 });
  expect(await write(ada, second, 40_000)).toMatchObject({ inserted: 1 });
  for (const writer of [ada, bob, tenant]) expect(await write(writer, ring, 10_000)).toMatchObject(REFUSED);
  expect((await ada.put(newGroup(ada).link(ada, { padding: 20_000 }))).body).toMatchObject(REFUSED);

  expect(await write(bob, await addSharedGroup(bob), 90_000)).toMatchObject({ inserted: 1 });
  expect(await write(tenant, { group: 'plain' }, 300_000)).toMatchObject({ inserted: 1 });
  expect((await bob.pullAll(ring.group)).count).toBe(1);
});

test('writes that race on one server never pass the quota, and all that fit are taken', async () => {
  const { ada, bob, ring } = await couple({ maxBytes: 150_000 });
  const replies = await Promise.all(Array.from({ length: 30 }, (_, at) => write([ada, bob][at % 2], ring, 10_000)));
  expect(replies.filter(({ inserted }) => inserted === 1)).toHaveLength(9);
  expect(replies.filter(({ quota }) => quota === 'maxBytesPerUser')).toHaveLength(21);
});

test("the tenant's quota holds for a user's groups too", async () => {
  const { ada, ring } = await couple({ maxBytes: 20_000 });
  expect(await write(ada, ring, 21_000)).toMatchObject({ code: 'quota-exceeded', quota: 'maxBytes' });
});

test('another server refuses a full user too', async () => {
  const { tenant, ada, ring } = await couple();
  await write(ada, ring, 95_000);
  const server = await startTestServer(world.db);
  onTestFinished(() => server.stop());
  expect(await write(await signIn(tenant, ada, {}, server.url), ring, 5000)).toMatchObject(REFUSED);
});

test('attachments count, also one that was begun while there was room, and still count in the trash', async () => {
  const { tenant, ada, ring } = await couple();
  const [first, second] = [await attach(ada, ring, 'first', 120_000), await attach(ada, ring, 'second', 120_000)];
  expectOk(await first.send());
  expect((await second.send()).body).toMatchObject(REFUSED);
  expectOk(await ada.request('DELETE', first.path));
  expect((await attach(ada, ring, 'third', 120_000)).declared.body).toMatchObject(REFUSED);
  expectOk(await admin('DELETE', tenant, '/trash'));
  expectOk(await second.send());
});

test('a deleted group counts until the trash is emptied', async () => {
  const { tenant, ada, ring } = await couple();
  await write(ada, ring, 90_000);
  expectOk(await tenant.request('DELETE', tenant.groupPath(ring.group)));
  const next = await addSharedGroup(ada);
  expect(await write(ada, next, 60_000)).toMatchObject({
    ...REFUSED,
    detail: expect.stringMatching(/9\d{4} bytes are in the trash/),
  });
  expectOk(await admin('DELETE', tenant, '/trash'));
  expect(await write(ada, next, 60_000)).toMatchObject({ inserted: 1 });
});

test("replaced logs give way to their user's new data, and another user's stay", async () => {
  const { tenant, ada, bob, ring } = await couple();
  const bobs = await addSharedGroup(bob);
  for (const [user, own] of [
    [bob, bobs],
    [ada, ring],
  ]) {
    await write(user, own, 90_000);
    await compact(user, own.group, ofBytes(100));
  }
  expectOk(await (await attach(ada, ring, 'photo', 150_000)).send());
  expect(expectOk(await admin('GET', tenant, '/trash')).entries).toMatchObject([{ name: bobs.group }]);
});

test('over the quota, a member can be removed and a log shrunk, but nobody invited and no log grown', async () => {
  const { tenant, ada, bob, ring } = await couple();
  await write(ada, ring, 90_000);
  await setQuota(tenant, { maxBytesPerUser: 1000 });
  await expect.poll(() => write(ada, ring, 100)).toMatchObject(REFUSED);

  expect((await ada.put(ring.link(ada, { add: [invitationSlot(ada, 'read')] }))).body).toMatchObject(REFUSED);
  expectOk(await ada.put(ring.remove(ada, bob)));
  await compact(ada, ring.group, ofBytes(80_000));
  await expect(compact(ada, ring.group, ofBytes(85_000))).rejects.toThrow('only 0 messages were staged');
});

test('a group whose creator is erased counts against its manager, though the creator had left it', async () => {
  const { tenant, ada, bob, ring } = await couple();
  expectOk(await ada.put(ring.setAccess(ada, bob, 'manage').leave(ada)));
  await write(bob, ring, 90_000);
  expect(await usersOf(tenant)).toMatchObject([
    { name: 'ada', madeGroups: 1 },
    { name: 'bob', madeGroups: 0 },
  ]);
  expectOk(await tenant.request('DELETE', '/v1/users/ada'));
  expect(await write(bob, ring, 20_000)).toMatchObject(REFUSED);
  expect(await usersOf(tenant)).toMatchObject([{ name: 'bob', madeGroups: 1 }]);
});

test("an erased creator's group does not count against a user whose name a slot only borrows", async () => {
  const tenant = await world.addTenant();
  const [eve] = [await addUser(tenant, 'eve'), await addUser(tenant, 'ada')];
  const bob = await signIn(tenant, newPerson('bob'));
  await addSharedGroup(eve, [{ user: 'ada', keys: newKeys() }, 'manage'], [bob, 'read']);
  expectOk(await tenant.request('DELETE', '/v1/users/eve'));
  expect(await usersOf(tenant)).toMatchObject([{ name: 'ada', madeGroups: 0, bytes: 0 }]);
  // A restore from backup may have lost an account, which a device then puts back.
  expectOk(await bob.putAccount(bob.account));
  expect((await usersOf(tenant)).map(({ madeGroups }) => madeGroups)).toEqual([0, 1]);
});

test("a restored keyring is one more copy, which must fit its creator's quota", async () => {
  const { ada, ring } = await couple();
  const large = ring.link(ada, { padding: 60_000 });
  for (const keyring of [large, large.link(ada, { padding: 60_000 })]) expectOk(await ada.put(keyring));
  const restore = (version, replaces) =>
    ada.request('POST', `${ada.groupPath(ring.group)}/keyring/restore`, { version, replaces });
  expectOk(await restore(2, 3));
  expect((await restore(3, 4)).body).toMatchObject(REFUSED);
});

test("a group counts against its first member whoever sends it, unless that slot only borrows a user's name", async () => {
  const tenant = await world.addTenant();
  const [ada, bob] = [await addUser(tenant, 'ada'), await addUser(tenant, 'bob')];
  const made = async () => (await usersOf(tenant)).map(({ madeGroups }) => madeGroups);
  expectOk(await bob.put(newGroup(ada).admit(ada, bob, 'write')));
  expect(await made()).toEqual([1, 0]);
  const double = { user: 'ada', keys: newKeys() };
  expectOk(await bob.put(newGroup(double).admit(double, bob, 'write')));
  expect(await made()).toEqual([1, 1]);
});

postgresTest('the quota is 5 GB until the admin API or the command line sets another', async () => {
  const tenant = await world.addTenant();
  const limit = async () => expectOk(await admin('GET', tenant, '/app-users')).maxBytesPerUser;
  const set = (size) =>
    runCli(['tenant', 'update', tenant.name, '--max-bytes-per-user', size], { DATABASE_URL: world.databaseUrl });
  const ada = await addUser(tenant, 'ada');
  const ring = await addSharedGroup(ada);
  const [{ id }] = await world.sql('SELECT id FROM groups WHERE name = $1', [ring.group]);
  await world.sql('UPDATE group_states SET bytes = 2498000000 WHERE group_id = $1', [id]);
  const server = await startTestServer(world.db);
  onTestFinished(() => server.stop());
  const device = await signIn(tenant, ada, {}, server.url);
  expect(await write(device, ring, 1_500_000)).toMatchObject({ inserted: 1 });
  expect(await write(device, ring, 1_500_000)).toMatchObject(REFUSED);

  await setQuota(tenant, { maxBytesPerUser: 7 });
  await setQuota(tenant, { maxGroups: 9 });
  expect(await limit()).toBe(7);
  await set('2GB');
  expect(await limit()).toBe(2e9);
  await set('default');
  expect(await limit()).toBe(5e9);
});
