/**
 * A trie is stored as a base and a short tail of minutes that are not yet folded into it, so that a
 * small write appends eight bytes where it would otherwise rewrite tens of kilobytes.
 *
 *   base: nodes in pre-order, each a byte of child bits and a 32-bit hash; no bytes when empty
 *   tail: pairs of a 32-bit minute and a 32-bit hash
 */
import { ByteWriter, viewOf, writeCopy } from './bytes.ts';
import { addMinuteHash, EMPTY_TRIE, isEmptyTrie, type MinuteHashes, type Trie } from './trie.ts';

export const NODE_BYTES = 5;
const MINUTE_BYTES = 8;

/** A node of a base. It reads its children only when asked, so a fold unpacks only the paths that it changes. */
class PackedNode implements Trie {
  readonly hash: number;
  readonly base: DataView;
  /** Where in the base the node's subtree lies. */
  readonly start: number;
  readonly end: number;
  #children: Trie['children'] | undefined;

  constructor(base: DataView, start: number, end = endOfSubtree(base, start)) {
    this.hash = base.getInt32(start + 1);
    this.base = base;
    this.start = start;
    this.end = end;
  }

  get children(): Trie['children'] {
    this.#children ??= this.#readChildren();
    return this.#children;
  }

  #readChildren(): Trie['children'] {
    const bits = this.base.getUint8(this.start);
    let at = this.start + NODE_BYTES;
    const read = (bit: number) => {
      if (!(bits & bit)) return undefined;
      const isLast = bits < bit * 2;
      const child = new PackedNode(this.base, at, isLast ? this.end : undefined);
      at = child.end;
      return child;
    };
    return [read(1), read(2), read(4)];
  }
}

/** Throws a RangeError if the bytes end first. */
function endOfSubtree(base: DataView, start: number): number {
  let at = start;
  for (let unread = 1; unread > 0; at += NODE_BYTES) {
    const bits = base.getUint8(at);
    unread += (bits & 1) + ((bits >> 1) & 1) + ((bits >> 2) & 1) - 1;
  }
  if (at > base.byteLength) throw new RangeError('The packed trie ends inside a node.');
  return at;
}

function packedSize(node: Trie | undefined): number {
  if (node instanceof PackedNode) return node.end - node.start;
  return node
    ? NODE_BYTES + packedSize(node.children[0]) + packedSize(node.children[1]) + packedSize(node.children[2])
    : 0;
}

export function packTrie(trie: Trie): Uint8Array {
  if (isEmptyTrie(trie)) return new Uint8Array(0);
  const out = new ByteWriter(packedSize(trie));
  const write = (node: Trie) => {
    if (node instanceof PackedNode) return writeCopy(out, node.base, node.start, node.end - node.start);
    const { hash, children } = node;
    out.byte((children[0] ? 1 : 0) | (children[1] ? 2 : 0) | (children[2] ? 4 : 0));
    out.int32(hash);
    for (const child of children) if (child) write(child);
  };
  write(trie);
  return out.bytes;
}

export function unpackTrie(bytes: Uint8Array): Trie {
  return bytes.length === 0 ? EMPTY_TRIE : new PackedNode(viewOf(bytes), 0);
}

export function packTail(minutes: MinuteHashes): Uint8Array {
  const out = new ByteWriter(minutes.size * MINUTE_BYTES);
  for (const [minute, hash] of minutes) {
    out.int32(minute);
    out.int32(hash);
  }
  return out.bytes;
}

export function unpackTail(bytes: Uint8Array): MinuteHashes {
  const view = viewOf(bytes);
  const minutes: MinuteHashes = new Map();
  for (let at = 0; at < bytes.length; at += MINUTE_BYTES)
    addMinuteHash(minutes, view.getUint32(at), view.getInt32(at + 4));
  return minutes;
}
