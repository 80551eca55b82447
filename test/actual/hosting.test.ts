import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { connectDatabase } from '../../src/db/database.ts';
import { actualClient, addHousehold } from '../support/actual.ts';
import { startTestServer, useServer } from '../support/server.ts';

const folder = mkdtempSync(join(tmpdir(), 'web-root-'));
const root = join(folder, 'build');
mkdirSync(join(root, 'static'), { recursive: true });
const files = { 'index.html': 'the page', 'static/a b.wasm': 'wasm', '.env': 'hidden', '../outside.txt': 'hidden' };
for (const [name, content] of Object.entries(files)) writeFileSync(join(root, name), content);
afterAll(() => rmSync(folder, { recursive: true }));

const world = useServer({ SYNCLINE_BASE_DOMAIN: 'sync.example', SYNCLINE_WEB_ROOT: root });

/** Unlike fetch, this sends the path and the Host header as they are. */
function rawGet(path, headers = {}) {
  return new Promise((resolve, reject) => {
    get(world.url, { path, headers }, async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, body: await text(reply) }),
    ).on('error', reject);
  });
}

test('at the root, the host names the tenant, and any other host means "default"', async () => {
  const { tenant, token } = await addHousehold(world);
  const statusAt = async (host, path = '/account/validate') =>
    (await rawGet(path, { host, 'x-actual-token': token })).status;
  expect(await statusAt(`${tenant.name}.sync.example`)).toBe(200);
  expect(await statusAt(`${tenant.name.toUpperCase()}.Sync.Example.:5006`)).toBe(200);
  expect(await statusAt('other.example', '/health')).toBe(200);
  expect(await statusAt('other.example')).toBe(404);

  await world.addTenant({ name: 'default' });
  for (const host of ['other.example', 'sync.example', `${tenant.name}.not-sync.example`])
    expect(await statusAt(host)).toBe(401);
  for (const host of ['unknown.sync.example', `x.${tenant.name}.sync.example`]) {
    expect([await statusAt(host), await statusAt(host, '/health')]).toEqual([404, 404]);
  }
  expect(await statusAt('other.example', '/t/a%00b/account/validate')).toBe(404);
});

test("the web app's files and pages come with the headers that it needs", async () => {
  const headers = {
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-embedder-policy': 'require-corp',
    'content-security-policy': expect.stringContaining("script-src 'self' 'unsafe-eval' blob:"),
  };
  expect(await rawGet('/static/a%20b.wasm')).toMatchObject({
    body: 'wasm',
    headers: { ...headers, 'content-type': 'application/wasm' },
  });
  for (const path of [
    '/',
    '/accounts/7?x=1',
    '/static',
    '/static/',
    '/.env',
    '/../outside.txt',
    '/%2e%2e%2foutside.txt',
    '/a%00',
  ]) {
    expect(await rawGet(path), path).toMatchObject({ status: 200, body: 'the page', headers });
  }
});

test('the fallback page never answers for an API path', async () => {
  for (const path of [
    '/v1/nothing',
    '/t/nobody/account/needs-bootstrap',
    '/t/nobody',
    '/sync/nothing',
    '/account/nothing',
    '/admin/nothing',
    '/gocardless/no/such',
  ]) {
    expect((await rawGet(path)).status, path).toBe(404);
  }
});

test.each([
  ['GET', '/sync/sync', 405, 'POST, OPTIONS'],
  ['GET', '/v1/groups/notes/sync', 405, 'POST, OPTIONS'],
  ['POST', '/v1/groups', 405, 'GET, HEAD, OPTIONS'],
  ['POST', '/accounts/7', 405, 'GET, HEAD, OPTIONS'],
  ['POST', '/v1/nothing', 404, null],
  ['HEAD', '/', 200, null],
])('beside the web app, %s %s gets %i', async (method, path, status, allow) => {
  const reply = await fetch(world.url + path, { method });
  expect([reply.status, reply.headers.get('allow')]).toEqual([status, allow]);
});

test("the app's check of a server's URL is refused in plain text, whatever is wrong with the URL", async () => {
  const { name } = await world.addTenant();
  await world.admin.request('PATCH', `/v1/admin/tenants/${name}`, { suspended: true });
  for (const [base, status, words] of [
    ['/t/nobody', 404, /^No tenant is named "nobody"/],
    [`/t/${name}`, 403, /^The tenant is suspended/],
    [`/t/${name}/budget`, 404, /^There is no such route/],
    ['/v1', 404, /^There is no such route/],
    ['/t/100%', 400, /^The URL is not valid/],
  ]) {
    expect(await rawGet(`${base}/account/needs-bootstrap`), base).toMatchObject({
      status,
      headers: { 'content-type': 'text/plain; charset=utf-8' },
      body: expect.stringMatching(words),
    });
  }
});

test('a web root without the page stops the start', async () => {
  await expect(startTestServer(world.db, { SYNCLINE_WEB_ROOT: folder })).rejects.toThrow(
    'SYNCLINE_WEB_ROOT holds no index.html',
  );
});

test('a database outage is network-failure, and logs nobody out', async () => {
  const db = connectDatabase({ url: `postgres://nobody@/none?host=${folder}`, poolSize: 1 });
  const server = await startTestServer(db);
  try {
    const device = actualClient(server.url, 'a-token');
    for (const reply of [
      await device.trySync({ fileId: 'b' }),
      await device.call('/account/login', { password: 'p' }),
    ]) {
      expect(reply).toMatchObject({ status: 503, body: { status: 'error', reason: 'network-failure' } });
      expect(reply.headers.get('retry-after')).toBe('1');
    }
    const check = await fetch(`${server.url}/account/needs-bootstrap`);
    expect([check.status, check.headers.get('content-type')]).toEqual([503, 'text/plain; charset=utf-8']);
  } finally {
    await server.stop();
    await db.close();
  }
});

test("a login's requests are limited", async () => {
  const { tenant, token } = await addHousehold(world);
  const server = await startTestServer(world.db, { SYNCLINE_RATE_LIMIT: '1' });
  const device = actualClient(`${server.url}/t/${tenant.name}`, token);
  const replies = [await device.get('/account/validate'), await device.get('/account/validate')];
  await server.stop();
  expect(replies).toMatchObject([{ status: 200 }, { status: 429, body: { reason: 'too-many-requests' } }]);
});
