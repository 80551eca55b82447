/**
 * The merkle trie over a group's timestamps, equal to Actual's. A timestamp's path is its minute
 * in base 3, and a node's hash is the XOR of every timestamp below it. Nodes never change: an
 * update copies the paths that changed and shares the rest.
 */
import type { Page } from './page.ts';

export interface Trie {
  readonly hash: number;
  readonly children: readonly [Trie | undefined, Trie | undefined, Trie | undefined];
}

/** Maps a minute since 1970 to the XOR of the hashes of its timestamps. */
export type MinuteHashes = Map<number, number>;

const NO_CHILDREN: Trie['children'] = [undefined, undefined, undefined];
export const EMPTY_TRIE: Trie = { hash: 0, children: NO_CHILDREN };

export function addMinuteHash(minutes: MinuteHashes, minute: number, hash: number): void {
  minutes.set(minute, (minutes.get(minute) ?? 0) ^ hash);
}

export function hashByMinute(pages: readonly Page[], minutes: MinuteHashes = new Map()): MinuteHashes {
  for (const page of pages) {
    for (let index = 0; index < page.length; ) {
      const minute = Math.floor(page.millis(index) / 60_000);
      let hash = 0;
      do hash ^= page.hash(index++);
      while (index < page.length && Math.floor(page.millis(index) / 60_000) === minute);
      addMinuteHash(minutes, minute, hash);
    }
  }
  return minutes;
}

/** Adds the minutes and prunes, as Actual's `insert` for each timestamp and then one `prune` would. */
export function foldIntoTrie(trie: Trie, minutes: MinuteHashes): Trie {
  if (minutes.size === 0) return trie;
  const changes = Array.from(minutes, ([minute, hash]) => ({ path: minute.toString(3), hash }));
  // In this order, the changes below any node lie side by side.
  changes.sort((a, b) => (a.path < b.path ? -1 : 1));

  /** Applies the changes from `start` up to `end`, whose paths all lead through `node`. */
  function fold(node: Trie, start: number, end: number, depth: number, parentPrunes: boolean): Trie {
    let hash = node.hash;
    for (let at = start; at < end; at++) hash ^= changes[at]?.hash ?? 0;
    // Match Actual, which does not prune below a node whose hash is 0, and prunes there once that hash changes.
    const prunes = parentPrunes && hash !== 0;

    const children: [Trie | undefined, Trie | undefined, Trie | undefined] = [undefined, undefined, undefined];
    for (let digit = 2, to = end; digit >= 0 && !(prunes && children[1] && children[2]); digit--) {
      let from = to;
      while (from > start && changes[from - 1]?.path[depth] === '012'[digit]) from--;
      const old = node.children[digit];
      const next = from < to ? fold(old ?? EMPTY_TRIE, from, to, depth + 1, prunes) : old;
      children[digit] = next && prunes && node.hash === 0 && old ? prune(next, (hash) => hash !== 0) : next;
      to = from;
    }
    return { hash, children };
  }
  return fold(trie, 0, changes.length, 0, true);
}

/** Keeps only the two highest children of each node, and stops descending where `applies` is false. */
function prune(node: Trie, applies: (hash: number) => boolean): Trie {
  if (!applies(node.hash)) return node;
  const [lowest, middle, highest] = node.children.map((child) => child && prune(child, applies));
  return { hash: node.hash, children: [middle && highest ? undefined : lowest, middle, highest] };
}

/** Compares two tries after fully pruning both, since the nodes left below a hash of 0 depend on arrival order. */
export function sameTrie(a: Trie, b: Trie): boolean {
  const same = (x: Trie | undefined, y: Trie | undefined): boolean =>
    x && y ? x.hash === y.hash && x.children.every((child, digit) => same(child, y.children[digit])) : x === y;
  const everywhere = () => true;
  return same(prune(a, everywhere), prune(b, everywhere));
}

export function isEmptyTrie(trie: Trie): boolean {
  return trie.children.every((child) => child === undefined);
}
