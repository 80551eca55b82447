/** Deletes the logs and files that nothing refers to, in batches that are each a short transaction. */
import type { Database, Transaction } from '../../db/database.ts';
import type { Row } from '../../db/statements/columns.ts';
import { NIL_UUID } from '../../db/statements/list-by-id.ts';
import { type RowOf, sql } from '../../db/statements/statements.ts';
import { MAX_CHUNK_BYTES, MiB } from '../../protocol/limits.ts';

export interface Swept {
  groups: number;
  messages: number;
  /** Budgets' files, and attachments. */
  files: number;
}

const BATCH_ROWS = 500;
const BATCH_MESSAGES = 5000;
const BATCH_BYTES = 16 * MiB;
const BATCH_CHUNKS = BATCH_BYTES / MAX_CHUNK_BYTES;
/** A transaction takes no further log or file after this long. */
const TRANSACTION_MS = 50;

const FILE = { id: 'uuid', groupId: 'integer' } as const;
const BATCH = { onlyTenantId: 'uuid | null', limit: 'bigint' } as const;
const findGroups = sql.many('purge/find-groups', { ...BATCH, after: 'integer' }, { id: 'integer' });
const dropAttachments = sql.count('purge/drop-attachments', BATCH);
const dropFiles = sql.count('purge/drop-files', BATCH);
const findDropped = sql.many('purge/find-dropped', { ...BATCH, after: 'uuid' }, FILE);
const takeFile = sql.count('purge/take-file', { id: 'uuid' });
const deleteChunks = sql.count('purge/delete-chunks', { ...FILE, limit: 'bigint' });
const findChunk = sql.count('purge/find-chunk', FILE);
const finishFile = sql.none('purge/finish-file', { id: 'uuid' });
const takeGroup = sql.count('purge/take-group', { groupId: 'integer' });
/** How far a log's deletion has got. It only saves each batch from scanning the dead rows of those before. */
const PROGRESS = { lastTimestamp: 'bytea', lastArrival: 'integer' } as const;
const deleteFromLog = sql.one(
  'purge/delete-from-log',
  { groupId: 'integer', ...PROGRESS, maxMessages: 'bigint', maxBytes: 'bigint', maxArrivals: 'bigint' },
  { messages: 'bigint', ...PROGRESS, isLast: 'boolean' },
);
const finishGroup = sql.none('purge/finish-group', { groupId: 'integer' });

type DeleteBatch = (tx: Transaction, batch: { limit: number }) => Promise<number>;

export async function inBatches(
  db: Database,
  signal: AbortSignal | undefined,
  deleteBatch: DeleteBatch,
  options?: { usesIndexesOnly: boolean },
): Promise<number> {
  const limit = BATCH_ROWS;
  let total = 0;
  for (let count = limit; count >= limit && !signal?.aborted; total += count) {
    count = await db.transaction((tx) => deleteBatch(tx, { limit }), options);
  }
  return total;
}

interface SweepOptions {
  onlyTenantId?: string;
  /** Once it aborts, the sweep returns after the current batch. */
  signal?: AbortSignal | undefined;
}

/** It passes over what another server is deleting. */
export async function sweep(db: Database, options: SweepOptions): Promise<Swept> {
  const { onlyTenantId, signal } = options;
  const listLogs = (after = 0) => findGroups(db, { after, limit: BATCH_ROWS, onlyTenantId });
  const { finished: groups, messages } = await eraseEach<Log>(db, signal, listLogs, eraseFromLog);
  await inBatches(db, signal, (tx, batch) => dropAttachments(tx, { ...batch, onlyTenantId }), {
    usesIndexesOnly: true,
  });
  return { groups, messages, files: await sweepFiles(db, options) };
}

export async function sweepFiles(db: Database, { onlyTenantId, signal }: SweepOptions): Promise<number> {
  await inBatches(db, signal, (tx, batch) => dropFiles(tx, { ...batch, onlyTenantId }));
  const listFiles = (after = NIL_UUID) => findDropped(db, { after, limit: BATCH_ROWS, onlyTenantId });
  return (await eraseEach<DroppedFile>(db, signal, listFiles, eraseFromFile)).finished;
}

/** What one batch did to a log or a file. With neither `isFinished` nor `rest`, it is left to another purge. */
interface Erased<Item> {
  isFinished?: boolean;
  rest?: Item;
  messages?: number;
}

/** Most logs and files are small, and a commit for each would cost more than its rows. So their batches share transactions. */
async function eraseEach<Item extends { id: unknown }>(
  db: Database,
  signal: AbortSignal | undefined,
  list: (after?: Item['id']) => Promise<Item[]>,
  erase: (tx: Transaction, item: Item) => Promise<Erased<Item>>,
) {
  async function eraseFirst(tx: Transaction, items: Item[]) {
    const [batches, deadline]: [Erased<Item>[], number] = [[], performance.now() + TRANSACTION_MS];
    for (const item of items) {
      batches.push(await erase(tx, item));
      if (signal?.aborted || performance.now() > deadline) break;
    }
    return batches;
  }

  const total = { finished: 0, messages: 0 };
  let after: Item['id'] | undefined;
  do {
    const items = await list(after);
    after = items[BATCH_ROWS - 1]?.id;
    while (items.length > 0 && !signal?.aborted) {
      const batches = await db.transaction((tx) => eraseFirst(tx, items), { usesIndexesOnly: true });
      items.splice(0, batches.length, ...batches.flatMap(({ rest }) => rest ?? []));
      for (const { isFinished, messages = 0 } of batches) {
        if (isFinished) total.finished++;
        total.messages += messages;
      }
    }
  } while (after !== undefined && !signal?.aborted);
  return total;
}

type Log = { id: number } & Partial<Row<typeof PROGRESS>>;

async function eraseFromLog(tx: Transaction, log: Log): Promise<Erased<Log>> {
  const { id: groupId, lastTimestamp = new Uint8Array(0), lastArrival = 0 } = log;
  if (!(await takeGroup(tx, { groupId }))) return {};
  const bounds = { maxMessages: BATCH_MESSAGES, maxBytes: BATCH_BYTES, maxArrivals: BATCH_ROWS };
  const { messages, isLast, ...progress } = await deleteFromLog(tx, { groupId, lastTimestamp, lastArrival, ...bounds });
  if (!isLast) return { messages, rest: { id: groupId, ...progress } };
  await finishGroup(tx, { groupId });
  return { messages, isFinished: true };
}

type DroppedFile = RowOf<typeof findDropped>;

async function eraseFromFile(tx: Transaction, file: DroppedFile): Promise<Erased<DroppedFile>> {
  if (!(await takeFile(tx, file))) return {};
  if ((await deleteChunks(tx, { ...file, limit: BATCH_CHUNKS })) === BATCH_CHUNKS) return { rest: file };
  // Another transaction has locked these chunks.
  if (await findChunk(tx, file)) return {};
  await finishFile(tx, file);
  return { isFinished: true };
}
