import { expect } from 'vitest';
import { postgresTest } from '../support/database.ts';
import { holdLock, listLockWaiters } from '../support/locks.ts';
import { messages } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { addServer, useServer } from '../support/server.ts';

const world = useServer({ SYNCLINE_RETENTION_DAYS: '365' });
const readRetention = () => world.sql('SELECT days FROM retention');

postgresTest('purge keeps the trash for as long as the server does, unless it is told otherwise', async () => {
  const app = await world.addTenant();
  await app.sync('notes', { messages: messages(1) });
  await app.request('DELETE', app.groupPath('notes'));
  await world.sql("UPDATE trash SET trashed_at = now() - interval '100 days'");
  const purge = async (settings) =>
    JSON.parse((await runCli(['purge', '--json'], { DATABASE_URL: world.databaseUrl, ...settings })).stdout)
      .trashEntries;

  expect([await purge(), await purge({ SYNCLINE_RETENTION_DAYS: '30' })]).toEqual([0, 1]);
});

postgresTest('a server has saved its retention by the time that it has started', async () => {
  const release = await holdLock(world.databaseUrl, 'LOCK retention IN EXCLUSIVE MODE');
  const atStart = addServer(world, { SYNCLINE_RETENTION_DAYS: '400' }).then(readRetention);
  await expect.poll(() => listLockWaiters(world)).toHaveLength(1);
  await release();
  expect(await atStart).toEqual([{ days: 400 }]);
});

postgresTest('a server starts although it cannot save its retention yet, and saves it when it can', async () => {
  const release = await holdLock(world.databaseUrl, 'LOCK retention IN EXCLUSIVE MODE');
  await addServer(world, { SYNCLINE_RETENTION_DAYS: '500' });
  await release();
  await expect.poll(readRetention).toEqual([{ days: 500 }]);
});
