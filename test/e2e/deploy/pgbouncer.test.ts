import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { unprivilegedAccount } from '../../../src/db/embedded/programs.ts';
import { apiClient } from '../../support/api.ts';
import { runSql } from '../../support/cluster.ts';
import { openEvents } from '../../support/events.ts';
import { messages } from '../../support/messages.ts';
import { freePort } from '../../support/ports.ts';
import { runCli, spawnServer } from '../../support/processes.ts';
import { PASSWORD, startPostgres } from './postgres.ts';
import { CHECKOUT, run, startProgram, useFolder } from './programs.ts';

const folder = useFolder();
let [postgres, pgbouncer, pooledUrl] = [];

beforeAll(async () => {
  postgres = await startPostgres(join(folder, 'postgres'), { roles: ['syncline'] });
  const port = await freePort();
  const settings = `
[databases]
syncline = host=127.0.0.1 port=${postgres.port} pool_size=2
* = host=127.0.0.1 port=${postgres.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${join(folder, 'users.txt')}
pool_mode = transaction
; Fewer than one server opens, and taken in turn, so that a client keeps meeting another connection.
default_pool_size = 6
server_round_robin = 1
max_client_conn = 500
`;
  writeFileSync(join(folder, 'users.txt'), `"syncline" "${PASSWORD}"\n`, { mode: 0o644 });
  writeFileSync(join(folder, 'pgbouncer.ini'), settings, { mode: 0o644 });
  const options = { ...unprivilegedAccount(), cwd: '/' };
  pgbouncer = await startProgram('pgbouncer', [join(folder, 'pgbouncer.ini')], port, options);
  pooledUrl = postgres.url('syncline').replace(`:${postgres.port}/`, `:${port}/`);
});
afterAll(async () => {
  await pgbouncer?.stop();
  await postgres?.stop();
});

test('the tests of sync and of event streams pass through PgBouncer, with a role that is no superuser', async () => {
  const env = { ...process.env, TEST_DATABASE_URL: postgres.url('syncline'), TEST_POOLER_URL: pooledUrl };
  const report = join(folder, 'report.json');
  const args = [
    'run',
    'test/sync/',
    'test/live/events',
    '--reporter=default',
    '--reporter=json',
    '--outputFile',
    report,
  ];
  await run(join(CHECKOUT, 'node_modules/.bin/vitest'), args, { cwd: CHECKOUT, env });

  const { numPassedTests, numTotalTests } = JSON.parse(readFileSync(report));
  expect(numPassedTests).toBe(numTotalTests);
  expect(pgbouncer.output).toMatch(/login attempt: db=syncline_test_/);
});

test('servers that share two connections migrate in a schema of their own, keep every answer apart and pass on live changes', async () => {
  await runSql(postgres.url('syncline'), 'CREATE TABLE migrations (id serial)');
  await runSql(postgres.url('syncline'), 'CREATE SCHEMA own');
  await runSql(postgres.url('syncline'), 'ALTER ROLE syncline IN DATABASE syncline SET search_path = own, public');
  const settings = { DATABASE_URL: pooledUrl, SYNCLINE_POOLER: 'transaction' };
  const servers = await Promise.all([1, 2, 3].map(() => spawnServer(settings)));
  onTestFinished(() => Promise.all(servers.map((server) => server.stop())));
  const { apiKey } = JSON.parse((await runCli(['tenant', 'create', 'home', '--json'], settings)).stdout);
  const [writer, watcher] = servers.map(({ url }) => apiClient(url, apiKey));
  const stream = await openEvents(watcher, 'notes');
  await stream.reaches({ count: 0, hash: 0 });

  const load = ['--messages', '6000', '--devices', '12', '--groups', '4', '--page-size', '20', '--json'];
  const replays = await Promise.all(
    servers.map(({ url }) => runCli(['replay', ...load, '--url', url, '--key', apiKey])),
  );
  for (const { code, stdout, stderr } of replays) {
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ upload: { refusals: 0 }, download: { refusals: 0 } });
  }
  await stream.reaches(await writer.sync('notes', { messages: messages(3) }));
  expect(servers.flatMap(({ logs }) => logs.filter(({ level }) => level >= 40))).toEqual([]);
  expect(await runSql(pooledUrl, 'SHOW is_superuser')).toEqual([{ is_superuser: 'off' }]);
});
