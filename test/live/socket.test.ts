import { expect, onTestFinished, test } from 'vitest';
import { openWire, syncHead } from '../fairness/wire.ts';
import { apiClient } from '../support/api.ts';
import { openEvents, withToken } from '../support/events.ts';
import { messages } from '../support/messages.ts';
import { startProvider } from '../support/provider.ts';
import { startTestServer, useServer } from '../support/server.ts';
import { openSocket } from '../support/socket.ts';

const world = useServer();
const EMPTY = { count: 0, hash: 0 };
const range = (length) => Array.from({ length }, (_, index) => index);
const outcomeOf = ({ type, code }) => code ?? type;

async function addServer(settings) {
  const server = await startTestServer(world.db, settings);
  onTestFinished(server.stop);
  return server;
}

test('a watch starts with the present state, and follows its group through a deletion', async () => {
  const tenant = await world.addTenant();
  const { count, hash } = await tenant.sync('notes', { messages: messages(2) });
  const { bearer } = await withToken(tenant, ['notes'], 'read');
  const socket = await openSocket(world.url);
  expect(await socket.watch(1, 'notes', bearer)).toEqual({ type: 'change', id: 1, group: 'notes', count, hash });
  await socket.reaches(1, await tenant.sync('notes', { messages: messages(3) }));
  await tenant.request('DELETE', '/v1/groups/notes');
  await socket.reaches(1, EMPTY);
  expect(socket.frames.map(({ count }) => count)).toEqual([2, 3, 0]);
});

test("invariant 6: one socket keeps two tenants' groups of the same name apart", async () => {
  const tenants = [await world.addTenant(), await world.addTenant()];
  const socket = await openSocket(world.url);
  await Promise.all(tenants.map(({ bearer }, id) => socket.watch(id, 'notes', bearer)));
  for (const [id, tenant] of tenants.entries()) {
    await socket.reaches(id, await tenant.sync('notes', { messages: messages(id + 1) }));
  }
  const counts = range(2).map((id) => socket.framesOf(id).map(({ count }) => count));
  expect(counts.map(String)).toEqual(['0,1', '0,2']);
});

test('each watch is refused by itself, with a line in the log, and the others go on', async () => {
  const provider = await startProvider();
  const [tenant, other] = [await world.addTenant({ jwt: provider.settings }), await world.addTenant()];
  const { bearer } = await withToken(tenant, ['notes'], 'read');
  const socket = await openSocket(`${world.url}/t/${tenant.name}`, { headers: { 'x-request-id': 'refusals' } });
  const answers = await Promise.all([
    socket.watch(0, 'notes', bearer),
    socket.watch(1, 'diary', bearer),
    socket.watch(2, 'a/b', tenant.bearer),
    socket.watch(3, 'notes', other.bearer),
    socket.watch(4, 'notes', ''),
  ]);
  expect(answers.map(outcomeOf)).toEqual(['change', 'forbidden', 'invalid-request', 'unauthorized', 'unauthorized']);
  expect(answers[1]).toEqual({
    type: 'ended',
    id: 1,
    status: 403,
    code: 'forbidden',
    detail: expect.stringContaining('"diary"'),
  });
  await socket.reaches(0, await tenant.sync('notes', { messages: messages(1) }));

  const lines = world.logs.filter(({ requestId }) => requestId === 'refusals');
  expect(lines).toHaveLength(4);
  expect(lines).toContainEqual(expect.objectContaining({ code: 'forbidden', tenant: tenant.name, group: 'diary' }));
  expect(lines.map(({ err }) => err?.message).join()).toContain('URL names another tenant');
});

test('the last frame for an id decides, however closely frames follow each other', async () => {
  const tenant = await world.addTenant();
  const token = tenant.bearer;
  const socket = await openSocket(world.url);
  await Promise.all([socket.watch(1, 'old', token), socket.watch(2, 'old', token)]);
  socket.send({ type: 'unwatch', id: 2 });
  socket.send({ type: 'unwatch', id: 99 });
  socket.send({ type: 'watch', id: 3, group: 'old', token });
  socket.send({ type: 'unwatch', id: 3 });
  socket.send({ type: 'watch', id: 1, group: 'old', token: 'slk_unknown' });
  socket.send({ type: 'watch', id: 1, group: 'new', token });
  await socket.roundTrip();

  await tenant.sync('old', { messages: messages(1) });
  await socket.reaches(1, await tenant.sync('new', { messages: messages(2) }));
  expect(socket.frames.filter(({ count }) => count > 0)).toMatchObject([{ id: 1, group: 'new' }]);
});

