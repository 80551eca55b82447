/**
 * Most groups are small, and a round trip for each statement would cost more than their rows. So an export and a verify
 * read several groups at once, in a snapshot, whose statements share round trips.
 */
import { type Queries, sql } from '../db/statements/statements.ts';
import { MiB } from '../protocol/limits.ts';

const measureGroups = sql.many(
  'archives/measure-groups',
  { groupIds: 'integer[]' },
  { id: 'integer', logBytes: 'bigint | null', keyringBytes: 'bigint' },
);

export const MAX_BATCH_GROUPS = 64;
const MAX_BATCH_BYTES = 2 * MiB;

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
