import { isLockTimeout, ON_STANDBY, unavailable } from './errors.ts';
import { type BulkLane, createBulkLane } from './pool/bulk-lane.ts';
import type { Connection } from './pool/connection.ts';
import { VISITORS } from './pool/fair-queue.ts';
import { type Loan, openPool, type Pool, type PoolOptions } from './pool/pool.ts';
import { sharingTrips } from './statements/shared-trips.ts';
import { type Queries, type Query, sql } from './statements/statements.ts';
import {
  type BatchedTransaction,
  BEGIN,
  type Results,
  readFirst,
  retryConflicts,
  runBatched,
} from './statements/transactions.ts';

/** A function that must run inside a transaction asks for this, which a `Database` is not. */
export interface Transaction<TenantId = unknown> extends Queries<TenantId> {
  isTransaction: true;
}

type Work<TenantId, Result> = (tx: Transaction<TenantId>) => Promise<Result>;

interface SerializableOptions {
  onRetry(): void;
  /** Reads that go first, outside the transaction but in its first round trip. If one fails, nothing is committed. */
  checks?: readonly Query[];
  usesIndexesOnly?: boolean;
  /** It then waits only briefly for a lock, and does not run again. */
  triesOnce?: boolean;
}

export interface Database<TenantId = unknown> extends Queries<TenantId>, Omit<Pool, 'lend'> {
  /** For reading `messages` and `arrivals`: the same statements, held to their indexes. */
  scans: Queries<TenantId>;
  /** READ COMMITTED. `work` runs again if it meets a deadlock or a lock's timeout. */
  transaction<Result>(work: Work<TenantId, Result>, options?: { usesIndexesOnly: boolean }): Promise<Result>;
  /** Read-only, and sees one moment for as long as `work` takes. Statements that wait together share a round trip. */
  snapshot<Result>(work: Work<TenantId, Result>): Promise<Result>;
  /** For the write path. `work` runs again whenever it loses to another transaction. */
  serializable<Result>(
    work: (tx: BatchedTransaction) => Promise<Result>,
    options: SerializableOptions,
  ): Promise<Result>;
  /** READ COMMITTED, for statements that are all known beforehand, and so take one round trip. */
  batch<Sent extends Query[]>(...queries: Sent): Promise<Results<Sent>>;
  withConnection<Result>(timeoutMs: number, work: (connection: Connection) => Promise<Result>): Promise<Result>;
  /** Runs `work` at once if it moves few bytes, and otherwise when the tenant's turn comes. */
  bulk<Result>(bytes: number, work: () => Promise<Result>): Promise<Result>;
  /** The same for work that commits, and so may get stuck. */
  bulkWrite<Result>(bytes: number, work: () => Promise<Result>): Promise<Result>;
  /** Fails unless the database answers, and is a primary where one is needed. */
  ping(): Promise<void>;

  /** Scoped to a tenant, for its own requests. Its connections count against the tenant's share of the pool. */
  forTenant(tenantId: string): TenantDatabase;
  /** Scoped to a tenant, for an operator. It uses none of the tenant's share. */
  aboutTenant(tenantId: string): TenantDatabase;
  /** For callers whose credential has not been checked. They all share one turn at the pool. */
  forVisitors(): Database<TenantId>;
  /** Refuses a standby. A command may read from one, but a server must not. */
  onPrimary(): Database<TenantId>;
  /** Once `signal` aborts, its statements are cancelled, and it starts no more. A COMMIT always runs to its end. */
  until(signal: AbortSignal | undefined): Database<TenantId>;
}

export type TenantDatabase = Database<string>;
export type TenantTransaction = Transaction<string>;

const PING_TIMEOUT_MS = 3000;
const LOOKUP_TIMEOUT_MS = 10_000;
// Longer than statement_timeout, so that PostgreSQL's own error comes first.
const TRANSACTION_TIMEOUT_MS = 35_000;

const askRole = sql.one('health/ping', {}, { isStandby: 'boolean' });
const endStalledWriters = sql.count('health/end-stalled-writers', {});

