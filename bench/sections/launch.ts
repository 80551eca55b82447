/**
 * Ten years of data, opened through the client's public interface. `--rows` chooses among the keys of `ROWS`, and only
 * what those need is built. Evolu's import is the slowest step: `launch`, `first-sync` and `import` need it.
 */
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apiClient } from '../../test/support/api.ts';
import { openBrowser } from '../launch/browser.ts';
import { makeHistory, newGroup, writeHistory, writeInBatches } from '../launch/groups.ts';
import { nodeDevice } from '../launch/processes.ts';
import { BALANCES, measureQueries } from '../launch/queries.ts';
import { against, inRounds, ratio, timesOf } from '../launch/rounds.ts';
import { duration, figure, median, megabytes, spread, times } from '../support/measure.ts';
import { withStack } from '../support/stack.ts';
import { makeNotes, makeTransactions } from '../support/transactions.ts';

export const title = 'Launch';

const NOTE_BYTES = 5000;
/** With fewer, a month of the ten years could be empty. */
const FEWEST_NOTES = 125;

const counted = (count) => count.toLocaleString('en');
const heapsOf = (runs) => runs.map(({ heap }) => heap);
const timeFigure = (name, runs, more) =>
  figure(name, median(timesOf(runs)), duration, {}, `${spread(timesOf(runs))}, ${more}`);

async function step(name, work) {
  const start = performance.now();
  const result = await work();
  console.error(`  (${name}: ${duration(performance.now() - start)})`);
  return result;
}

function lazyStep(name, work) {
  let result;
  return () => {
    result ??= step(name, work);
    return result;
  };
}

/** What the rows share. Each part is made when a row first asks for it. */
function prepare(site, browser, scale, rows) {
  const scaled = (count) => Math.ceil(count * scale);
  const history = lazyStep('making the data', () => makeHistory(scaled(100_000), scaled(200_000)));
  const usual = lazyStep('writing the history', async () => writeHistory(site, await history()));
  const uncompacted = lazyStep('writing the history that nobody compacts', async () =>
    writeHistory(site, await history(), { autoCompact: false }),
  );
  const evolu = lazyStep("Evolu's import", async () => {
    const device = await browser.evolu(await history());
    return { device, imported: await device('import') };
  });
  const synced = async (group, access) => {
    const device = await browser.syncline(group, access);
    return { device, sync: await step(`a first sync with ${access}`, () => device('sync')) };
  };
  const usualDevice = lazyStep('the usual device', async () => (await synced(await usual(), 'manage')).device);
  const wants = (...names) => names.some((name) => rows.includes(name));

  /** Everything that is compared with a launch takes turns with it. */
  const turns = lazyStep('the launches, with their setup', async () => {
    const tasks = {};
    if (wants('launch', 'memory', 'reader', 'queries')) {
      const device = await usualDevice();
      tasks.ours = () => device('launch');
      if (wants('queries')) tasks.balances = () => device('launchAndAsk', BALANCES);
    }
    if (wants('launch', 'first-sync')) {
      const { device } = await evolu();
      tasks.evolu = () => device('launch');
    }
    if (wants('reader')) {
      const { device } = await synced(await uncompacted(), 'read');
      tasks.reader = () => device('launch');
    }
    if (wants('first-sync')) {
      const group = await usual();
      // These devices may not compact, so that every round meets the same log.
      tasks.firstSync = async () => (await browser.syncline(group, 'write'))('sync');
    }
    return inRounds(tasks);
  });
  return { site, browser, scaled, history, usual, uncompacted, evolu, synced, usualDevice, turns };
}

async function launchWith({ site, synced }, name, rows, rowsPerBatch) {
  const group = await step(`writing ${name}`, () => writeInBatches(site, rows, rowsPerBatch));
  const { device, sync } = await synced(group, 'manage');
  const { runs } = await inRounds({ runs: () => device('launch') });
  const more = `in ${megabytes(median(heapsOf(runs)))}, after a first sync of ${duration(sync.ms)}`;
  return [timeFigure(`Launch with ${name}`, runs, more)];
}

