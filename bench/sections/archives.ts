import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { importWorkload, makePage } from '../../src/cli/replay/workload.ts';
import { MAX_PAGE_MESSAGES } from '../../src/protocol/limits.ts';
import { decodeSyncResponse, encodeSyncRequest, PROTOBUF_TYPE } from '../../src/protocol/sync-protobuf.ts';
import { runCli } from '../../test/support/processes.ts';
import { post, send } from '../support/http.ts';
import { duration, figure, megabytes, PRINT_PEAK, peakMegabytes, printedPeak, timed } from '../support/measure.ts';
import { withStack } from '../support/stack.ts';

export const title = 'Export, import and verify of one large group';

const MESSAGES = 1_690_000;
const MEMORY_LIMIT = { atMost: 300 };

export function run({ cluster, scale }) {
  return withStack(cluster, async ({ databaseUrl, addTenant, startServer, sql }) => {
    const total = Math.round(MESSAGES * scale);
    const [source, target, server] = [await addTenant(), await addTenant(), await startServer()];
    await upload(server, source, total);

    const figures = [];
    async function measure(name, args) {
      const start = performance.now();
      const { code, stdout, stderr } = await runCli([...args, '--json'], {
        DATABASE_URL: databaseUrl,
        NODE_OPTIONS: PRINT_PEAK,
      });
      const took = duration(performance.now() - start);
      assert.equal(code, 0, stderr);
      const result = JSON.parse(stdout);
      assert.equal(result.messages, total);
      const peak = printedPeak(stderr);
      figures.push(figure(`${name}, peak memory`, peak, megabytes, MEMORY_LIMIT, `${total} messages in ${took}`));
      return result;
    }

    const folder = mkdtempSync(join(tmpdir(), 'syncline-bench-'));
    try {
      const path = join(folder, 'tenant.syncline');
      await measure('export', ['export', '--tenant', source.name, path]);
      await measure('import', ['import', '--tenant', target.name, path]);
      figures.push(figure('Archive', statSync(path).size / 1e6, megabytes));
    } finally {
      rmSync(folder, { recursive: true });
    }
    await measure('verify', ['verify', '--tenant', target.name]);

    await sql('UPDATE group_states SET hash = 7');
    const { differing } = await measure('verify --repair', ['verify', '--tenant', target.name, '--repair']);
    assert.equal(differing[0].repaired, true);

    const fresh = await startServer();
    const digests = [];
    const ms = await timed(async () => {
      for (const tenant of [source, target]) digests.push(await digestOf(fresh, tenant));
    });
    assert.deepEqual(digests[1], { ...digests[0], count: total });
    assert.equal(digests[0].count, total);
    const peak = peakMegabytes(fresh.process.pid);
    const took = `${total} messages in ${duration(ms / 2)}`;
    return [...figures, figure("GET …/digest, the server's peak memory", peak, megabytes, { atMost: 200 }, took)];
  });
}

async function upload({ url }, { apiKey }, total) {
  const workload = importWorkload('archives', total, Date.now());
  const headers = { authorization: `Bearer ${apiKey}`, 'content-type': PROTOBUF_TYPE };
  for (let first = 0; first < total; first += MAX_PAGE_MESSAGES) {
    const page = makePage(workload, first, Math.min(MAX_PAGE_MESSAGES, total - first));
    const reply = await post(`${url}/v1/groups/large/sync`, headers, encodeSyncRequest({ page, limit: 0 }));
    assert.equal(decodeSyncResponse(reply).inserted, page.length);
  }
}

async function digestOf({ url }, { apiKey }) {
  const { body } = await send('GET', `${url}/v1/groups/large/digest`, { authorization: `Bearer ${apiKey}` });
  return JSON.parse(body);
}
