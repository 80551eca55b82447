/** What the database says of a group, read past every cache and without assuming that it is sound. */
import { typed } from '../../db/statements/columns.ts';
import { type Queries, type RowOf, sql } from '../../db/statements/statements.ts';
import type { ArrivalSpan } from '../../sync/arrivals.ts';

const countLive = sql.count('verify/is-live', { groupId: 'integer' });
export const readState = sql.one(
  'verify/read-state',
  { groupId: 'integer' },
  {
    count: 'bigint',
    bytes: 'bigint',
    hash: 'integer',
    arrival: 'integer',
    newest: 'bytea',
    trie: 'bytea',
    trieTail: 'bytea',
    /** Null if the state row is missing. */
    isDeleted: 'boolean | null',
    /** The highest number in `arrivals`. */
    lastArrival: 'integer',
    endsAtLastArrival: 'boolean | null',
  },
);
export type StoredState = RowOf<typeof readState>;

/** Finds nothing once the group is deleted. */
export async function readStoredState(db: Queries, group: { groupId: number }): Promise<StoredState | undefined> {
  return (await countLive(db, group)) ? readState(db, group) : undefined;
}

// `count` is how many rows a cursor finds, and `miscounted` has the true counters of each arrival whose own are wrong.
const followStep = sql.one(
  'verify/follow-arrivals',
  { groupId: 'integer', after: 'integer', through: 'integer', limit: 'bigint', withTimestamps: 'boolean' },
  {
    through: 'integer | null',
    count: 'bigint',
    miscounted: typed<object[]>('json'),
    timestamps: 'text | null',
    sizes: 'text | null',
  },
);

const STEP_MESSAGES = 40_000;

/** Walks arrivals in steps, as a device's cursor would, but leaves the contents in the database. */
export async function* followArrivals(
  db: Queries,
  groupId: number,
  span: ArrivalSpan,
  { withTimestamps = false } = {},
) {
  for (let { after, through } = span; after < through; ) {
    const step = await followStep(db, { groupId, after, through, limit: STEP_MESSAGES, withTimestamps });
    after = step.through ?? through;
    yield step;
  }
}
