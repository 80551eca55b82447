import { mapResult, type Query, sql } from '../db/statements.ts';
import { countMessages, type Page } from '../protocol/page.ts';
import { contentColumn, encryptedColumn, matchTimestamps, runColumn, timestampColumn } from './stored-page.ts';

const insertMessages = sql.one(
  'sync/insert-messages',
  {
    groupId: 'integer',
    runCount: 'integer',
    runs: 'integer[]',
    areEncrypted: 'boolean[]',
    timestamps: 'bytea[]',
    contents: 'bytea[]',
  },
  { numbers: 'integer[]', count: 'bigint', timestamps: 'text | null' },
);

/** For each run, in order: the arrival number that the statement gave it, and those of its messages that were new. */
export interface Inserted {
  numbers: number[];
  pages: Page[];
}

/** The insert of all runs' messages. It is encoded once, however often the transaction runs. */
export function prepareInsert(groupId: number, runs: Page[]): Query<Inserted> {
  const query = insertMessages.query({
    groupId,
    runCount: runs.length,
    runs: runColumn(runs),
    areEncrypted: encryptedColumn(runs),
    timestamps: timestampColumn(runs),
    contents: contentColumn(runs),
  });
  return mapResult(query, ({ numbers, count, timestamps }) => ({
    numbers,
    pages: count === countMessages(runs) ? runs : matchTimestamps(runs, timestamps, 'returned'),
  }));
}
