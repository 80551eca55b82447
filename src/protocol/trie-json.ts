import { Problem } from './problem.ts';
import { isEmptyTrie, type Trie } from './trie.ts';

/** Serializes a trie to the same JSON as Actual does, byte for byte. */
export function trieToJson(trie: Trie): string {
  const plain = ({ children, hash }: Trie): object => ({ ...children.map((child) => child && plain(child)), hash });
  // Actual's client needs an empty group's trie to be exactly `{}`, with no hash.
  return isEmptyTrie(trie) ? '{}' : JSON.stringify(plain(trie));
}

/** A minute in the year 9999 has 21 digits in base 3, so no valid trie is deeper. */
const MAX_DEPTH = 21;

/** Reads a trie from parsed JSON. */
export function trieFromJson(value: unknown, depth = 0): Trie {
  const node = (typeof value === 'object' ? value : null) as Record<string, unknown> | null;
  const hash = node?.hash ?? 0;
  if (node === null || typeof hash !== 'number' || depth > MAX_DEPTH) {
    throw new Problem('invalid-request', 'The trie is malformed.');
  }
  const child = (digit: number) => (node[digit] === undefined ? undefined : trieFromJson(node[digit], depth + 1));
  return { hash: hash | 0, children: [child(0), child(1), child(2)] };
}
