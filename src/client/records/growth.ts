import { KiB } from '../../protocol/limits.ts';
import { millisOf } from '../log/clock.ts';
import type { Ledger } from '../log/ledger.ts';
import type { Log } from '../log/log.ts';
import type { Follower } from './follower.ts';
import { condense } from './snapshot.ts';
import type { Table } from './table.ts';
import type { TextMerging } from './text.ts';
import { DAY_MS } from './trash.ts';

const MOST_TIMES_THE_STATE = 1.5;
const SLACK_BYTES = 32 * KiB;
/** Decrypting and decoding a message takes a new device about as long as this much of a snapshot. */
const MESSAGE_BYTES = 1500;
/** A small group may always have this much history. */
const SLACK_MESSAGES = 250;

/** Whether the part of the log that a compaction would fold has outgrown the records, in bytes or in messages. */
export async function hasOutgrown(
  { journal, clock }: Log,
  follower: Follower,
  merging: TextMerging | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  // The parts of an abandoned batch may fill the quota.
  if (follower.hasAbandonment) return true;
  const { ledger } = journal;
  let { count, bytes } = ledger;
  for (const [timestamp, size] of follower.pending())
    if (!ledger.unsent.has(timestamp)) [count, bytes] = [count - 1, bytes - size];
  const excess = Math.max(bytes - SLACK_BYTES, (count - SLACK_MESSAGES) * MESSAGE_BYTES);
  if (excess <= 0) return false;
  async function hasOutgrownTable(table: Table): Promise<boolean> {
    const changedBytes = await table.foldChanged(merging);
    return excess > MOST_TIMES_THE_STATE * table.pages().reduce((sum, { bytes }) => sum + bytes.length, changedBytes);
  }
  if (await hasOutgrownTable(follower.table)) return true;

  // The pages still hold what was since erased, overwritten or expired. Writing them without it is slow, so it is done daily.
  const now = clock.now();
  // An app may sync before it opens a text, and only then can deleted text be measured.
  const fact = merging ? 'textMeasuredAt' : 'measuredAt';
  if (Math.abs(now - (ledger.facts[fact] ?? beganAt(ledger))) < DAY_MS) return false;
  const copy = follower.table.copy();
  await condense(copy, now, merging, signal);
  follower.table.release();
  if (await hasOutgrownTable(copy)) return true;
  // If the store is full, only the next launch measures again.
  ledger.facts[fact] = now;
  await journal.commit(() => ({ [fact]: now })).catch(() => {});
  return false;
}

/** About when the log was begun, or last compacted. */
function beganAt({ segments, recent }: Ledger): number {
  const [first = ''] = recent.keys();
  return millisOf(segments[0]?.first ?? first);
}