export function connectDatabase({
  transactionTimeoutMs = TRANSACTION_TIMEOUT_MS,
  ...options
}: PoolOptions & { transactionTimeoutMs?: number }): Database {
  return viewOf(openPool(options), createBulkLane(options.poolSize), undefined, { transactionTimeoutMs });
}

type Terms = Pick<Loan, 'owner' | 'needsPrimary' | 'signal'> & { transactionTimeoutMs: number };

function viewOf<TenantId extends string | undefined>(
  pool: Pool,
  lane: BulkLane,
  tenantId: TenantId,
  terms: Terms,
): Database<TenantId> {
  const withTerms = (changes: Partial<Terms>) => viewOf(pool, lane, tenantId, { ...terms, ...changes });
  const withConnection: Database['withConnection'] = (timeoutMs, work) => pool.lend({ ...terms, timeoutMs }, work);

  const writeOnce = <Result>(work: (connection: Connection) => Promise<Result>) =>
    pool.lend({ ...terms, timeoutMs: terms.transactionTimeoutMs, isWrite: true }, work);
  const write = <Result>(work: (connection: Connection) => Promise<Result>, onRetry?: () => void) =>
    retryConflicts(
      () =>
        writeOnce((connection) =>
          work(connection).catch(async (error: unknown) => {
            // Best effort: whatever happens here, rethrow the lock timeout.
            if (isLockTimeout(error)) await connection.run(endStalledWriters.query({})).catch(() => {});
            throw error;
          }),
        ),
      onRetry,
    );

  const alone =
    <Result>(begin: string[], query: Query<Result>) =>
    async (connection: Connection) =>
      (await runBatched(connection, begin, (tx) => tx.commit(query)))[0];
  const within =
    <Result>(begin: string[], work: Work<TenantId, Result>) =>
    ({ transaction, run }: Connection) =>
      transaction(begin, () => work({ tenantId, run, isTransaction: true }));

  return {
    tenantId,
    // A lone write gets a transaction too, so that it has time limits and its COMMIT is known for one.
    run: (query) =>
      query.isWrite
        ? write(alone(BEGIN.readCommitted, query))
        : withConnection(LOOKUP_TIMEOUT_MS, ({ run }) => run(query)),
    scans: { tenantId, run: (query) => withConnection(terms.transactionTimeoutMs, alone(BEGIN.scan, query)) },
    transaction: (work, options) => write(within(options?.usesIndexesOnly ? BEGIN.indexed : BEGIN.readCommitted, work)),
    snapshot: (work) =>
      withConnection(terms.transactionTimeoutMs, (connection) =>
        connection.transaction(BEGIN.snapshot, () =>
          sharingTrips(connection, (run) => work({ tenantId, run, isTransaction: true })),
        ),
      ),
    serializable(work, { onRetry, checks = [], usesIndexesOnly, triesOnce }) {
      const begin = triesOnce ? BEGIN.impatient : usesIndexesOnly ? BEGIN.serializableIndexed : BEGIN.serializable;
      const attempt = (connection: Connection) => runBatched(connection, [...readFirst(checks), ...begin], work);
      return triesOnce ? writeOnce(attempt) : write(attempt, onRetry);
    },
    batch: (...queries) =>
      write((connection) => runBatched(connection, BEGIN.readCommitted, (tx) => tx.commit(...queries))),
    withConnection,
    bulk: (bytes, work) => lane(tenantId, bytes, work),
    bulkWrite: (bytes, work) => lane(tenantId, bytes, work, true),
    async ping() {
      const { isStandby } = await withConnection(PING_TIMEOUT_MS, ({ run }) => run(askRole.query({})));
      if (isStandby && terms.needsPrimary) throw unavailable(ON_STANDBY);
    },
    forTenant: (id) => viewOf(pool, lane, id, { ...terms, owner: id }),
    aboutTenant: (id) => viewOf(pool, lane, id, { ...terms, owner: undefined }),
    forVisitors: () => withTerms({ owner: VISITORS }),
    onPrimary: () => withTerms({ needsPrimary: true }),
    until: (signal) => withTerms({ signal }),
    listen: pool.listen,
    watchWorkers: pool.watchWorkers,
    load: pool.load,
    close: pool.close,
  };
}
