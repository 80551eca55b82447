import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../src/config.ts';
import { actualClient, addHousehold, PASSWORD } from '../support/actual.ts';
import { apiClient } from '../support/api.ts';
import { postgresTest } from '../support/database.ts';
import { submitInvite } from '../support/invites.ts';
import { runCli } from '../support/processes.ts';
import { ADMIN_TOKEN, startTestServer, useServer } from '../support/server.ts';

const world = useServer();

const tenantPath = ({ name }) => `/v1/admin/tenants/${name}`;
const invite = async (tenant, body = undefined, admin = world.admin) =>
  (await admin.request('POST', `${tenantPath(tenant)}/invites`, body)).body;

const submit = ({ url }, ...passwords) => submitInvite(url, ...passwords);

const opens = async ({ name }, password) =>
  (await actualClient(`${world.url}/t/${name}`).call('/account/login', { password })).status === 200;

async function startWith(settings) {
  const server = await startTestServer(world.db, settings);
  onTestFinished(server.stop);
  return server;
}

const visit = (url, host = new URL(url).host) =>
  new Promise((resolve) => {
    get(url, { headers: { host } }, async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, text: await text(reply) }),
    );
  });

describe('an invitation', () => {
  test('sets the password once, ends the logins, shows how to connect, and stays out of the log', async () => {
    const home = await addHousehold(world);
    const link = await invite(home.tenant);
    expect(link.url.startsWith(`${world.url}/account/invite#`)).toBe(true);
    expect(Math.round((Date.parse(link.expiresAt) - Date.now()) / 86_400_000)).toBe(7);

    expect((await submit(link)).text).toContain('logs every device out');
    for (const [password, repeated] of [[''], ['7 chars'], ['the first', 'the second'], ['x'.repeat(1025)]]) {
      expect((await submit(link, password, repeated)).status).toBe(400);
    }
    expect((await home.get('/account/validate')).status).toBe(200);

    const answers = await Promise.all(
      ['the first', 'the second', 'the third'].map((password) => submit(link, password)),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 404, 404]);
    const winner = answers.findIndex(({ status }) => status === 200);
    expect(answers[winner].text).toContain(`<code>${home.url}</code>`);
    for (const [index, password] of ['the first', 'the second', 'the third', PASSWORD].entries()) {
      expect(await opens(home.tenant, password)).toBe(index === winner);
    }
    expect((await submit(link)).text).toMatch(new RegExp(`This link has been used.*<code>${home.url}</code>`, 's'));
    expect((await home.get('/account/validate')).status).toBe(401);
    expect(JSON.stringify(world.logs)).not.toContain(link.url.split('#')[1]);
  });

  test.for([
    ['has expired', ({ id }) => world.sql('UPDATE tenant_invites SET expires_at = now() WHERE tenant_id = $1', [id])],
    ['was replaced', (tenant) => invite(tenant)],
    [
      'predates the password',
      (tenant) => world.admin.request('PATCH', tenantPath(tenant), { password: 'another one' }),
    ],
    [
      'predates a password that was removed again',
      async (tenant) => {
        for (const password of ['another one', null])
          await world.admin.request('PATCH', tenantPath(tenant), { password });
      },
    ],
    ['is for a suspended tenant', (tenant) => world.admin.request('PATCH', tenantPath(tenant), { suspended: true })],
    [
      "is for an erased tenant's name",
      async (tenant) => {
        await world.admin.request('DELETE', tenantPath(tenant));
        await world.addTenant({ name: tenant.name });
      },
    ],
  ])('sets nothing if it %s', async ([, spoil]) => {
    const tenant = await world.addTenant();
    const link = await invite(tenant, { expiresIn: 60 });
    await spoil(tenant);
    expect((await submit(link, 'my very own')).text).toMatch(/This (invitation does not work|link has been used)/);
    await world.admin.request('PATCH', tenantPath(tenant), { suspended: false });
    expect(await opens(tenant, 'my very own')).toBe(false);
  });

  postgresTest('is at the public URL, from the admin API and the command line alike', async () => {
    const tenant = await world.addTenant();
    const settings = { SYNCLINE_PUBLIC_URL: 'HTTPS://Sync.Example.com/family/' };
    const cli = async (more) => {
      const { stdout } = await runCli(['tenant', 'invite', tenant.name, '--json'], {
        DATABASE_URL: world.databaseUrl,
        ...more,
      });
      return JSON.parse(stdout);
    };
    const admin = apiClient((await startWith(settings)).url, ADMIN_TOKEN);
    for (const { url } of [await invite(tenant, {}, admin), await cli(settings)]) {
      expect(url).toMatch(/^https:\/\/sync\.example\.com\/family\/account\/invite#[\w-]{43}$/);
    }
    expect((await submit(await cli({ SYNCLINE_PORT: new URL(world.url).port }), 'my very own')).status).toBe(200);
    for (const url of ['sync.example.com', 'https://a:b@example.com', 'https://example.com/#', 'https://[']) {
      expect(() => parseConfig({ SYNCLINE_PUBLIC_URL: url }), url).toThrow('SYNCLINE_PUBLIC_URL must be a URL');
    }
  });
});

describe('a front door', () => {
  test('is a page that says what to do, also where the address is wrong', async () => {
    const [ready, waiting, suspended] = [await addHousehold(world), await world.addTenant(), await world.addTenant()];
    await world.admin.request('PATCH', tenantPath(suspended), { suspended: true });
    for (const [path, status, words] of [
      ['/', 200, 'admin/console/'],
      [`/t/${ready.tenant.name}`, 200, `<code>${ready.url}</code>`],
      [`/t/${ready.tenant.name}/?from=mail`, 200, '"./../../account/assets/style.css"'],
      [`/t/${waiting.name}`, 200, 'No password is set'],
      [`/t/${suspended.name}`, 403, 'suspended'],
      ['/t/%3Cb%3E', 404, 'No budgets are kept at this address'],
      [`/t/${ready.tenant.name.toUpperCase()}`, 200, `<code>${ready.url}</code>`],
    ]) {
      const { headers, ...page } = await visit(world.url + path);
      expect(page, path).toEqual({ status, text: expect.stringContaining(words) });
      expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
    }
  });

  test("leads to the web app of the household's own host, and a mistyped host has none", async () => {
    const root = mkdtempSync(join(tmpdir(), 'web-root-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    writeFileSync(join(root, 'index.html'), 'the app');
    const { url } = await startWith({ SYNCLINE_WEB_ROOT: root, SYNCLINE_BASE_DOMAIN: 'sync.example' });
    const { name } = await world.addTenant({ password: PASSWORD });

    expect((await visit(`${url}/t/${name}`, 'sync.example')).text).toContain(`href="http://${name}.sync.example/"`);
    expect((await visit(url, `${name}.sync.example`)).text).toBe('the app');
    expect(await visit(url, 'nobody.sync.example')).toMatchObject({
      status: 404,
      text: expect.stringMatching(/No budgets are kept/),
    });
  });
});

test('the admin API answers only under its plain spelling, which a proxy can keep private', async () => {
  expect((await world.admin.request('GET', '/v1/%61dmin/tenants')).status).toBe(404);
});
