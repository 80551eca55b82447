/**
 * The purge first removes references: old trash entries, dead imports, and all that erased tenants have. Then it
 * deletes whatever nothing refers to. Each batch is a short transaction and no progress is kept outside the
 * database, so any server can carry on where another stopped.
 */
import type { Database } from '../db/database.ts';
import { listById } from '../db/statements/list-by-id.ts';
import { sql } from '../db/statements/statements.ts';
import { inBatches, type Swept, sweep } from '../groups/erase/sweep.ts';

export interface Purged extends Swept {
  trashEntries: number;
  tenants: number;
  keyringVersions: number;
}

const expireTrash = sql.count('purge/expire-trash', { retentionDays: 'integer', limit: 'bigint' });
const dropReadable = sql.count('purge/drop-readable', { limit: 'bigint' });
const expireImports = sql.count('purge/expire-imports', { limit: 'bigint' });
const releaseErased = sql.count('purge/release-erased', { limit: 'bigint' });
const deleteTombstones = sql.count('purge/delete-tombstones', { limit: 'bigint' });
const deleteTenants = sql.count('purge/delete-tenants', { limit: 'bigint' });
const findOldKeyrings = sql.many(
  'purge/find-old-keyrings',
  { retentionDays: 'integer', after: 'integer', limit: 'bigint' },
  { id: 'integer' },
);
const expireKeyrings = sql.count('purge/expire-keyrings', { groupId: 'integer', retentionDays: 'integer' });

/** Until a table has statistics, the planner believes that nearly every tenant is erased, and would read them all. */
const BY_INDEX = { usesIndexesOnly: true };

/** Once `signal` aborts, it returns after the current batch. */
export async function purge(db: Database, retentionDays: number, signal?: AbortSignal): Promise<Purged> {
  const expired = await inBatches(db, signal, (tx, batch) => expireTrash(tx, { ...batch, retentionDays }));
  const trashEntries = expired + (await inBatches(db, signal, dropReadable));
  await inBatches(db, signal, expireImports);
  await inBatches(db, signal, releaseErased, BY_INDEX);
  const swept = await sweep(db, { signal });
  await inBatches(db, signal, deleteTombstones, BY_INDEX);
  const tenants = await inBatches(db, signal, deleteTenants, BY_INDEX);
  // This comes last, because on Citus it needs every worker.
  return { trashEntries, ...swept, tenants, keyringVersions: await purgeKeyrings(db, retentionDays, signal) };
}

async function purgeKeyrings(db: Database, retentionDays: number, signal?: AbortSignal): Promise<number> {
  let count = 0;
  for await (const { id } of listById(0, (page) => findOldKeyrings(db, { ...page, retentionDays }))) {
    if (signal?.aborted) break;
    count += await expireKeyrings(db, { groupId: id, retentionDays });
  }
  return count;
}
