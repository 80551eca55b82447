import type { Database } from '../../db/database.ts';
import type { Queries } from '../../db/statements/statements.ts';
import { sameTrie, type Trie } from '../../protocol/trie.ts';
import { readByTimestamp } from '../../sync/read/read-by-timestamp.ts';
import { openTrie } from '../../sync/trie/stored-trie.ts';
import { followArrivals, readStoredState, type StoredState } from './stored.ts';
import { type Tally, tallyPages } from './tally.ts';

export interface Difference {
  what:
    | 'state'
    | 'count'
    | 'bytes'
    | 'hash'
    | 'newest'
    | 'trie'
    | 'arrivals'
    | 'unreachable'
    | 'attachment'
    | 'file'
    | 'keyring'
    | 'members'
    | 'account'
    | 'keys';
  detail: string;
  /** The id of the attachment, or of the budget, that has a damaged chunk, and that chunk's number. */
  attachment?: string;
  budget?: string;
  chunk?: number;
}

/**
 * Compares a group's state and arrivals with its rows. All is read in one snapshot, so writes that land
 * meanwhile are neither seen nor held up. Undefined if the group was deleted.
 */
export function checkGroup(db: Database, groupId: number) {
  return db.snapshot(async (snapshot) => {
    const state = await readStoredState(snapshot, { groupId });
    return state && compareWithRows(snapshot, groupId, state);
  });
}

export async function compareWithRows(
  snapshot: Queries,
  groupId: number,
  state: StoredState,
  onMessages?: (count: number) => void,
) {
  const rows = await tallyPages(readByTimestamp(snapshot, { groupId }), onMessages);
  const differences = [...compareState(state, rows), ...(await compareArrivals(snapshot, groupId, state, rows))];
  return { count: rows.count, differences };
}

function* compareState(state: StoredState, rows: Tally): Generator<Difference> {
  if (state.isDeleted === null) return yield { what: 'state', detail: 'the state row is missing' };
  if (state.isDeleted) yield { what: 'state', detail: 'the state row calls this live group deleted' };
  else if (!state.endsAtLastArrival) yield { what: 'state', detail: 'the state row does not name the last arrival' };

  const actual = { count: rows.count, bytes: rows.bytes, hash: rows.trie.hash };
  for (const what of ['count', 'bytes', 'hash'] as const) {
    if (state[what] === actual[what]) continue;
    yield { what, detail: `${what} is ${state[what]}, and the rows give ${actual[what]}` };
  }
  if (Buffer.compare(state.newest, rows.newest) !== 0) {
    yield { what: 'newest', detail: 'the newest timestamp is not that of the last row' };
  }

  const trie = readTrie(state);
  if (!trie) yield { what: 'trie', detail: 'the trie cannot be read' };
  else if (!sameTrie(trie, rows.trie)) yield { what: 'trie', detail: 'the trie is not that of the rows' };
}

function readTrie({ trie, trieTail }: StoredState): Trie | undefined {
  try {
    return openTrie({ base: { version: 0, bytes: trie }, tail: trieTail });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** A row belongs to one arrival, so if cursors find as many rows as there are, they find every one. */
async function compareArrivals(db: Queries, groupId: number, state: StoredState, rows: Tally): Promise<Difference[]> {
  let [unreachable, miscounted] = [rows.count, 0];
  for await (const step of followArrivals(db, groupId, { after: 0, through: state.arrival })) {
    unreachable -= step.count;
    miscounted += step.miscounted.length;
  }
  const differences: Difference[] = [];
  if (miscounted > 0)
    differences.push({ what: 'arrivals', detail: `arrivals that miscount their rows: ${miscounted}` });
  if (unreachable > 0) differences.push({ what: 'unreachable', detail: `rows that no cursor reaches: ${unreachable}` });
  return differences;
}
