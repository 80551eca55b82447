/** Lets the readers of one transaction work side by side, where a round trip for each statement would cost more than its rows. */
import type { Connection } from '../pool/connection.ts';
import type { Queries, Query } from './statements.ts';

/** Few enough that PostgreSQL runs the next statements while these results are handled. */
const MAX_TRIP_STATEMENTS = 32;

interface Waiting {
  query: Query;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** The statements of `work` that wait at the same time share a round trip, and fail together. */
export async function sharingTrips<Result>(
  { batch }: Connection,
  work: (run: Queries['run']) => Promise<Result>,
): Promise<Result> {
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

  try {
    return await work(run);
  } finally {
    // When one reader fails, the others are still at work, and must not reach a connection that is back in the pool.
    isOver = true;
    await sending;
  }
}
