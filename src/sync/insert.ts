import { mapResult, type Query, sql } from '../db/statements.ts';
import { countMessages, type Page } from '../protocol/page.ts';
import { contentColumn, encryptedColumn, matchTimestamps, runColumn, timestampColumn } from './stored-page.ts';

const insertMessages = sql.one(
  'sync/insert-messages',
  {
    groupId: 'integer',
    runs: 'integer[]',
    areEncrypted: 'boolean[]',
    timestamps: 'bytea[]',
    contents: 'bytea[]',
  },
  { count: 'bigint', timestamps: 'text | null' },
);

/** The insert of all runs' messages, which gives each run's new ones. It is encoded once, however often it runs. */
export function prepareInsert(groupId: number, runs: Page[]): Query<Page[]> {
  const query = insertMessages.query({
    groupId,
    runs: runColumn(runs),
    areEncrypted: encryptedColumn(runs),
    timestamps: timestampColumn(runs),
    contents: contentColumn(runs),
  });
  return mapResult(query, ({ count, timestamps }) =>
    count === countMessages(runs) ? runs : matchTimestamps(runs, timestamps, 'returned'),
  );
}
