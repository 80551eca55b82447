import { chownSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pgPromise from 'pg-promise';
import { startCluster, stopCluster } from '../../src/db/embedded/cluster.ts';
import { runOnCluster, unprivilegedAccount } from '../../src/db/embedded/programs.ts';
import { freePort } from './ports.ts';
import { databaseAddress } from './proxy.ts';

/**
 * A PostgreSQL of the caller's own, with stock settings, in a folder that `stop` removes. Given the URL of a
 * `primary`, it is a streaming standby of that.
 */
export async function startScratchCluster(installation, { primary = undefined } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'syncline-cluster-'));
  const folder = join(root, 'postgres');
  async function run(program, ...args) {
    const { code, output } = await runOnCluster(join(installation.bin, program), folder, () => args);
    if (code !== 0) throw new Error(output);
  }

  if (primary) {
    const account = unprivilegedAccount();
    mkdirSync(folder, { mode: 0o700 });
    if (account) chownSync(folder, account.uid, account.gid);
    await run('pg_basebackup', '--write-recovery-conf', '--checkpoint=fast', '--no-sync', `--dbname=${primary}`);
  }
  const cluster = {
    url: await startCluster(installation, folder),
    folder,
    async set(...settings) {
      for (const setting of settings) await runSql(cluster.url, `ALTER SYSTEM SET ${setting}`);
      await runSql(cluster.url, 'SELECT pg_reload_conf()');
    },
    /** Restarts it on a port of the loopback, as a database on another host would be reached. */
    async listenOnTcp() {
      const port = await freePort();
      const settings = `-c listen_addresses=127.0.0.1 -p ${port} -k ${dirname(databaseAddress(cluster.url).path)}`;
      const restart = (...options) => run('pg_ctl', 'restart', '--wait', '--silent', '--log=/dev/null', ...options);
      await restart('-o', settings);
      const crash = () => run('pg_ctl', 'stop', '--wait', '--mode=immediate');
      Object.assign(cluster, {
        url: `postgres://postgres@127.0.0.1:${port}/postgres?sslmode=disable`,
        port,
        crash,
        restart,
      });
    },
    promote: () => run('pg_ctl', 'promote', '--wait'),
    /** Immediate mode writes nothing more, so the next start must recover from the WAL. */
    async crash() {
      await run('pg_ctl', 'stop', '--wait', '--mode=immediate');
      rmSync(dirname(databaseAddress(cluster.url).path), { recursive: true });
    },
    async restart() {
      cluster.url = await startCluster(installation, folder);
    },
    async stop() {
      await stopCluster(installation, folder);
      rmSync(root, { recursive: true, force: true });
    },
  };
  return cluster;
}

export function withDatabaseName(url, name) {
  return Object.assign(new URL(url), { pathname: `/${name}` }).href;
}

/** Runs one statement on a connection of its own. */
export async function runSql(url, text, values = []) {
  const client = new (pgPromise().pg.Client)({ connectionString: url });
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
