import { expect, onTestFinished } from 'vitest';
import { createTestDatabase, postgresTest } from '../support/database.ts';
import { spawnServer } from '../support/processes.ts';
import { startProvider } from '../support/provider.ts';
import { startDatabaseProxy } from '../support/proxy.ts';
import { ADMIN_TOKEN } from '../support/server.ts';
import { addFullTenant } from './full-tenant.ts';
import { callRoute, isAdmin, isV1, listRoutes } from './routes.ts';

const PROVIDER_SECRET = 'secret-in-the-url-of-the-key-set';
/** PostgreSQL's error for a refused row repeats the row. */
const TABLES = ['tenants', 'api_keys', 'messages', 'file_chunks', 'logins'];

/** As text, base64 or hex, or as JSON writes a Buffer. A part of it is enough. */
function spellingsOf(secret) {
  const bytes = Buffer.from(secret);
  const start = bytes.subarray(0, 18);
  return [secret.slice(-16), bytes.toString('base64').slice(-24, -4), start.toString('hex'), start.join(',')];
}

postgresTest('no key, token, password or content appears in the log, whatever goes wrong', async () => {
  const database = await createTestDatabase();
  const proxy = await startDatabaseProxy(database.url);
  const databaseUrl = new URL(proxy.url);
  databaseUrl.password ||= 'password-of-the-database';
  const settings = { DATABASE_URL: databaseUrl.href, SYNCLINE_ADMIN_TOKEN: ADMIN_TOKEN, SYNCLINE_LOG_LEVEL: 'trace' };
  const server = await spawnServer(settings);
  onTestFinished(() => server.stop().then(proxy.stop).then(database.drop));

  const provider = await startProvider();
  provider.settings.jwksUrl += `?key=${PROVIDER_SECRET}`;
  provider.fault = (response) => response.end(PROVIDER_SECRET);
  const secrets = [ADMIN_TOKEN, PROVIDER_SECRET, `:${databaseUrl.password}@`, 'password-of-the-database'];
  const routes = (await listRoutes(database.db)).filter((route) => isV1(route) || route.url.startsWith('/t/'));
  // Last, so that they do not spoil the calls after them.
  const isDestructive = ({ method, url }) => method === 'DELETE' || /(reset|delete)-user-file|create-key/.test(url);
  const rank = (route) => Number(isDestructive(route)) + 2 * Number(isAdmin(route));
  routes.sort((a, b) => rank(a) - rank(b));

  /** Calls every route for a new tenant, once `prepare` has set the scene. */
  async function callAll(prepare) {
    const tenant = await addFullTenant(server.url, provider);
    const target = await tenant.fill();
    const { key, token, providerToken, login } = tenant.secrets;
    secrets.push(tenant.password, tenant.content, key, token, providerToken, login);
    const { spoil = (secret) => secret, ...options } = (await prepare(tenant)) ?? {};
    for (const route of routes) {
      for (const secret of isAdmin(route) ? [ADMIN_TOKEN] : isV1(route) ? [key, token, providerToken] : [login]) {
        const { text } = await callRoute(server.url, route, spoil(secret), target, options);
        secrets.push(...(text.match(/(?<="(?:token|apiKey)":")[^"]+/g) ?? []));
      }
    }
  }
  const alterTables = async (change) => {
    for (const table of TABLES) await database.sql(`ALTER TABLE ${table} ${change}`);
  };

  await callAll(() => {});
  provider.fault = undefined;
  await callAll(() => ({ spoil: (secret) => `x${secret}` }));
  await callAll(({ secrets: { key } }) => ({ query: `?token=${key}`, alter: (body) => body.slice(0, -1) }));
  await callAll(({ secrets: { key } }) => ({ query: `/no/route/${key}` }));
  await callAll(({ secrets: { key } }) => ({ query: `/${key}%` }));
  await callAll(async () => void (await alterTables('ADD CONSTRAINT refuse CHECK (false) NOT VALID')));
  await alterTables('DROP CONSTRAINT refuse');
  await callAll(() => proxy.takeDown('cut'));
  await server.stop();

  const statuses = new Set(server.logs.map(({ status }) => status));
  expect([...statuses]).toEqual(expect.arrayContaining([200, 201, 400, 401, 403, 404, 500, 503]));
  const lines = [...server.logs.map((entry) => JSON.stringify(entry)), server.stderr];
  expect(lines.join()).toMatch(/identity provider's keys.*violates check constraint/);
  const spellings = secrets.flatMap(spellingsOf).filter((spelling) => spelling.length >= 8);
  expect(lines.filter((line) => spellings.some((spelling) => line.includes(spelling)))).toEqual([]);
});
