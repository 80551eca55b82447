import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { TenantScope } from '../../groups/scope.ts';
import { storeLog } from '../../groups/staging.ts';
import { MAX_CLOCK_DRIFT_MS, MiB } from '../../protocol/limits.ts';
import { type Message, Page } from '../../protocol/page.ts';
import { Problem } from '../../protocol/problem.ts';
import { parseTimestamp } from '../../protocol/timestamp.ts';
import { EMPTY_TRIE, foldIntoTrie, hashByMinute, sameTrie, type Trie } from '../../protocol/trie.ts';
import { trieFromJson } from '../../protocol/trie-json.ts';
import { readState } from '../../sync/state.ts';
import { openTrie } from '../../sync/trie/stored-trie.ts';
import type { StartProgress } from './report.ts';
import type { Sqlite } from './sqlite.ts';

export interface CopiedMessages {
  count: number;
  inserted: number;
  /** Those dated further ahead than a device may write. */
  ahead: number;
  /** For each that was left out, why. */
  refused: string[];
  doesTrieMatch: boolean;
}

const PAGE_MESSAGES = 8000;
const PAGE_CONTENT_BYTES = 8 * MiB;
const YIELD_EVERY_MESSAGES = 500;

const READ_MESSAGES = `SELECT coalesce(timestamp, '') AS timestamp, is_encrypted, CAST(content AS BLOB) AS content
  FROM messages_binary ORDER BY messages_binary.timestamp`;

/** Actual's server takes timestamps that cannot be read as one instant. Only those are left out. */
function toPage(messages: Message[], refused: string[]): Page {
  const isValid = ({ timestamp }: Message) => {
    try {
      return parseTimestamp(timestamp) !== undefined;
    } catch (error) {
      refused.push((error as Problem).message);
      return false;
    }
  };
  try {
    return Page.of(messages);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return Page.of(messages.filter(isValid));
  }
}

async function* readPages(sqlite: Sqlite, refused: string[]): AsyncGenerator<Page, void> {
  const statement = sqlite.prepare(READ_MESSAGES);
  try {
    let messages: Message[] = [];
    let bytes = 0;
    for (const row of statement.iterate()) {
      const content = (row.content as Uint8Array | null) ?? new Uint8Array(0);
      messages.push({ timestamp: String(row.timestamp), isEncrypted: Boolean(row.is_encrypted), content });
      bytes += content.length;
      // SQLite never waits, so without this the write of the page before would stand still.
      if (messages.length % YIELD_EVERY_MESSAGES === 0) await yieldToEventLoop();
      if (messages.length < PAGE_MESSAGES && bytes < PAGE_CONTENT_BYTES) continue;
      yield toPage(messages, refused);
      [messages, bytes] = [[], 0];
    }
    yield toPage(messages, refused);
  } finally {
    statement.finalize();
  }
}

/** Undefined if it is damaged. */
function readTrie(sqlite: Sqlite): Trie | undefined {
  try {
    return trieFromJson(JSON.parse(String(sqlite.get('SELECT merkle FROM messages_merkles')?.merkle ?? '{}')));
  } catch {
    return undefined;
  }
}

async function trieOfRows(sqlite: Sqlite): Promise<Trie> {
  let trie = EMPTY_TRIE;
  for await (const page of readPages(sqlite, [])) trie = foldIntoTrie(trie, hashByMinute([page]));
  return trie;
}

/** Stores a group's messages through the one write path, for which those already stored are duplicates. */
export async function copyMessages(
  scope: TenantScope,
  groupId: number,
  sqlite: Sqlite,
  startProgress: (total: number) => ReturnType<StartProgress>,
): Promise<CopiedMessages> {
  const count = Number(sqlite.get('SELECT count(*) AS count FROM messages_binary')?.count);
  const refused: string[] = [];
  const latest = Date.now() + MAX_CLOCK_DRIFT_MS;
  let ahead = 0;
  async function* pages(): AsyncGenerator<Page, void> {
    for await (const page of readPages(sqlite, refused)) {
      ahead += page.filter((index) => page.millis(index) > latest).length;
      if (page.length > 0) yield page;
    }
  }
  const progress = startProgress(count);
  const inserted = await storeLog(scope, groupId, pages(), progress.add).finally(progress.stop);

  // Once devices have synced here the group holds more than the folder, and only the folder's rows can be compared.
  const state = await readState(scope, { id: groupId });
  const ours = state.count > count - refused.length ? await trieOfRows(sqlite) : openTrie(state.trie);
  const theirs = readTrie(sqlite);
  return { count, inserted, ahead, refused, doesTrieMatch: theirs !== undefined && sameTrie(ours, theirs) };
}