test('a watch ends when its token expires or its key is revoked, unless it was renewed', async () => {
  const [tenant, revoked] = [await world.addTenant(), await world.addTenant()];
  const socket = await openSocket(world.url);
  await socket.watch(0, 'notes', revoked.bearer);
  const brief = await withToken(tenant, ['notes'], 'read', 2);
  await Promise.all([socket.watch(1, 'notes', brief.bearer), socket.watch(2, 'notes', brief.bearer)]);
  expect(await socket.watch(2, 'notes', tenant.bearer)).toMatchObject(EMPTY);

  const keys = `/v1/admin/tenants/${revoked.name}/keys`;
  await world.admin.request('DELETE', `${keys}/${(await world.admin.request('GET', keys)).body.keys[0].id}`);
  await Promise.all([socket.ends(0, 'unauthorized'), socket.ends(1, 'unauthorized')]);
  const reply = await tenant.sync('notes', { messages: messages(1) });
  await socket.reaches(2, reply);
  expect(range(3).map((id) => socket.framesOf(id).map(outcomeOf).join())).toEqual([
    'change,unauthorized',
    'change,unauthorized',
    'change,change,change',
  ]);
});

test.each(['key', 'token'])('twenty tabs of twenty groups each fit the default limits with one %s', async (kind) => {
  const { url } = await addServer({ SYNCLINE_RATE_LIMIT: undefined });
  const tenant = await world.addTenant();
  const { bearer } = kind === 'key' ? tenant : await withToken(tenant, ['*']);
  const tabs = await Promise.all(range(20).map(() => openSocket(url)));
  const answers = await Promise.all(tabs.flatMap((tab) => range(20).map((id) => tab.watch(id, `g${id}`, bearer))));
  expect(new Set(answers.map(outcomeOf))).toEqual(new Set(['change']));
  const replies = await Promise.all(range(20).map((id) => tenant.sync(`g${id}`, { messages: messages(1, id) })));
  for (const tab of tabs) for (const [id, reply] of replies.entries()) await tab.reaches(id, reply);
});

test('a socket holds a hundred watches, and may still renew them', async () => {
  const { bearer } = await world.addTenant();
  const socket = await openSocket(world.url);
  const answers = await Promise.all(range(101).map((id) => socket.watch(id, 'notes', bearer)));
  expect(answers.filter(({ type }) => type !== 'change')).toMatchObject([{ id: 100, code: 'rate-limited' }]);
  expect(await socket.watch(0, 'notes', bearer)).toMatchObject(EMPTY);
  socket.send({ type: 'unwatch', id: 0 });
  expect(await socket.watch(100, 'notes', bearer)).toMatchObject(EMPTY);
});

test('watches and event streams take the same slots, and a closed socket frees its own', async () => {
  const { url } = await addServer({ SYNCLINE_MAX_STREAMS: '4' });
  const client = apiClient(url, (await world.addTenant()).bearer);
  await openEvents(client, 'notes');
  const socket = await openSocket(url);
  expect(await socket.watch(1, 'notes', client.bearer)).toMatchObject(EMPTY);
  expect(await socket.watch(1, 'notes', client.bearer)).toMatchObject(EMPTY);
  expect(await socket.watch(2, 'notes', client.bearer)).toMatchObject({ code: 'rate-limited', retryAfterSeconds: 10 });
  expect((await openEvents(client, 'notes')).status).toBe(429);
  socket.ws.terminate();
  await expect.poll(async () => (await openEvents(client, 'notes')).status).toBe(200);
});

test('watches and requests count against the same rate limit, each for its own group', async () => {
  const { url } = await addServer({ SYNCLINE_RATE_LIMIT: '2' });
  const client = apiClient(url, (await world.addTenant()).bearer);
  await client.sync('busy');
  const socket = await openSocket(url);
  const answers = await Promise.all(
    ['busy', 'calm', 'busy'].map((group, id) => socket.watch(id, group, client.bearer)),
  );
  expect(answers.map(outcomeOf)).toEqual(['change', 'change', 'rate-limited']);
  expect(answers[2].retryAfterSeconds).toBeGreaterThan(0);
  expect([(await client.trySync('busy')).status, (await client.trySync('calm')).status]).toEqual([429, 200]);
});

test('a server that stops closes its sockets with 1001, also one that does not answer, and takes no new one', async () => {
  const server = await startTestServer(world.db, { SYNCLINE_DRAIN_SECONDS: '600' });
  const { bearer } = await world.addTenant();
  // A request whose body never comes keeps the server stopping until the late handshake has had its answer.
  const [unfinished, late] = [await openWire(server), await openWire(server)];
  await unfinished.write(syncHead({ bearer }, 'notes', 2));
  const sockets = await Promise.all(range(3).map(() => openSocket(server.url)));
  const [watching, deaf] = sockets;
  await Promise.all([watching.watch(1, 'notes', bearer), deaf.watch(1, 'notes', bearer)]);
  deaf.ws.pause();

  const stopped = server.stop();
  const refused = openSocket(server.url, { createConnection: () => late.socket.resume() });
  await expect(refused).rejects.toMatchObject({ status: 503 });
  unfinished.socket.destroy();
  await stopped;
  deaf.ws.resume();
  for (const { closed } of sockets) expect(await closed).toMatchObject({ code: 1001 });
  expect(watching.frames).toHaveLength(1);
  const lines = server.logs.filter(({ status }) => status === 101);
  expect(lines.map(({ route, cutOff }) => [route, cutOff])).toEqual(Array(3).fill(['/v1/live', undefined]));
});
