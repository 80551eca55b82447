import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { exportTenant } from '../../src/maintenance/archive/export.ts';
import { apiClient } from '../support/api.ts';
import { copyBuild } from '../support/build-copy.ts';
import { createTestDatabase, postgresTest } from '../support/database.ts';
import { messages } from '../support/messages.ts';
import { runCli, spawnServer } from '../support/processes.ts';
import { addTenant } from '../support/server.ts';

/** This version, serving. `upgrade` runs `syncline migrate` of a newer one, which has more migrations. */
async function startOldVersion() {
  const database = await createTestDatabase();
  const settings = { DATABASE_URL: database.url };
  const server = await spawnServer(settings);
  const newer = mkdtempSync(join(tmpdir(), 'syncline-newer-'));
  onTestFinished(async () => {
    await server.stop();
    await database.drop();
    rmSync(newer, { recursive: true });
  });
  const cli = copyBuild(newer);

  function upgrade(migrations) {
    for (const [name, text] of Object.entries(migrations))
      writeFileSync(join(newer, `sql/migrations/${name}.sql`), text);
    return promisify(execFile)(process.execPath, [cli, 'migrate'], { env: settings });
  }
  return { database, settings, server, upgrade, tenant: await addTenant(database.db, server.url) };
}

postgresTest('older code keeps running on a newer compatible schema, and starts on it too', async () => {
  const { settings, upgrade, tenant } = await startOldVersion();
  await tenant.sync('notes', { messages: messages(2) });
  const { stdout } = await upgrade({ '9000_add_labels': 'ALTER TABLE messages ADD label text' });
  expect(stdout).toBe('Applied 9000_add_labels\n');
  expect((await tenant.sync('notes', { messages: messages(3) })).count).toBe(3);

  const restarted = await spawnServer(settings, { args: ['--no-migrate'] });
  onTestFinished(() => restarted.stop());
  expect((await apiClient(restarted.url, tenant.bearer).pullAll('notes')).messages).toEqual(messages(3));
});

postgresTest('writes go on while a migration of messages waits for an export, and it says so', async () => {
  const { database, upgrade, tenant } = await startOldVersion();
  await tenant.sync('notes', { messages: messages(1) });
  const isQueued = async () =>
    (
      await database.sql(
        "SELECT FROM pg_locks WHERE relation = 'messages'::regclass AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
      )
    ).length > 0;
  let upgrading;
  await exportTenant(database.db, tenant, async (archive) => {
    await buffer(archive);
    upgrading = upgrade({ '9000_add_labels': 'ALTER TABLE messages ADD label text' });
    for (const count of [2, 3]) {
      await expect.poll(isQueued, { interval: 10 }).toBe(true);
      expect((await tenant.sync('notes', { messages: messages(count) })).count).toBe(count);
    }
    expect(upgrading.child.exitCode).toBeNull();
  });
  expect(await upgrading).toEqual({
    stdout: 'Applied 9000_add_labels\n',
    stderr: expect.stringMatching(/^The migration waits .* process \d+ \(syncline\), open for \d+ s/),
  });
});

postgresTest('a breaking migration stops older code, running or starting, by its name', async () => {
  const { settings, server, upgrade } = await startOldVersion();
  const exit = once(server.process, 'close');
  await upgrade({ '9000_split_messages': '-- breaking\nALTER TABLE messages RENAME TO old_messages' });

  const refusal = { code: 1, stderr: expect.stringContaining('breaking migration 9000_split_messages') };
  expect(await runCli(['serve'], { ...settings, SYNCLINE_PORT: '0' })).toMatchObject(refusal);
  expect(await runCli(['tenant', 'list'], settings)).toMatchObject(refusal);
  expect({ code: (await exit)[0], stderr: server.stderr }).toEqual(refusal);
});

postgresTest('an upgrade whose last migration fails is named, and changes nothing', async () => {
  const { database, upgrade, tenant } = await startOldVersion();
  const failing = upgrade({
    '9000_rename': 'ALTER TABLE messages RENAME TO old_messages',
    '9001_wrong': 'SELECT 1 / 0',
  });
  await expect(failing).rejects.toThrow(/9001_wrong.*division by zero/);
  expect(await database.sql("SELECT name FROM migrations WHERE name LIKE '9%'")).toEqual([]);
  expect((await tenant.sync('notes', { messages: messages(1) })).count).toBe(1);
});

postgresTest('a migration that was edited after it was applied is refused by its name', async () => {
  const { upgrade } = await startOldVersion();
  await upgrade({ '9000_add_labels': 'ALTER TABLE messages\nADD label text' });
  expect((await upgrade({ '9000_add_labels': 'ALTER TABLE messages\r\nADD label text' })).stdout).toContain(
    'up to date',
  );
  await expect(upgrade({ '9000_add_labels': 'ALTER TABLE messages\nADD label bytea' })).rejects.toThrow(
    'The migration 9000_add_labels was edited',
  );
});
