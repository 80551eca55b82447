/** Citus's nodes on loopback, from PostgreSQL's programs and a Citus that was built for them. The benchmark uses it too. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findInstallations } from '../../src/db/embedded/programs.ts';
import { runSql, startScratchCluster } from '../support/cluster.ts';

export function findCitusInstallation() {
  return findInstallations().find(({ bin }) => {
    const config = join(bin, 'pg_config');
    const shared = existsSync(config) && execFileSync(config, ['--sharedir'], { encoding: 'utf8' }).trim();
    return shared && existsSync(join(shared, 'extension/citus.control'));
  });
}

async function startNode(installation, settings) {
  const node = await startScratchCluster(installation);
  await node.set("shared_preload_libraries = 'citus'", 'wal_level = logical');
  await node.listenOnTcp();
  // Citus's own settings are known only once it is loaded.
  await node.set(...settings);
  await node.restart();
  await runSql(node.url, 'CREATE EXTENSION citus');
  return node;
}

/** A coordinator with two workers. `url` is the coordinator's. */
export async function startCitus(installation, settings = []) {
  const coordinator = await startNode(installation, settings);
  const workers = [];
  async function addWorker() {
    workers.push(await startNode(installation, settings));
    await runSql(coordinator.url, "SELECT citus_add_node('127.0.0.1', $1)", [workers.at(-1).port]);
  }
  await runSql(coordinator.url, "SELECT citus_set_coordinator_host('127.0.0.1', $1)", [coordinator.port]);
  while (workers.length < 2) await addWorker();
  const stop = () => Promise.all([coordinator, ...workers].map((node) => node.stop()));
  return { url: coordinator.url, coordinator, workers, addWorker, stop };
}
