import { expect, onTestFinished, test } from 'vitest';
import { importActual } from '../../src/actual/import/import.ts';
import { hashPassword } from '../../src/tenants/passwords.ts';
import { requireTenant } from '../../src/tenants/tenants.ts';
import { moment } from '../hosting/household.ts';
import { importInto } from '../maintenance/archives.ts';
import { actualClient, PASSWORD } from '../support/actual.ts';
import { postgresTest } from '../support/database.ts';
import { ALLOW_LOOPBACK, addFamily, CLIENT, openIdSteps, send, startOpenIdProvider } from '../support/openid.ts';
import { runCli } from '../support/processes.ts';
import { startTestServer, useServer } from '../support/server.ts';
import { budgetRow, makeFolder } from './data-folder.ts';

const [world, target] = [useServer(ALLOW_LOOPBACK), useServer(ALLOW_LOOPBACK)];

const budgetsOf = async (device) => (await device.get('/sync/list-user-files')).body.data?.map(({ fileId }) => fileId);
const share = (device, { fileId }, { id }) => device.call('/admin/access', { fileId, userId: id });

test('a lost grant, role or account holds on another server, and a user who is enabled again must log in', async () => {
  const home = await addFamily(world);
  const [bo, cy] = [await home.addUser('bo'), await home.addUser('cy', 'ADMIN')];
  const budget = await home.ada.createBudget();
  await share(home.ada, budget, bo);
  const other = await startTestServer(world.db);
  onTestFinished(other.stop);
  const statusOf = async ({ token }) =>
    (await actualClient(home.url.replace(world.url, other.url), token).trySync(budget)).status;
  const change = (changes) =>
    send(home.ada, 'PATCH', '/admin/users', { id: cy.id, userName: 'cy', role: 'BASIC', enabled: true, ...changes });
  expect([await statusOf(bo), await statusOf(cy)]).toEqual([200, 200]);

  await send(home.ada, 'DELETE', `/admin/access?fileId=${budget.fileId}`, { ids: [bo.id] });
  expect(await statusOf(bo)).toBe(403);
  await change({});
  await expect.poll(() => statusOf(cy), { timeout: 10_000 }).toBe(403);
  await change({ enabled: false });
  await expect(home.logIn('cy')).rejects.toThrow('Your user is disabled');
  await change({});
  await expect.poll(() => statusOf(cy), { timeout: 10_000 }).toBe(401);
});

test('a name pasted with its accents apart matches, a look-alike does not, and the text "false" enables nobody', async () => {
  const { ada, logIn } = await addFamily(world);
  const add = async (userName, enabled) => (await ada.call('/admin/users', { userName, role: 'BASIC', enabled })).body;
  expect(await add('bo', 'false')).toMatchObject({ details: expect.stringMatching(/enabled.*must be true or false/) });
  await add('cy', 0);
  await add('di', undefined);
  for (const name of ['zoe\u0308', 'chloe\u0308', 'no\u00ebl']) await add(name, 1);

  for (const name of ['bo', 'cy', 'di', 'noe\u0308l'])
    await expect(logIn(name)).rejects.toThrow(/You are not a user here yet|Your user is disabled/);
  for (const name of ['zo\u00eb', 'chloe\u0308']) expect(await budgetsOf(await logIn(name))).toEqual([]);
});

test("the directory keeps roles, unique names and its owner, who gets a deleted user's budgets", async () => {
  const { ada, addUser } = await addFamily(world);
  const bo = await addUser('bo');
  const { fileId } = await bo.createBudget();
  const reasonOf = async (method, fields) =>
    (await send(ada, method, '/admin/users/', { role: 'ADMIN', enabled: true, ...fields })).body.reason;
  expect(await reasonOf('POST', { userName: ' bo ' })).toBe('user-already-exists');
  expect(await reasonOf('POST', { userName: 'Bo' })).toBe('user-already-exists');
  expect(await reasonOf('POST', { userName: 'a\0b' })).toBe('invalid-request');
  expect(await reasonOf('PATCH', { id: bo.id, userName: 'ada' })).toBe('user-already-exists');
  expect(await reasonOf('PATCH', { id: ada.id, userName: 'ada', role: 'BASIC' })).toBe('owner-must-stay-admin');
  expect(await reasonOf('PATCH', { id: ada.id, userName: 'ada', enabled: false })).toBe('owner-must-stay-admin');
  expect((await ada.call('/admin/access/transfer-ownership/', { fileId, newUserId: 'nobody' })).body.reason).toBe(
    'new-user-not-found',
  );
  await reasonOf('POST', { userName: 'cy' });

  expect(await reasonOf('DELETE', { ids: [ada.id, bo.id] })).toBe('not-all-deleted');
  expect((await ada.get('/admin/users')).body).toMatchObject([
    { userName: 'ada' },
    { userName: 'cy', displayName: '', role: 'ADMIN' },
  ]);
  expect((await ada.get('/sync/list-user-files')).body.data).toMatchObject([{ fileId, owner: ada.id }]);
  expect((await bo.get('/account/validate')).status).toBe(401);
});

test("the trash and a rollback leave access as it is now, and nobody else can take a deleted budget's id", async () => {
  const home = await addFamily(world);
  const [bo, cy, di] = [await home.addUser('bo'), await home.addUser('cy'), await home.addUser('di')];
  const budget = await bo.createBudget('b');
  await share(bo, budget, di);
  const to = await moment();
  await send(bo, 'DELETE', '/admin/access?fileId=b', { ids: [di.id] });
  await share(bo, budget, cy);
  await home.admin('POST', '/budgets/b/rollback', { to });
  await bo.call('/sync/delete-user-file', budget);
  expect((await di.upload({ fileId: 'b' })).status).toBe(403);

  const [deleted] = (await home.admin('GET', '/trash')).body.entries;
  await home.admin('POST', `/trash/${deleted.id}/restore`);
  expect((await home.admin('GET', '/budgets')).body.budgets).toMatchObject([{ owner: 'bo', sharedWith: ['cy'] }]);
  expect(await Promise.all([bo, cy, di].map(budgetsOf))).toEqual([['b'], ['b'], []]);
});

