import { setTimeout as sleep } from 'node:timers/promises';
import { FRESH_MS } from '../../src/tenants/brief-cache.ts';
import { apiClient } from '../../test/support/api.ts';
import { uploadAll, v1Log } from '../support/logs.ts';
import { duration, figure, median, times } from '../support/measure.ts';
import { withStack } from '../support/stack.ts';
import { smallSyncs } from '../support/workloads.ts';

export const title = 'Ten thousand tenants';

const WARM_UP_SYNCS = 500;
const ADMIN_TOKEN = 'the-admin-token-of-the-benchmark';

/** Tenants that each have a key and a group with messages, and a server that has not seen them yet. */
async function populate(stack, count) {
  const loader = await stack.startServer();
  const history = smallSyncs(1, 10, 'history');
  const keys = [];
  let left = count;
  async function addTenants() {
    while (left-- > 0) {
      const { apiKey } = await stack.addTenant();
      await uploadAll(v1Log(loader.url, apiKey, 'protobuf', 'notes'), history);
      keys.push(apiKey);
    }
  }
  await Promise.all(Array.from({ length: 8 }, addTenants));
  await loader.stop();

  const { url } = await stack.startServer({ SYNCLINE_ADMIN_TOKEN: ADMIN_TOKEN });
  return {
    keys,
    admin: apiClient(url, ADMIN_TOKEN),
    resume: (apiKey) => v1Log(url, apiKey, 'protobuf', 'notes').resume(),
  };
}

/** The median time of the console's request for 50 tenants, on each server in turn. */
async function timeLists(admins, search) {
  const taken = admins.map(() => []);
  for (let round = 0; round < 100; round++) {
    for (const [index, admin] of admins.entries()) {
      const start = performance.now();
      const { status } = await admin.request('GET', `/v1/admin/tenants?limit=50&search=${search}`);
      if (status !== 200) throw new Error(`The list of tenants answered ${status}.`);
      taken[index].push(performance.now() - start);
    }
  }
  return taken.map(median);
}

export function run({ cluster, scale }) {
  const tenants = Math.ceil(10_000 * scale);
  const syncs = Math.min(Math.ceil(2000 * scale), tenants - 1);
  return withStack(cluster, (emptyStack) =>
    withStack(cluster, async (crowdedStack) => {
      const [alone, crowded] = [await populate(emptyStack, 1), await populate(crowdedStack, tenants)];
      const [only, oneOfMany] = [await alone.resume(alone.keys[0]), await crowded.resume(crowded.keys[0])];
      const returning = [];
      for (const key of crowded.keys.slice(1, syncs + 1)) returning.push(await crowded.resume(key));
      // By then the server has forgotten their keys.
      await sleep(FRESH_MS);

      const timeOf = (log, page) => log.upload(log.prepare(page));
      const pages = smallSyncs(WARM_UP_SYNCS + syncs, 10);
      for (const page of pages.splice(0, WARM_UP_SYNCS)) for (const log of [only, oneOfMany]) await timeOf(log, page);

      // Turn about, in a changing order, so that the machine's moods fall on all alike.
      const taken = [[], [], []];
      for (const [index, page] of pages.entries()) {
        const logs = [only, oneOfMany, returning[index]];
        for (const turn of [0, 1, 2].map((step) => (index + step) % 3))
          taken[turn].push(await timeOf(logs[turn], page));
      }

      const [base, busy, cold] = taken.map(median);
      const few = await populate(emptyStack, 49);
      const lists = [
        await timeLists([few.admin, crowded.admin], ''),
        await timeLists([few.admin, crowded.admin], 'abc'),
      ];
      const listFigure = (name, [ofFew, ofMany], limit) =>
        figure(name, ofMany / ofFew, times, limit, `${duration(ofMany)} against ${duration(ofFew)}, medians of 100`);

      const detail = (ms) => `${duration(ms)} against ${duration(base)}, medians of ${syncs}`;
      return [
        figure('A small sync among 10,000 tenants, against one', busy / base, times, { atMost: 1.2 }, detail(busy)),
        figure('The same, from a different tenant each time', cold / base, times, {}, detail(cold)),
        listFigure("The console's page of 50 tenants among 10,000, against 50", lists[0], { atMost: 2 }),
        listFigure('Its search through all their names', lists[1], {}),
      ];
    }),
  );
}
