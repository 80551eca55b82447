import { expect, onTestFinished, test } from 'vitest';
import { apiClient } from '../support/api.ts';
import { postgresTest } from '../support/database.ts';
import { openEvents, withToken } from '../support/events.ts';
import { holdGroups, listLockWaiters } from '../support/locks.ts';
import { messages } from '../support/messages.ts';
import { useServer } from '../support/server.ts';

const world = useServer();
const upload = { messages: messages(2) };
const accountOf = async (client) => (await client.trySync('notes')).headers.get('syncline-account');

test("every reply to a credential has the server's time and the tenant's id, refusals and streams too", async () => {
  const tenant = await world.addTenant();
  const reader = await withToken(tenant, ['notes'], 'read');
  const start = Date.now();
  const stream = await openEvents(reader, 'notes');
  onTestFinished(stream.close);
  const replies = [
    await tenant.trySync('notes', upload),
    await tenant.request('DELETE', '/v1/groups/notes'),
    await tenant.trySync('notes', '{'),
    await reader.trySync('notes', upload),
    await reader.get('other'),
    await reader.get('notes', '/keyring'),
    await reader.trySync('notes', {}, { 'syncline-account': 'another' }),
    { status: stream.status, headers: new Headers(stream.headers) },
  ];
  expect(replies.map(({ status }) => status)).toEqual([200, 204, 400, 403, 403, 404, 409, 200]);
  for (const { headers } of replies) {
    expect(headers.get('syncline-account')).toBe(tenant.id);
    expect(Number(headers.get('syncline-time'))).toSatisfy((time) => time >= start && time <= Date.now());
  }
  expect(await accountOf(apiClient(world.url, 'slk_unknown'))).toBeNull();
});

postgresTest('the time is that of the reply, however long the request took', async () => {
  const tenant = await world.addTenant();
  await tenant.sync('notes', upload);
  const release = await holdGroups(world.databaseUrl, tenant);
  const replying = tenant.trySync('notes', { messages: messages(3) });
  await expect.poll(() => listLockWaiters(world)).toHaveLength(1);
  const releasedAt = Date.now();
  await release();
  expect(Number((await replying).headers.get('syncline-time'))).toBeGreaterThanOrEqual(releasedAt);
});

test("a request that names another tenant's account is refused before all else, and stores nothing", async () => {
  const [own, other] = [await world.addTenant(), await world.addTenant()];
  const { cursor } = await own.sync('notes', upload);
  const headers = { 'syncline-account': await accountOf(own) };
  const replies = [
    await other.trySync('notes', upload, headers),
    await other.trySync('notes', { ...upload, cursor }, { ...headers, 'syncline-keyring': 'another' }),
    await other.request('PUT', '/v1/groups/notes/keyring', { replaces: 0, keyring: 'AA==' }, headers),
  ];
  for (const { body } of replies) expect(body).toMatchObject({ status: 409, code: 'wrong-account' });
  expect((await other.request('GET', '/v1/groups')).body.groups).toEqual([]);
  expect((await (await withToken(own, ['notes'])).sync('notes', {}, headers)).count).toBe(2);
});

test("a new tenant that takes an erased one's name is another account", async () => {
  const erased = await world.addTenant();
  const headers = { 'syncline-account': await accountOf(erased) };
  await world.admin.request('DELETE', `/v1/admin/tenants/${erased.name}`);
  const heir = await world.addTenant({ name: erased.name });
  expect((await heir.trySync('notes', upload, headers)).body.code).toBe('wrong-account');
});

test("a browser may PUT a keyring, and send and read Syncline's headers", async () => {
  const [tenant, origin] = [await world.addTenant(), 'https://app.example'];
  const sent = 'authorization,content-type,syncline-account,syncline-keyring';
  const asked = { origin, 'access-control-request-method': 'PUT', 'access-control-request-headers': sent };
  const preflight = await apiClient(world.url).request('OPTIONS', '/v1/groups/notes/keyring', undefined, asked);
  expect(Object.fromEntries(preflight.headers)).toMatchObject({
    'access-control-allow-headers': sent,
    'access-control-allow-methods': expect.stringContaining('PUT'),
  });
  const { headers } = await tenant.request('GET', '/v1/groups/notes/keyring', undefined, { origin });
  expect(headers.get('access-control-expose-headers')).toContain('syncline-time, syncline-account');
});