postgresTest('an archive with access carries users, their access, their links and their logins', async () => {
  const home = await addFamily(world, { login: { createUsers: true } });
  const [bo, cy] = [await home.addUser('bo'), await home.addUser('cy')];
  await share(bo, await bo.createBudget('of-bo'), cy);
  await home.ada.createBudget('of-ada');
  const [{ id }] = (await home.admin('GET', '/devices')).body.devices.filter(({ userName }) => userName === 'bo');
  await home.admin('DELETE', `/devices/${id}`);
  await importInto(target.db, home.tenant, (await home.admin('GET', '/archive?withAccess=true')).bytes, {
    withAccess: true,
  });

  const moved = ({ token }) => actualClient(home.url.replace(world.url, target.url), token);
  expect(await Promise.all([home.ada, bo, cy].map(moved).map(budgetsOf))).toEqual([
    ['of-ada', 'of-bo'],
    undefined,
    ['of-bo'],
  ]);
  const cli = (server, ...args) =>
    runCli([...args, '--tenant', home.tenant.name], { DATABASE_URL: server.databaseUrl });
  const { stdout } = await cli(target, 'user', 'list');
  expect([stdout, stdout]).toEqual([
    (await cli(world, 'user', 'list')).stdout,
    expect.stringMatching(/"bo" +BASIC +enabled +yes/),
  ]);
  expect((await target.admin.request('GET', `/v1/admin/tenants/${home.tenant.name}`)).body.login).toEqual({
    createUsers: true,
  });
});

test("a grantee cannot erase a deleted budget's copies by uploading it under a key", async () => {
  const home = await addFamily(world);
  const [bo, budget] = [await home.addUser('bo'), await home.ada.createBudget()];
  await share(home.ada, budget, bo);
  await home.ada.call('/sync/delete-user-file', budget);
  const encrypted = { 'x-actual-encrypt-meta': JSON.stringify({ keyId: 'of-bo' }) };
  expect((await bo.upload(budget, 'sealed', encrypted)).status).toBe(403);
  expect((await home.admin('GET', '/trash')).body.entries).toMatchObject([{ kind: 'deleted-budget' }]);
});

test("import-actual takes a folder's users, grants, owners, OpenID and logins, and a second import undoes nothing", async () => {
  const [{ name }, provider] = [await world.addTenant(), await startOpenIdProvider()];
  const url = `${world.url}/t/${name}`;
  const names = ['', 'ada', 'bo', 'cy', 'off'];
  const folder = makeFolder({
    auth: [
      { method: 'password', extra_data: await hashPassword(PASSWORD), active: 0 },
      {
        method: 'openid',
        extra_data: JSON.stringify({ issuer: provider.url, ...CLIENT, server_hostname: url }),
        active: 1,
      },
    ],
    users: names.map((user_name, index) => ({
      id: `u${index}`,
      user_name,
      role: index < 2 ? 'ADMIN' : null,
      owner: Number(index < 2),
      enabled: Number(index < 4),
    })),
    sessions: [...names, 'deleted'].map((user, index) => ({
      token: `of ${user || 'password'}`,
      user_id: `u${index}`,
      expires_at: -1,
    })),
    files: [
      budgetRow('first', { owner: 'u0' }),
      budgetRow('shared', { owner: 'u2' }),
      budgetRow('own', { owner: 'u3' }),
    ],
    user_access: [{ user_id: 'u3', file_id: 'shared' }],
  });
  const startProgress = () => ({ add() {}, stop() {} });
  const run = async (users = []) =>
    importActual(world.db, await requireTenant(world.db, name), folder.path, { users, startProgress });
  const deviceOf = (user) => actualClient(url, `of ${user}`);
  const seenBy = (...users) => Promise.all(users.map(deviceOf).map(budgetsOf));

  // A budget that came with --user gets its owner too. Its login is removed, so that the token can come again.
  await run(['cy']);
  await world.sql('DELETE FROM logins WHERE is_imported');
  const report = await run();
  expect(report).toMatchObject({ users: 4, failures: [] });
  expect(report.warnings.join()).toContain(`${world.url}/openid/callback/${name}`);
  expect(await seenBy('ada', 'bo', 'cy')).toEqual([['own', 'first', 'shared'], ['shared'], ['own', 'shared']]);
  expect(await seenBy('password', 'off', 'deleted')).toEqual([undefined, undefined, undefined]);
  expect((await openIdSteps(url, provider).logIn('bo')).id).toBe('u2');

  await send(deviceOf('ada'), 'DELETE', '/admin/access?fileId=shared', { ids: ['u3'] });
  await send(deviceOf('ada'), 'DELETE', '/admin/users', { ids: ['u2'] });
  await deviceOf('ada').call('/sync/delete-user-file', { fileId: 'shared' });
  expect(await run()).toMatchObject({ users: 0, logins: 0 });
  expect(await seenBy('bo', 'cy')).toEqual([undefined, ['own']]);

  await world.admin.request('DELETE', `/v1/admin/tenants/${name}/openid`);
  expect((await run()).leftOut.join()).toContain('took them before');
  expect(await seenBy('ada', 'password')).toEqual([undefined, undefined]);
});