/** They run in this order. The two compactions change their groups, so they follow the other rows that use those. */
const ROWS = {
  async launch({ turns }) {
    const { ours, evolu } = await turns();
    return [
      figure("Launch, times as fast as Evolu's", ratio(evolu, ours), times, { atLeast: 2 }, against(ours, evolu)),
    ];
  },

  async memory({ turns }) {
    const { ours } = await turns();
    const detail = `${spread(heapsOf(ours), megabytes)}, after ${spread(timesOf(ours))}`;
    return [figure('Memory after a launch', median(heapsOf(ours)), megabytes, { atMost: 30 }, detail)];
  },

  async reader({ turns }) {
    const { ours, reader } = await turns();
    const name = 'Launch with `read` in a group that nobody compacts, against the usual launch';
    const [heaps, usualHeaps] = [heapsOf(reader), heapsOf(ours)];
    const memory = `${spread(heaps, megabytes)} against ${spread(usualHeaps, megabytes)}`;
    return [
      figure(name, ratio(reader, ours), times, { atMost: 1.2 }, against(reader, ours)),
      figure('Its memory, against the usual', median(heaps) / median(usualHeaps), times, { atMost: 1.2 }, memory),
    ];
  },

  async 'first-sync'({ site, usual, turns }) {
    const { firstSync, evolu } = await turns();
    const name = "A new device's first sync, against Evolu's launch";
    const { count, bytes } = (await apiClient(site.url, site.apiKey).get((await usual()).as('read').group)).body;
    const detail = `${against(firstSync, evolu)}, for ${counted(count)} messages of ${megabytes(bytes / 1e6)} in all`;
    return [figure(name, ratio(firstSync, evolu), times, { atMost: 4 }, detail)];
  },

  async queries({ history, usualDevice, turns }) {
    const { ours, balances } = await turns();
    return measureQueries(await usualDevice(), (await history()).rows, ours, balances);
  },

  /** Neither side uploads. Evolu imports only once, since that takes minutes. */
  async import({ site, browser, history, evolu }) {
    const [{ rows, month }, { imported }] = [await history(), await evolu()];
    const { runs } = await inRounds({
      runs: async () => (await browser.syncline(await newGroup(site, month), 'manage', rows))('import'),
    });
    const name = `Import of ${counted(rows.length)} rows in a batch, times as fast as Evolu's`;
    const detail = `${spread(timesOf(runs))} against ${duration(imported.ms)}, until durable and shown`;
    return [figure(name, ratio([imported], runs), times, { atLeast: 50 }, detail)];
  },

  /** Timed from after Node has started and loaded the client. */
  async stores({ site, usual }) {
    const [group, tasks] = [await usual(), {}];
    for (const kind of ['fileStore', 'sqliteStore']) {
      const device = nodeDevice(group, 'write', kind, join(site.root, randomUUID()));
      await device('sync');
      tasks[`Launch in Node on \`${kind}\``] = () => device('launch');
    }
    const writer = nodeDevice(group, 'write', 'fileStore', group.folder);
    tasks['Launch in Node on the `fileStore` that wrote the history'] = () => writer('launch');
    return Object.entries(await inRounds(tasks)).map(([name, runs]) =>
      timeFigure(name, runs, `with a peak of ${megabytes(median(runs.map(({ peak }) => peak)))}`),
    );
  },

  async compaction({ uncompacted }) {
    const group = await uncompacted();
    const { ms, peak } = await nodeDevice(group, 'manage', 'fileStore', group.folder)('compact');
    const detail = `the whole history at once, in ${duration(ms)} with the launch`;
    return [figure('A compaction in Node: peak memory', peak, megabytes, { atMost: 250 }, detail)];
  },

  async 'long-task'({ usual, synced }) {
    const { device } = await synced(await usual(), 'manage');
    const { ms, longest, longTasks, gap } = await device('compact');
    const detail = `${longTasks} long tasks in ${duration(ms)}, and a timer waited at most ${duration(gap)}`;
    return [
      figure("A compaction in Chromium: the main thread's longest task", longest, duration, { atMost: 50 }, detail),
    ];
  },

  million(shared) {
    const count = shared.scaled(1_000_000);
    return launchWith(shared, `${counted(count)} rows`, makeTransactions(count), shared.scaled(50_000));
  },

  notes(shared) {
    const count = Math.max(FEWEST_NOTES, shared.scaled(10_000));
    return launchWith(shared, `${counted(count)} notes of 5 KB`, makeNotes(count, NOTE_BYTES), shared.scaled(500));
  },
};

export async function run({ cluster, scale, rows = Object.keys(ROWS) }) {
  const unknown = rows.find((name) => !Object.hasOwn(ROWS, name));
  if (unknown !== undefined)
    throw new Error(`There is no row "${unknown}". Choose from: ${Object.keys(ROWS).join(', ')}.`);
  const root = mkdtempSync(join(tmpdir(), 'syncline-bench-'));
  return withStack(cluster, async ({ addTenant, startServer }) => {
    const site = { root, apiKey: (await addTenant()).apiKey, url: (await startServer()).url };
    const browser = await openBrowser(site.url);
    try {
      const [shared, figures] = [prepare(site, browser, scale, rows), []];
      for (const [row, measure] of Object.entries(ROWS)) {
        if (!rows.includes(row)) continue;
        for (const made of await measure(shared)) {
          const target = made.target && ` [${made.target}${made.isMet ? '' : ', missed'}]`;
          console.error(`${made.name}: ${made.text}${target}, from ${made.detail}`);
          figures.push(made);
        }
      }
      return figures;
    } finally {
      await browser.close();
    }
  }).finally(() => rmSync(root, { recursive: true }));
}
