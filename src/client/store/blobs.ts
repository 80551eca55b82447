/** Values of any size that never change, kept in a store's chunks. A blob's name holds its age, size and checksum. */
import { joinBytes, viewOf } from '../../protocol/bytes.ts';
import { MiB } from '../../protocol/limits.ts';
import { randomId } from '../bytes.ts';
import type { ChunkStore } from './store.ts';

const PREFIX = 'blob-';
/** A blob is written before the entry that names it, so a young one may be another tab's work in progress. */
const ABANDONED_AFTER_MS = 3_600_000;

/** FNV-1a over 32-bit words, and then over the remaining bytes. */
function checksumOf(bytes: Uint8Array): number {
  const view = viewOf(bytes);
  const { length } = bytes;
  // As a signed number it stays an integer, which is several times as fast.
  let sum = 0x811c9dc5 | 0;
  let at = 0;
  for (; at + 4 <= length; at += 4) sum = Math.imul(sum ^ view.getInt32(at), 0x01000193);
  for (; at < length; at++) sum = Math.imul(sum ^ view.getUint8(at), 0x01000193);
  return sum >>> 0;
}

function describe(blob: string) {
  const [madeAt = 0, size = 0, checksum] = blob
    .split('-')
    .slice(1)
    .map((digits) => parseInt(digits, 36));
  const chunks = Array.from({ length: Math.ceil(size / MiB) }, (_, index) => `${blob}.${index}`);
  return { madeAt, size, checksum, chunks };
}

export class Blobs {
  readonly #chunks: ChunkStore;

  constructor(chunks: ChunkStore) {
    this.#chunks = chunks;
  }

  async put(bytes: Uint8Array): Promise<string> {
    const blob = `${PREFIX}${[Date.now(), bytes.length, checksumOf(bytes)].map((n) => n.toString(36)).join('-')}-${randomId()}`;
    try {
      // Each is a copy, since IndexedDB would store the whole buffer behind a view.
      for (const [index, name] of describe(blob).chunks.entries())
        await this.#chunks.put(name, new Uint8Array(bytes.subarray(index * MiB, (index + 1) * MiB)));
    } catch (error) {
      await this.delete([blob]);
      throw error;
    }
    return blob;
  }

  /** Resolves to undefined if it is missing or damaged. */
  async get(blob: string): Promise<Uint8Array | undefined> {
    const { size, checksum, chunks } = describe(blob);
    const parts = (await Promise.all(chunks.map((name) => this.#chunks.get(name)))).filter(
      (part) => part !== undefined,
    );
    const bytes = parts.length === 1 ? (parts[0] as Uint8Array) : joinBytes(parts);
    return bytes.length === size && checksumOf(bytes) === checksum ? bytes : undefined;
  }

  /** It never fails, since `deleteAbandoned` takes what it misses. */
  async delete(blobs: Iterable<string>): Promise<void> {
    for (const blob of blobs) for (const name of describe(blob).chunks) await this.#chunks.delete(name).catch(() => {});
  }

  /** Deletes what a crash has left. */
  async deleteAbandoned(named: ReadonlySet<string>): Promise<void> {
    for (const name of await this.#chunks.list()) {
      const [blob = ''] = name.split('.');
      if (!blob.startsWith(PREFIX) || named.has(blob)) continue;
      if (Math.abs(Date.now() - describe(blob).madeAt) > ABANDONED_AFTER_MS) await this.#chunks.delete(name);
    }
  }
}
