import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { apiClient } from '../../support/api.ts';
import { postgresTest } from '../../support/database.ts';
import { openEvents } from '../../support/events.ts';
import { message, messages } from '../../support/messages.ts';
import { isListening } from '../../support/ports.ts';
import { runCli, spawnServer } from '../../support/processes.ts';
import { startDatabaseProxy } from '../../support/proxy.ts';
import { useServer } from '../../support/server.ts';
import { openSocket } from '../../support/socket.ts';

const world = useServer();

async function startServerProcess(settings = {}) {
  const server = await spawnServer({ DATABASE_URL: world.databaseUrl, ...settings });
  onTestFinished(() => server.stop('SIGKILL'));
  const tenant = await world.addTenant();
  const warnings = () => server.logs.filter(({ level }) => level >= 40).map(({ msg }) => msg);
  return { server, tenant, client: apiClient(server.url, tenant.bearer), warnings };
}

/** A sync that the server has begun, and whose body is still to be sent. */
async function beginSync({ url, bearer }) {
  const headers = { authorization: `Bearer ${bearer}`, 'content-type': 'application/json', expect: '100-continue' };
  const agent = new Agent({ keepAlive: true });
  const outgoing = request(`${url}/v1/groups/notes/sync`, { method: 'POST', headers, agent });
  await once(outgoing, 'continue');
  return outgoing;
}

postgresTest(
  'on SIGTERM, an upload and a slow download finish, streams and sockets close, and idle connections are let go',
  async () => {
    const { server, tenant, client, warnings } = await startServerProcess({ SYNCLINE_DRAIN_SECONDS: '600' });
    // More than the kernel buffers, so most of the reply is still in the process.
    const large = message(0, { content: Buffer.alloc(15 * 2 ** 20, 1).toString('base64') });
    await client.sync('notes', { messages: [large] });
    const [download] = await once((await beginSync(client)).end('{}'), 'response');
    const upload = await beginSync(client);
    const stream = await openEvents(client, 'notes');
    const socket = await openSocket(server.url);
    await socket.watch(1, 'notes', client.bearer);
    const silent = connect(new URL(server.url).port, '127.0.0.1').on('error', () => {});
    await once(silent, 'connect');

    const exitCode = server.stop();
    await stream.ends();
    expect(await socket.closed).toMatchObject({ code: 1001 });
    await expect.poll(() => isListening(new URL(server.url).port)).toBe(false);

    const [reply] = await once(upload.end(JSON.stringify({ messages: messages(3, 1), limit: 0 })), 'response');
    expect(reply.headers.connection).toBe('close');
    expect(await json(reply)).toMatchObject({ inserted: 3 });
    expect((await json(download)).messages[0].content === large.content).toBe(true);
    expect(await exitCode).toBe(0);
    expect(warnings()).toEqual([]);
    expect((await tenant.get('notes')).body.count).toBe(4);
  },
);

postgresTest('for SYNCLINE_UNREADY_SECONDS, a stopping server is unready but still syncs', async () => {
  const { server, client } = await startServerProcess({ SYNCLINE_UNREADY_SECONDS: '600' });
  expect((await client.request('GET', '/readyz')).status).toBe(200);
  server.process.kill('SIGTERM');
  await expect.poll(async () => (await client.request('GET', '/readyz')).status).toBe(503);
  expect((await client.request('GET', '/healthz')).status).toBe(200);
  const reply = await client.trySync('notes', { messages: messages(2) });
  expect([reply.body.inserted, reply.headers.get('connection')]).toEqual([2, 'close']);
});

postgresTest('a request that outlasts SYNCLINE_DRAIN_SECONDS is cut off, and the exit is still clean', async () => {
  const { server, client, warnings } = await startServerProcess({ SYNCLINE_DRAIN_SECONDS: '1' });
  const failure = once(await beginSync(client), 'error');
  expect(await server.stop()).toBe(0);
  expect((await failure)[0].code).toBe('ECONNRESET');
  expect(warnings()).toContain('cut off unfinished requests');
});

postgresTest('a database that has gone silent in a write does not hold up the exit', async () => {
  const proxy = await startDatabaseProxy(world.databaseUrl);
  onTestFinished(() => proxy.stop());
  const { server, client, warnings } = await startServerProcess({
    DATABASE_URL: proxy.url,
    SYNCLINE_DRAIN_SECONDS: '1',
  });
  await client.sync('notes', { messages: messages(1) });
  const dropped = proxy.failBefore('SERIALIZABLE', 'drop');
  const answer = client.trySync('notes', { messages: messages(2) }).catch(() => 'none');
  await dropped;
  expect(await server.stop()).toBe(0);
  expect(await answer).toBe('none');
  expect(warnings()).toContain('gave up waiting for the database');
});

postgresTest('a port that is taken stops the start, by name', async () => {
  const { port } = new URL(world.url);
  const { code, stderr } = await runCli(['serve'], { DATABASE_URL: world.databaseUrl, SYNCLINE_PORT: port });
  expect(stderr).toMatch(new RegExp(`SYNCLINE_PORT ${port}: .*EADDRINUSE`));
  expect(code).toBe(1);
});
