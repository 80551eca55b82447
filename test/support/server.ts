import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { parseConfig } from '../../src/config.ts';
import { createLogger } from '../../src/log.ts';
import { listen } from '../../src/server/listen.ts';
import { createTenant, requireTenant } from '../../src/tenants/tenants.ts';
import { apiClient } from './api.ts';
import { createTestDatabase } from './database.ts';
import { freePort } from './ports.ts';

export const ADMIN_TOKEN = 'the-admin-token-of-the-test-suite';

const DEFAULTS = {
  SYNCLINE_PORT: '0',
  SYNCLINE_RATE_LIMIT: '0',
  SYNCLINE_ADMIN_TOKEN: ADMIN_TOKEN,
  // A purge would otherwise come in the middle of whichever test runs after a minute.
  SYNCLINE_PURGE_SECONDS: '0',
};

/** A server in this process, listening on loopback. Its log is kept in `logs`. */
export async function startTestServer(db, settings = {}) {
  const config = parseConfig({ ...DEFAULTS, ...settings });
  const logs = [];
  const server = await listen(config, createLogger(config, { write: (line) => logs.push(JSON.parse(line)) }), db);
  return { ...server, logs };
}

/** Resolves to the address of one more server on the file's database, for one test. */
export async function addServer({ db }, settings = {}) {
  const server = await startTestServer(db, settings);
  onTestFinished(() => server.stop());
  return server.url;
}

/** A new tenant, with a client that holds its key. */
export async function addTenant(db, url, settings = {}) {
  const { name, apiKey } = await createTenant(db, { name: `t${randomBytes(5).toString('hex')}`, ...settings });
  return { name, id: (await requireTenant(db, name)).id, ...apiClient(url, apiKey) };
}

/**
 * Gives a test file a database and a server. Once tests run, the result has `databaseUrl`, `db`, `sql`,
 * `url`, `logs`, `admin` (a client with the admin token) and `addTenant(settings)`.
 */
export function useServer(settings = {}) {
  const world = {};
  let [database, server] = [];
  beforeAll(async () => {
    database = await createTestDatabase();
    const SYNCLINE_PORT = String(await freePort());
    const start = () => startTestServer(database.db, { ...settings, SYNCLINE_PORT });
    server = await start();
    Object.assign(world, {
      databaseUrl: database.url,
      db: database.db,
      sql: database.sql,
      url: server.url,
      logs: server.logs,
      admin: apiClient(server.url, ADMIN_TOKEN),
      /** The server then remembers nothing, as after a restore from backup. */
      async restart() {
        await server.stop();
        server = await start();
      },
      addTenant: (tenantSettings) => addTenant(database.db, server.url, tenantSettings),
    });
  });
  afterAll(async () => {
    await server?.stop();
    await database?.drop();
  });
  return world;
}
