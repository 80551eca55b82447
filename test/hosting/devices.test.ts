import { expect, onTestFinished, test } from 'vitest';
import { hashSecret } from '../../src/tenants/secrets.ts';
import { actualClient, logIn } from '../support/actual.ts';
import { postgresTest } from '../support/database.ts';
import { holdLock } from '../support/locks.ts';
import { message, messages } from '../support/messages.ts';
import { startTestServer, useServer } from '../support/server.ts';
import { moment, startHousehold } from './household.ts';

const world = useServer();

test('each login is a device, with its last visit and the reason of its last refusal', async () => {
  const home = await startHousehold(world, { quota: { maxBytes: 200 } });
  expect((await home.admin('GET')).body.lastSyncAt).toBeNull();
  const fast = await logIn(home.device.url);
  const before = await moment();
  const ahead = { ...message(0), timestamp: '2999-01-01T00:00:00.000Z-0000-0123456789abcdef' };
  await fast.trySync(home.budget, { messages: [ahead] }, { 'user-agent': 'x'.repeat(5000) });
  await home.device.trySync(home.budget, { messages: messages(10) });
  await moment();
  await home.device.sync(home.budget, { messages: messages(1) });

  const devices = await home.list('devices');
  expect(devices).toMatchObject([
    { lastError: 'quota-exceeded', lastSyncAt: devices[0].lastSeenAt, isImported: false },
    { lastError: 'clock-drift', lastSyncAt: null, userAgent: 'x'.repeat(200) },
  ]);
  expect(devices.map(({ lastSeenAt }) => lastSeenAt > before)).toEqual([true, true]);
  await home.rollBack(await moment());
  expect((await home.admin('GET')).body.lastSyncAt).toBe(devices[0].lastSyncAt);

  await home.admin('PATCH', '', { suspended: true });
  await fast.trySync(home.budget);
  expect((await home.list('devices'))[0].lastError).toBe('forbidden');
});

postgresTest(
  'a sync does not wait for its own record, which reaches the other servers in time or at a stop',
  async () => {
    const home = await startHousehold(world);
    const other = await startTestServer(world.db);
    const device = actualClient(`${other.url}/t/${home.device.tenant.name}`, home.device.token);
    await home.list('devices');

    const release = await holdLock(world.databaseUrl, 'SELECT FROM logins FOR UPDATE');
    await device.sync(home.budget, { messages: messages(1) });
    await release();
    await expect.poll(async () => (await home.list('devices'))[0].lastSyncAt, { timeout: 10_000 }).not.toBeNull();

    await device.trySync({ ...home.budget, groupId: 'another' });
    await other.stop();
    expect((await home.list('devices'))[0].lastError).toBe('file-has-reset');
  },
);

test("logging a device out ends its login on every server, and no other, nor another tenant's", async () => {
  const [home, neighbour] = [await startHousehold(world), await startHousehold(world)];
  const other = await startTestServer(world.db);
  onTestFinished(other.stop);
  const elsewhere = actualClient(`${other.url}/t/${home.device.tenant.name}`, home.device.token);
  const [{ id }] = await home.list('devices');
  const second = await logIn(home.device.url);
  const statusOf = async (device) => (await device.trySync(home.budget)).status;

  expect((await neighbour.admin('DELETE', `/devices/${id}`)).status).toBe(404);
  expect(await statusOf(elsewhere)).toBe(200);
  expect((await home.admin('DELETE', `/devices/${id}`)).status).toBe(204);
  expect([await statusOf(home.device), await statusOf(second)]).toEqual([401, 200]);
  await expect.poll(() => statusOf(elsewhere), { timeout: 10_000 }).toBe(401);
  expect(await home.list('devices')).toHaveLength(1);
  for (const gone of [id, '%00']) expect((await home.admin('DELETE', `/devices/${gone}`)).status).toBe(404);
});

test('an imported login is marked as shared, and its row outlasts its logout', async () => {
  const home = await startHousehold(world);
  const where = [hashSecret(home.device.token)];
  await world.sql('UPDATE logins SET is_imported = true WHERE token_hash = $1', where);
  const [{ id, isImported }] = await home.list('devices');
  await home.admin('DELETE', `/devices/${id}`);
  await logIn(home.device.url);
  expect([isImported, (await world.sql('SELECT 1 FROM logins WHERE token_hash = $1', where)).length]).toEqual([
    true,
    1,
  ]);
});
