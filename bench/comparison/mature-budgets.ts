/** Many budgets with five years of history that sync in turn, as a server with many households sees them. */
import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { uploadAll } from '../support/logs.ts';
import { median, peakMegabytes } from '../support/measure.ts';
import { fiveYears, smallSyncs } from '../support/workloads.ts';

const ROUNDS = 5;

export const MATURE_WORKLOADS = [
  { key: 'sixtyInTurn', label: '60 five-year budgets in turn', target: 4, budgets: 60, messagesAMinute: 6 },
  // The further budgets have tries of the same size, over fewer messages, so that they fit on a small disk.
  { key: 'threeHundredInTurn', label: '300 five-year budgets in turn', target: 4, budgets: 300, messagesAMinute: 1 },
];

export async function uploadHistory(logs, pages) {
  for (const log of logs) await uploadAll(log, pages);
}

/** Actual's server keeps a log in one file. Copying that saves several seconds of uploading for each budget. */
export const copyHistoryIn =
  (folder) =>
  async ([first, ...others], pages) => {
    const fileOf = ({ groupId }) => join(folder, 'user-files', `group-${groupId}.sqlite`);
    await uploadAll(first, pages);
    for (const log of others) {
      copyFileSync(fileOf(first), fileOf(log));
      for (const page of pages) log.prepare(page);
    }
  };

/** Resolves to each contender's samples, and the peak memory of its server. */
export async function measureMature(contenders, scale, settle) {
  const results = contenders.map(() => ({ logs: [], samples: {} }));
  const pages = smallSyncs(MATURE_WORKLOADS.length * (ROUNDS + 1), 10, 'device', 3_600_000);
  for (const { key, budgets, messagesAMinute } of MATURE_WORKLOADS) {
    const history = fiveYears(1, messagesAMinute);
    for (const [index, { newLog, fillLogs }] of contenders.entries()) {
      const { logs } = results[index];
      const added = [];
      while (logs.length + added.length < Math.ceil(budgets * scale)) added.push(await newLog());
      await fillLogs(added, history);
      logs.push(...added);
    }
    // Writing out the histories is no part of syncing them.
    await settle();
    execFileSync('sync');

    for (const [round, page] of pages.splice(0, ROUNDS + 1).entries()) {
      for (const { logs, samples } of round % 2 ? results : results.toReversed()) {
        const times = [];
        for (const log of logs) times.push(await log.upload(log.prepare(page)));
        if (round > 0) samples[key] = [...(samples[key] ?? []), median(times)];
      }
    }
  }
  for (const { logs } of results) await logs.at(-1).download();
  return results.map(({ samples }, index) => ({ samples, peak: peakMegabytes(contenders[index].pid) }));
}
