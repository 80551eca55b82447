/** The content digest: a SHA-256 merkle tree over every byte of a group's messages, in timestamp order. */
import { createHash, hash } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import MerkleTools from 'merkle-tools';
import { findGroup } from '../groups/groups.ts';
import type { TenantScope } from '../groups/scope.ts';
import { ByteWriter, writtenTo } from '../protocol/bytes.ts';
import { KiB } from '../protocol/limits.ts';
import type { Page } from '../protocol/page.ts';
import { TIMESTAMP_LENGTH } from '../protocol/timestamp.ts';
import { readByTimestamp } from '../sync/read/read-by-timestamp.ts';
import { storedBytes } from '../sync/stored-page.ts';

export interface Digest {
  count: number;
  /** The root in hex, or null for no messages. */
  sha256: string | null;
}

export interface DigestBuilder {
  /** Pages come in timestamp order, one at a time. */
  add(page: Page): Promise<void>;
  finish(): Digest;
}

// A power of two, so that the roots of blocks combine to the root of all their leaves.
const BLOCK_NODES = 64;
const YIELD_EVERY_MESSAGES = 64;
const LEAF_HEAD_BYTES = 1 + TIMESTAMP_LENGTH + 1;
const SMALL_CONTENT_BYTES = 4 * KiB;

// Nodes are hex text, as merkle-tools takes them. With a Buffer for each, a digest takes half as long again.
function rootOf(nodes: readonly string[]): string | null {
  const tree = new MerkleTools({ hashType: 'sha256' });
  for (const node of nodes) tree.addLeaf(node);
  tree.makeTree();
  return tree.getMerkleRoot()?.toString('hex') ?? null;
}

/**
 * The same for a full block of leaves. Kept for memory: merkle-tools makes a Hash object for each pair, and V8 frees
 * those so late that a large digest would double the server's size.
 */
function rootOfFullBlock(nodes: string[]): string {
  for (let left = 0; left + 1 < nodes.length; left += 2)
    nodes.push(hash('sha256', Buffer.from(`${nodes[left]}${nodes[left + 1]}`, 'hex')));
  return nodes.at(-1) as string;
}

const scratch = new ByteWriter(LEAF_HEAD_BYTES + SMALL_CONTENT_BYTES);

function hashLeaf(page: Page, index: number): string {
  scratch.at = 0;
  scratch.byte(0);
  page.writeTimestamp(index, scratch);
  scratch.byte(page.isEncrypted(index) ? 1 : 0);
  if (page.contentLength(index) > SMALL_CONTENT_BYTES) {
    return createHash('sha256').update(writtenTo(scratch)).update(page.content(index)).digest('hex');
  }
  page.writeContent(index, scratch);
  return hash('sha256', writtenTo(scratch));
}

/** Holds one unfinished block for each level: leaves, then roots of blocks of leaves, and so on. */
export function startDigest(): DigestBuilder {
  const levels: string[][] = [];
  let count = 0;

  function addNode(node: string, level: number): void {
    levels[level] ??= [];
    const block = levels[level];
    if (block.push(node) < BLOCK_NODES) return;
    addNode((level === 0 ? rootOfFullBlock : rootOf)(block.splice(0)) as string, level + 1);
  }

  return {
    async add(page) {
      for (let index = 0; index < page.length; index++) {
        addNode(hashLeaf(page, index), 0);
        if (++count % YIELD_EVERY_MESSAGES === 0) await yieldToEventLoop();
      }
    },
    finish() {
      const sha256 = levels.reduce<string | null>((below, block) => rootOf(below ? [...block, below] : block), null);
      return { count, sha256 };
    },
  };
}

/** The digest of an app's group as of one commit, always from its rows. */
export async function digestGroup(scope: TenantScope, name: string): Promise<Digest> {
  const { db } = scope;
  const digest = startDigest();
  const group = await findGroup(db, name);
  if (!group) return digest.finish();

  for await (const page of readByTimestamp(db.scans, { groupId: group.id, throughArrival: group.arrival }, scope)) {
    // Hashing costs more than reading, so it takes its turn among the tenant's bulk work too.
    await db.bulk(storedBytes([page]), () => digest.add(page));
  }
  return digest.finish();
}
