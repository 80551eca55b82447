/**
 * Most groups are small, and a round trip for each statement would cost more than their rows. So an export and a verify
 * read several groups at once, and the statements of those share round trips.
 */
import type { Database } from '../db/database.ts';
import { type Queries, type Query, sql } from '../db/statements/statements.ts';
import { BEGIN } from '../db/statements/transactions.ts';
import { MiB } from '../protocol/limits.ts';

const measureGroups = sql.many(
  'archives/measure-groups',
  { groupIds: 'integer[]' },
  { id: 'integer', logBytes: 'bigint | null', keyringBytes: 'bigint' },
);

const MAX_BATCH_GROUPS = 64;
const MAX_BATCH_BYTES = 2 * MiB;
/** Fewer than a batch's groups, so that PostgreSQL runs the next statements while these results are handled. */
const MAX_TRIP_STATEMENTS = 32;
const TRIP_TIMEOUT_MS = 35_000;

/** Splits groups, in their order, into batches that fit in memory together. A large group is a batch of its own. */
export async function intoBatches<Group extends { id: number }>(db: Queries, groups: Group[]): Promise<Group[][]> {
  const sizes = await measureGroups(db, { groupIds: groups.map(({ id }) => id) });
  // A log that has lost its state row may be of any size.
  const bytesById = new Map(sizes.map((size) => [size.id, (size.logBytes ?? Infinity) + size.keyringBytes]));
  const batches: Group[][] = [];
  let room = 0;
  for (const group of groups) {
    const bytes = bytesById.get(group.id) ?? Infinity;
    const last = batches.at(-1);
    if (last && last.length < MAX_BATCH_GROUPS && bytes <= room) {
      last.push(group);
      room -= bytes;
    } else {
      batches.push([group]);
      room = MAX_BATCH_BYTES - bytes;
    }
  }
  return batches;
}

interface Waiting {
  query: Query;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Like `db.snapshot`, but statements that wait at the same time share a round trip, and fail together. */
export function sharedSnapshot<TenantId, Result>(
  db: Database<TenantId>,
  work: (snapshot: Queries<TenantId>) => Promise<Result>,
): Promise<Result> {
  return db.withConnection(TRIP_TIMEOUT_MS, ({ transaction, batch }) => {
    const waiting: Waiting[] = [];
    let sending: Promise<void> | undefined;
    let isOver = false;

    async function sendWaiting(): Promise<void> {
      // This lets every reader that can go on ask for its next statement first.
      await new Promise((resolve) => process.nextTick(resolve));
      while (waiting.length > 0) {
        const trip = waiting.splice(0, MAX_TRIP_STATEMENTS);
        try {
          const results = await batch(trip.map(({ query }) => query));
          for (const [index, { resolve }] of trip.entries()) resolve(results[index]);
        } catch (error) {
          // The transaction is aborted, so the others would only fail with an error that hides this one.
          for (const { reject } of [...trip, ...waiting.splice(0)]) reject(error);
        }
      }
      sending = undefined;
    }

    const run = <Rows>(query: Query<Rows>) =>
      new Promise<Rows>((resolve, reject) => {
        if (isOver) throw new Error('The snapshot has ended.');
        waiting.push({ query, resolve, reject });
        sending ??= sendWaiting();
      });

    return transaction(BEGIN.snapshot, async () => {
      try {
        return await work({ tenantId: db.tenantId, run });
      } finally {
        // When one reader fails, the others are still at work, and must not reach a connection that is back in the pool.
        isOver = true;
        await sending;
      }
    });
  });
}
