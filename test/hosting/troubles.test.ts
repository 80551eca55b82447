import { expect, test } from 'vitest';
import { actualClient, addHousehold, logIn, PASSWORD } from '../support/actual.ts';
import { messages } from '../support/messages.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const admin = ({ tenant }, method, path = '', body = undefined) =>
  world.admin.request(method, `/v1/admin/tenants/${tenant.name}${path}`, body);
const kindsOf = async (home) => (await admin(home, 'GET', '/status')).body.troubles.map(({ kind }) => kind);
const lastErrorOf = async (home) => (await admin(home, 'GET', '/devices')).body.devices[0].lastError;
const isListed = async ({ tenant }) =>
  (await world.admin.request('GET', '/v1/admin/troubles')).body.troubles.some((one) => one.tenant === tenant.name);

test('a tenant is nearly full, then full once a device is refused, and well once that has synced', async () => {
  const home = await addHousehold(world, { quota: { maxBytes: 1000 } });
  expect([await kindsOf(home), await isListed(home)]).toEqual([[], false]);
  const budget = await home.createBudget('b', 'x'.repeat(950));
  expect([await kindsOf(home), await isListed(home)]).toEqual([['nearly-full'], true]);
  await home.trySync(budget, { messages: messages(5) });
  expect(await kindsOf(home)).toEqual(['full']);
  await admin(home, 'PATCH', '', { suspended: true });
  expect(await isListed(home)).toBe(false);
  await admin(home, 'PATCH', '', { suspended: false, quota: null });
  expect(await kindsOf(home)).toEqual(['quota-exceeded']);
  await home.sync(budget, { messages: messages(5) });
  expect([await kindsOf(home), await isListed(home)]).toEqual([[], false]);
});

test.for([
  ['at once', async () => {}],
  ['after it was saved', lastErrorOf],
])('a refused first upload stays the cause of the syncs that fail %s', async ([, pause]) => {
  const home = await addHousehold(world, { quota: { maxGroups: 0 } });
  expect((await home.upload({ fileId: 'new' })).body.reason).toBe('quota-exceeded');
  await pause(home);
  expect((await home.trySync({ fileId: '' })).body).toBe('file-not-found');
  expect(await lastErrorOf(home)).toBe('upload-over-quota');
  await home.trySync({ fileId: 'gone' });
  expect(await lastErrorOf(home)).toBe('file-not-found');
});

test('a try at bank sync stays listed through syncs and everyday refusals, for a week', async () => {
  const home = await addHousehold(world);
  const { body } = await home.call('/enablebanking/configure');
  expect(body.data.data.error_type).toMatch(/^Bank sync is not set up/);
  await home.get('/secret/simplefin_token');
  await home.sync(await home.createBudget());
  expect(await kindsOf(home)).toEqual(['bank-sync-not-offered']);
  await world.sql("UPDATE logins SET last_error_at = now() - interval '8 days' WHERE tenant_id = $1", [home.tenant.id]);
  expect(await kindsOf(home)).toEqual([]);
});

test("a visitor's claim is told to the host, and not on the household's page", async () => {
  const tenant = await world.addTenant({ openBootstrap: true });
  const { url } = await logIn(`${world.url}/t/${tenant.name}`, PASSWORD, 'bootstrap');
  expect(await kindsOf({ tenant })).toEqual(['claimed-by-visitor']);
  expect(await (await fetch(url)).text()).not.toContain('visitor');
});

test('an address works in any case, and a wrong path under it is still an error for a program', async () => {
  const home = await addHousehold(world);
  const device = await logIn(`${world.url}/t/${home.tenant.name.toUpperCase()}`);
  await device.sync(await home.createBudget());
  expect([(await home.get('/budget')).status, (await home.get('/sync/sync')).status]).toEqual([404, 405]);
});

test('a short password cannot be chosen anywhere, and one that is already set still works', async () => {
  const tenant = await world.addTenant({ password: 'old' });
  const device = await logIn(`${world.url}/t/${tenant.name}`, 'old');
  const visitor = actualClient(`${world.url}/t/${(await world.addTenant({ openBootstrap: true })).name}`);
  const short = { password: '7 chars' };
  for (const { status, bytes } of [
    await device.call('/account/change-password', short),
    await visitor.call('/account/bootstrap', short),
    await admin({ tenant }, 'PATCH', '', short),
  ]) {
    expect([status, bytes.toString()]).toEqual([400, expect.stringContaining('at least 8 characters')]);
  }
});

test('a tenant is told that it has no room for a group only while its live ones fill the quota', async () => {
  const tenant = await world.addTenant({ quota: { maxGroups: 2 } });
  async function kinds() {
    const { body } = await world.admin.request('GET', `/v1/admin/tenants/${tenant.name}/status`);
    return body.troubles.map(({ kind }) => kind);
  }
  await tenant.putKeyring('first', 0, 'opaque');
  expect(await kinds()).toEqual([]);
  await tenant.putKeyring('second', 0, 'opaque');
  expect(await kinds()).toEqual(['no-more-budgets']);
  await tenant.request('DELETE', tenant.groupPath('first'));
  expect(await kinds()).toEqual([]);
});
