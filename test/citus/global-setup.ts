import { runSql } from '../support/cluster.ts';
import { dockerAnswers } from '../support/global-setup.ts';

const IMAGE = 'citusdata/citus:13.2.0';

async function startContainers() {
  const { GenericContainer, Network, Wait } = await import('testcontainers');
  const network = await new Network().start();
  const start = (name) =>
    new GenericContainer(IMAGE)
      .withNetwork(network)
      .withNetworkAliases(name)
      .withEnvironment({ POSTGRES_HOST_AUTH_METHOD: 'trust' })
      .withCommand(['postgres', '-c', 'max_connections=300', '-c', 'max_worker_processes=32'])
      .withExposedPorts(5432)
      // The image starts PostgreSQL once to set it up, and then again.
      .withWaitStrategy(Wait.forLogMessage(/ready to accept connections/, 2))
      .start();
  const nodes = await Promise.all(['coordinator', 'worker-1', 'worker-2'].map(start));
  const url = `postgres://postgres@${nodes[0].getHost()}:${nodes[0].getMappedPort(5432)}/postgres?sslmode=disable`;
  await runSql(url, "SELECT citus_set_coordinator_host('coordinator', 5432)");
  for (const name of ['worker-1', 'worker-2']) await runSql(url, 'SELECT citus_add_node($1, 5432)', [name]);
  return { url, stop: () => Promise.all(nodes.map((node) => node.stop())).then(() => network.stop()) };
}

export default async function setup({ provide }) {
  const { TEST_CITUS_URL } = process.env;
  if (!TEST_CITUS_URL && !dockerAnswers()) {
    throw new Error(
      'There is no Citus to test on. Set TEST_CITUS_URL to a coordinator with two workers, or start Docker.',
    );
  }
  const { url, stop } = TEST_CITUS_URL ? { url: TEST_CITUS_URL, stop: async () => {} } : await startContainers();
  provide('postgres', { url, template: 'syncline_test', isCitus: true });
  return stop;
}
