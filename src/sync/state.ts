/** A group's state row: its counters and its trie. */

import { LRUCache } from 'lru-cache';
import type { Row } from '../db/statements/columns.ts';
import { mapResult, type Queries, type Query, type RowOf, sql } from '../db/statements/statements.ts';
import { MiB } from '../protocol/limits.ts';
import { countMessages } from '../protocol/page.ts';
import { Problem } from '../protocol/problem.ts';
import { hashByMinute } from '../protocol/trie.ts';
import type { Arrival } from './arrivals.ts';
import { storedBytes } from './stored-page.ts';
import { addToStoredTrie, randomMark, type StoredTrie, type TrieBase } from './trie/stored-trie.ts';

export const HEAD = { count: 'bigint', bytes: 'bigint', hash: 'integer', arrival: 'integer', mark: 'bigint' } as const;
// `trie` is the trie's base. It is null in a result if this server has it cached, and in a write if it is unchanged.
const STATE = { ...HEAD, newest: 'bytea', trieVersion: 'bigint', trieTail: 'bytea', trie: 'bytea | null' } as const;
const STATE_ROW = { ...STATE, revision: 'bigint', isDeleted: 'boolean' } as const;

const claim = sql.one('sync/claim-state', { groupId: 'integer', cachedVersion: 'bigint | null' }, STATE_ROW);
const read = sql.oneOrNone('sync/read-state', { groupId: 'integer', cachedVersion: 'bigint | null' }, STATE_ROW);
const save = sql.count('sync/advance-state', {
  groupId: 'integer',
  revision: 'bigint | null',
  formerMark: 'bigint',
  formerVersion: 'bigint',
  formerCount: 'bigint',
  formerBytes: 'bigint',
  formerHash: 'integer',
  ...STATE,
});
const countLive = sql.count('sync/is-live', { groupId: 'integer' });

/** Where a group's log ends, as of one commit. */
export type Head = Row<typeof HEAD>;

export interface GroupState extends Head {
  /** No stored timestamp is above this packed one. */
  newest: Uint8Array;
  trie: StoredTrie;
}

const NO_BYTES = new Uint8Array(0);
/** What the columns of a new state row default to. */
export const EMPTY_LOG: GroupState = {
  count: 0,
  bytes: 0,
  hash: 0,
  arrival: 0,
  mark: 0,
  newest: NO_BYTES,
  trie: { base: { version: 0, bytes: NO_BYTES }, tail: NO_BYTES },
};

/** Only an app's groups are visible through /v1. */
export type GroupKind = 'app' | 'budget';

/** `revision`, if given, is the one at which the caller resolved the group. */
export interface GroupRef {
  id: number;
  revision?: number | undefined;
}

/** The group was deleted, or its budget or keyring changed, after its name was resolved. Resolve the name again. */
export class GroupChanged extends Problem {
  constructor() {
    super('unavailable', 'The group was deleted or changed during the request. Repeat the request.');
  }
}

interface KnownState {
  state: GroupState;
  /** How many more writes must find the state as remembered before the next is guessed. */
  doubt: number;
}

const ENTRY_BYTES = 1200;
/** A wrong guess is an error in PostgreSQL's log, and behind a load balancer a server often gets a few writes in a row. */
export const DOUBTED_WRITES = 8;

/** The state in which this server last saw each log, by id. None of it is relied on until the state row confirms it. */
export class KnownStates extends LRUCache<number, KnownState> {
  constructor() {
    super({ maxSize: 32 * MiB, sizeCalculation: ({ state }) => ENTRY_BYTES + state.trie.base.bytes.length });
  }

  rememberRead(groupId: number, state: GroupState): void {
    this.set(groupId, { state, doubt: this.peek(groupId)?.doubt ?? 0 });
  }

  rememberWrite(groupId: number, before: GroupState, after: GroupState): void {
    const { state, doubt } = this.peek(groupId) ?? { state: before, doubt: 0 };
    // A read may have seen this write's commit already.
    const wasKnown = state.mark === before.mark || state.mark === after.mark;
    this.set(groupId, { state: after, doubt: wasKnown ? Math.max(0, doubt - 1) : DOUBTED_WRITES });
  }
}

export function claimState(group: GroupRef, states: KnownStates): Query<GroupState> {
  const cached = states.get(group.id)?.state.trie.base;
  return mapResult(claim.query({ groupId: group.id, cachedVersion: cached?.version }), (row) =>
    toState(row, group, cached),
  );
}

/** `cached` is the base whose version the statement was given, and which it may therefore have left out. */
function toState(row: RowOf<typeof read> | undefined, group: GroupRef, cached: TrieBase | undefined): GroupState {
  if (!row || row.isDeleted || row.revision !== (group.revision ?? row.revision)) throw new GroupChanged();
  const { count, bytes, hash, arrival, mark, trie } = row;
  // Copied, because a small Buffer keeps the whole pool that it was cut from alive.
  const [newest, tail] = [new Uint8Array(row.newest), new Uint8Array(row.trieTail)];
  const base = cached && !trie ? cached : { version: row.trieVersion, bytes: new Uint8Array(trie ?? []) };
  return { count, bytes, hash, arrival, mark, newest, trie: { base, tail } };
}

export function advance(before: GroupState, arrivals: readonly Arrival[]): GroupState {
  const last = arrivals.at(-1);
  if (!last) return before;
  const pages = arrivals.map(({ page }) => page);
  const minutes = hashByMinute(pages);
  return {
    count: before.count + countMessages(pages),
    bytes: before.bytes + storedBytes(pages),
    hash: [...minutes.values()].reduce((root, hash) => root ^ hash, before.hash),
    arrival: last.number,
    mark: randomMark(),
    newest: last.newest,
    trie: addToStoredTrie(before.trie, minutes),
  };
}

/** Aborts its transaction unless the group is still at its revision, and in the state `before`. */
export function saveState({ id, revision }: GroupRef, before: GroupState, after: GroupState): Query {
  const { count, bytes, hash, arrival, mark, newest } = after;
  const { base, tail } = after.trie;
  return save.query({
    groupId: id,
    revision,
    formerMark: before.mark,
    formerVersion: before.trie.base.version,
    formerCount: before.count,
    formerBytes: before.bytes,
    formerHash: before.hash,
    count,
    bytes,
    hash,
    arrival,
    mark,
    newest,
    trieVersion: base.version,
    trieTail: tail,
    trie: base === before.trie.base ? null : base.bytes,
  });
}

export async function readState(
  { db, states }: { db: Queries; states: KnownStates },
  group: GroupRef,
): Promise<GroupState> {
  const known = states.get(group.id);
  const cached = known?.state.trie.base;
  const state = toState(await read(db, { groupId: group.id, cachedVersion: cached?.version }), group, cached);
  // A write that has ended meanwhile may have left a later state.
  if (states.peek(group.id) === known) states.rememberRead(group.id, state);
  return state;
}

/** A read takes no lock, so the purge may remove a deleted group's messages during it. This checks afterwards. */
export async function requireLive(db: Queries, groupId: number): Promise<void> {
  if (!(await countLive(db, { groupId }))) throw new GroupChanged();
}
