import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { importInto, newFolder, pausing } from '../maintenance/archives.ts';
import { actualClient, addHousehold, logIn, PASSWORD } from '../support/actual.ts';
import { apiClient } from '../support/api.ts';
import { postgresTest } from '../support/database.ts';
import { withToken } from '../support/events.ts';
import { messages } from '../support/messages.ts';
import { runCli, spawnServer } from '../support/processes.ts';
import { ADMIN_TOKEN, useServer } from '../support/server.ts';

const [source, target] = [useServer(), useServer()];

const archiveUrl = (world, name, query) => `${world.url}/v1/admin/tenants/${name}/archive${query}`;
const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
const download = async (name, query = '?withAccess=true') =>
  Buffer.from(await (await fetch(archiveUrl(source, name, query), { headers })).arrayBuffer());
async function upload(world, name, body, query = '?withAccess=true') {
  const reply = await fetch(archiveUrl(world, name, query), { method: 'POST', headers, body });
  return { status: reply.status, ...(await reply.json()) };
}
const describeTenant = async (admin, name) => (await admin.request('GET', `/v1/admin/tenants/${name}`)).body;

postgresTest('a running embedded server moves to PostgreSQL, and nobody is logged out', async () => {
  const folder = newFolder();
  const [embedded, backup] = [{ SYNCLINE_DATA_DIR: join(folder, 'data') }, join(folder, 'backup')];
  const server = await spawnServer(embedded);
  onTestFinished(() => server.stop());
  const tokenFile = join(folder, 'data/admin-token');
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  const admin = apiClient(server.url, readFileSync(tokenFile, 'utf8').trim());

  const jwt = { jwksUrl: 'http://127.0.0.1/keys', issuer: 'issuer', audience: 'notes' };
  const settings = { name: 'smiths', password: PASSWORD, quota: { maxGroups: 5 }, jwt };
  const app = apiClient(server.url, (await admin.request('POST', '/v1/admin/tenants', settings)).body.apiKey);
  const { bearer } = await withToken(app, ['notes'], 'write');
  const account = (await app.trySync('notes', { messages: messages(2) })).headers.get('syncline-account');
  const loggedOut = await logIn(`${server.url}/t/smiths`);
  const [{ id }] = (await admin.request('GET', '/v1/admin/tenants/smiths/devices')).body.devices;
  await admin.request('DELETE', `/v1/admin/tenants/smiths/devices/${id}`);
  const device = await logIn(`${server.url}/t/smiths`);
  const budget = await device.createBudget();
  await device.sync(budget, { messages: messages(3) });
  await device.call('/account/server-prefs', { prefs: { theme: 'dark' } });
  await admin.request('PATCH', '/v1/admin/tenants/smiths', { quota: { maxBytes: 1 } });
  await admin.request('POST', '/v1/admin/tenants', { name: 'paused' });
  await admin.request('PATCH', '/v1/admin/tenants/paused', { suspended: true });

  const importAll = (...flags) => runCli(['import', '--all', backup, ...flags], { DATABASE_URL: target.databaseUrl });
  expect((await importAll()).stderr).toContain('is not the folder of a finished "export --all"');
  expect(await runCli(['export', '--all', backup], embedded)).toMatchObject({ code: 0 });
  expect(readdirSync(backup)).toEqual(['default.syncline', 'paused.syncline', 'smiths.syncline', 'tenants.json']);
  expect(await importAll()).toMatchObject({ code: 0 });

  for (const name of ['default', 'paused', 'smiths']) {
    const { lastSyncAt: _lastSync, ...before } = await describeTenant(admin, name);
    expect(await describeTenant(target.admin, name)).toMatchObject({ ...before, openBootstrap: false });
  }
  const moved = (token) => actualClient(`${target.url}/t/smiths`, token);
  expect((await moved(device.token).sync(budget)).messages).toEqual(messages(3));
  expect((await moved(device.token).get('/account/validate')).body).toEqual(
    (await device.get('/account/validate')).body,
  );
  expect((await moved(loggedOut.token).trySync(budget)).status).toBe(401);
  await logIn(`${target.url}/t/smiths`);
  for (const credential of [app.bearer, bearer]) {
    const reply = await apiClient(target.url, credential).trySync('notes');
    expect([reply.body.messages, reply.headers.get('syncline-account')]).toEqual([messages(2), account]);
  }

  expect(await importAll()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('These tenants failed: default, paused, smiths.'),
  });
  rmSync(join(backup, 'default.syncline'));
  writeFileSync(join(backup, 'erased.syncline'), 'left by an earlier export');
  const again = JSON.parse((await importAll('--skip-existing', '--json')).stdout);
  expect(again).toMatchObject({ tenants: [], skipped: ['paused', 'smiths'], failed: ['default'] });
});

test('only an archive with access holds secrets, and only an import with access takes them', async () => {
  const home = await addHousehold(source);
  await home.createBudget();
  const { name } = home.tenant;
  const [plain, full] = [await download(name, ''), await download(name)];
  expect([plain.includes('$argon2'), full.includes('$argon2')]).toEqual([false, true]);
  expect((await upload(target, name, plain)).detail).toMatch(/exported without access/);

  await target.addTenant({ name });
  expect(await upload(target, name, full, '')).toMatchObject({ status: 200, budgets: 1 });
  expect(await describeTenant(target.admin, name)).toMatchObject({ hasPassword: false });
});

test('access never goes into a tenant in use, and a failed import leaves no tenant behind', async () => {
  const home = await addHousehold(source);
  await home.createBudget('budget', Buffer.alloc(3_000_000));
  const archive = await download(home.tenant.name);

  const [withPassword, withData] = [await target.addTenant({ password: PASSWORD }), { name: 'taken-meanwhile' }];
  async function meanwhile() {
    const { body } = await target.admin.request('POST', `/v1/admin/tenants/${withData.name}/keys`);
    await apiClient(target.url, body.apiKey).sync('notes', { messages: messages(1) });
  }
  expect(await upload(target, withPassword.name, archive)).toMatchObject({ status: 409 });
  await expect(importInto(target.db, withData, pausing(archive, meanwhile), { withAccess: true })).rejects.toThrow(
    'stays as it is',
  );
  expect(await describeTenant(target.admin, withData.name)).toMatchObject({ hasPassword: false, usage: { groups: 1 } });

  expect(await upload(target, 'cut', archive.subarray(0, -50))).toMatchObject({
    status: 400,
    detail: expect.stringMatching(/cut off/),
  });
  expect((await upload(source, 'copy', archive)).detail).toMatch(/The archive's tenant is still here/);
  expect(await describeTenant(target.admin, 'cut')).toMatchObject({ status: 404 });
  expect(await describeTenant(source.admin, 'copy')).toMatchObject({ status: 404 });
});

postgresTest('a download that is abandoned gives its snapshot up', async () => {
  const home = await addHousehold(source);
  await home.createBudget('budget', Buffer.alloc(30_000_000));
  const snapshots = async () =>
    (await source.sql("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'in transaction'"))
      .length;
  const reply = await fetch(archiveUrl(source, home.tenant.name, ''), { headers });
  await expect.poll(snapshots).toBe(1);
  await reply.body.cancel();
  await expect.poll(snapshots).toBe(0);
});
