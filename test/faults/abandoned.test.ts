/** What becomes of database work that nobody waits for any more, and of a read whose group changes under it. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connectDatabase } from '../../src/db/database.ts';
import { createScopes } from '../../src/groups/scope.ts';
import { syncGroup } from '../../src/groups/sync.ts';
import { restoreFromTrash } from '../../src/maintenance/trash.ts';
import { listTrash } from '../../src/maintenance/trash-list.ts';
import { Page } from '../../src/protocol/page.ts';
import { startServer } from '../../src/server/index.ts';
import { updateTenant } from '../../src/tenants/tenants.ts';
import { openWire, syncHead } from '../fairness/wire.ts';
import { postgresTest } from '../support/database.ts';
import { holdGroups, holdLock, listLockWaiters } from '../support/locks.ts';
import { message, messages } from '../support/messages.ts';
import { startDatabaseProxy } from '../support/proxy.ts';
import { useServer } from '../support/server.ts';

const world = useServer();
// Even a busy machine starts a statement in this time. PostgreSQL ignores a cancel that comes before the start.
const OVERDUE_MS = 2000;
const waiters = () => listLockWaiters(world);

postgresTest('a read whose caller hangs up is cancelled in the database', async () => {
  const device = await world.addTenant();
  await device.sync('notes', { messages: messages(2) });
  const release = await holdLock(world.databaseUrl, 'LOCK messages');
  const wire = await openWire(device);
  await wire.write(syncHead(device, 'notes', 0));
  await expect.poll(waiters).toHaveLength(1);

  wire.socket.destroy();
  // Well before the statement's own timeout.
  await expect.poll(waiters, { timeout: 15_000 }).toHaveLength(0);
  await expect.poll(world.db.load).toMatchObject({ inUse: 0 });
  await release();
  expect((await device.sync('notes')).messages).toEqual(messages(2));
});

postgresTest('a write whose caller hangs up stops trying, and those that share its group go on', async () => {
  const device = await world.addTenant();
  await device.sync('notes', { messages: [message(0)] });
  const release = await holdGroups(world.databaseUrl, device);
  const wire = await openWire(device);
  const body = JSON.stringify({ messages: [message(1)] });
  await wire.write(syncHead(device, 'notes', body.length, 'x-request-id: abandoned') + body);
  await expect.poll(waiters).toHaveLength(1);
  const patient = device.sync('notes', { messages: [message(2)] });

  wire.socket.destroy();
  await expect
    .poll(() => world.logs.some(({ requestId }) => requestId === 'abandoned'), { timeout: 15_000 })
    .toBe(true);
  await release();
  expect(await patient).toMatchObject({ inserted: 1, count: 2 });
});

postgresTest('a statement that is overdue is cancelled in the database', async () => {
  const sleeping = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
  const overdue = world.db.withConnection(OVERDUE_MS, ({ script }) => script('SELECT pg_sleep(600)'));
  await expect(overdue).rejects.toMatchObject({ status: 503, message: expect.stringContaining('not answered') });
  await expect.poll(() => world.sql(sleeping)).toHaveLength(0);
  await expect.poll(world.db.load).toMatchObject({ inUse: 0 });
});

/** Starts a COMMIT that the network drops without a word, on a pool of its own. */
async function loseCommit(poolSize) {
  const proxy = await startDatabaseProxy(world.databaseUrl);
  onTestFinished(proxy.stop);
  const db = connectDatabase({ url: proxy.url, poolSize });
  const dropped = proxy.failBefore('commit', 'drop');
  const outcome = db
    .withConnection(OVERDUE_MS, ({ transaction }) => transaction(['BEGIN'], async () => {}))
    .catch(String);
  await dropped;
  return { db, outcome };
}

postgresTest('a pool closes although a COMMIT is never answered', async () => {
  const { db, outcome } = await loseCommit(4);
  await db.close();
  expect(await outcome).toContain('not confirmed a commit');
});

postgresTest('a pool of one gets its connection back after a COMMIT is lost', async () => {
  const { db, outcome } = await loseCommit(1);
  onTestFinished(db.close);
  expect(await outcome).toContain('not confirmed a commit');
  await expect.poll(db.load).toMatchObject({ inUse: 0 });
  await db.ping();
});

test('a parameter that cannot be serialised is a fault of ours, and no outage', async () => {
  const db = world.db.aboutTenant((await world.addTenant()).id);
  const unserialisable = { toResult() {}, name: 'bad', text: 'SELECT $1::json', values: [{ amount: 1n }] };
  for (const work of [
    () => updateTenant(db, { jwt: { issuer: 1n } }),
    () => db.run(unserialisable),
    () => db.scans.run(unserialisable),
  ]) {
    await expect(work()).rejects.toBeInstanceOf(TypeError);
    await db.ping();
  }
});

/** Syncs while the group is deleted for just the time of one statement, and then restored. */
async function syncThroughRestore(device, statement, cursor) {
  const scope = createScopes(world.db)({ id: device.id, maxBytes: null });
  const interrupted =
    ({ run }) =>
    async (query) => {
      if (query.name !== statement) return run(query);
      await device.request('DELETE', device.groupPath('notes'));
      const result = await run(query);
      await restoreFromTrash(scope.db, (await listTrash(scope.db, { retentionDays: 1 }))[0].id);
      return result;
    };
  const db = { ...scope.db, run: interrupted(scope.db), scans: { run: interrupted(scope.db.scans) } };
  return syncGroup({ ...scope, db }, 'notes', { page: Page.of([]), cursor }, () => {});
}

test('invariant 4: a group that is deleted and restored during a read gives no cursor past its messages', async () => {
  const device = await world.addTenant();
  const { cursor } = await device.sync('notes', { messages: [message(0)] });
  await device.sync('notes', { messages: [message(1)] });

  await expect(syncThroughRestore(device, 'sync/read-arrivals', cursor)).rejects.toMatchObject({ status: 503 });
  // Nor does it call a good cursor invalid.
  await expect(syncThroughRestore(device, 'groups/find', cursor)).rejects.toMatchObject({ status: 503 });
  expect((await device.sync('notes', { cursor })).messages).toEqual([message(1)]);
});

postgresTest('a changed DATABASE_URL_FILE is read again once the old address fails', async () => {
  const [first, second] = [await startDatabaseProxy(world.databaseUrl), await startDatabaseProxy(world.databaseUrl)];
  const folder = mkdtempSync(join(tmpdir(), 'syncline-secret-'));
  const DATABASE_URL_FILE = join(folder, 'url');
  writeFileSync(DATABASE_URL_FILE, first.url);
  const server = await startServer({ environment: { DATABASE_URL_FILE }, port: 0, logLevel: 'silent' });
  onTestFinished(async () => {
    for (const close of [server.close, first.stop, second.stop]) await close();
    rmSync(folder, { recursive: true });
  });

  writeFileSync(DATABASE_URL_FILE, second.url);
  first.takeDown('cut');
  await expect.poll(async () => (await fetch(`${server.url}/readyz`)).status).toBe(200);
});
