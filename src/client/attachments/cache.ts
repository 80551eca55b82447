import { discard, fromUtf8, utf8 } from '../bytes.ts';
import type { Device } from '../device.ts';
import { Queue } from '../waiting.ts';
import { chunkName, countChunks, dataBytesOf, isId, sizeOf, timeOf } from './format.ts';
import { editUnsent, unsentOf } from './unsent.ts';

/** The chunk of this name lists the cached ids, the most recently used first. */
const RECENT = 'recent';
const ABANDONED_AFTER_MS = 24 * 3_600_000;

/** Keeps the chunks of attachments that the server has too, within a bound. */
export class Cache {
  readonly #device: Device;
  readonly #queue = new Queue();
  /** A chunk of one of these may still be on its way. */
  readonly #removed = new Set<string>();
  /** The ids that were used since the last trim, the most recent first. */
  #used: string[] = [];
  #nextTrim: Promise<void> | undefined;

  constructor(device: Device) {
    this.#device = device;
  }

  /** Takes `sealed` over. Best effort: a download is of use even where storage is full. */
  async add(id: string, index: number, sealed: Uint8Array): Promise<void> {
    if (sizeOf(id) > this.#device.settings.attachmentCacheBytes) return discard(sealed);
    await this.#put(chunkName(id, index), sealed);
    if (this.#removed.has(id)) await this.remove(id).catch(() => {});
  }

  async remove(id: string): Promise<void> {
    this.#removed.add(id);
    await this.#delete((await this.#list()).get(id));
  }

  /** Returns the ids of which the store has every chunk. */
  async wholeIds(): Promise<string[]> {
    return [...(await this.#list())].flatMap(([id, names]) => (names.length < countChunks(id) ? [] : id));
  }

  /** Notes that `ids` were used, and evicts what no longer fits. Calls that wait together share one trim. */
  trim(ids: string[] = []): Promise<void> {
    this.#used = ids.concat(this.#used);
    // Best effort: the next trim makes up for one that fails.
    this.#nextTrim ??= this.#queue.run(() => this.#trim().catch(() => {}));
    return this.#nextTrim;
  }

  async #trim(): Promise<void> {
    const device = this.#device;
    const used = this.#used;
    const { store, now, attachmentCacheBytes } = device.settings;
    [this.#used, this.#nextTrim] = [[], undefined];
    // A put names its attachment in the journal before it writes a chunk. So the chunks are listed first, or those of a
    // put that began in between would look like cached ones.
    const held = await this.#list();
    const isAbandoned = (id: string) =>
      unsentOf(device).get(id) === 'saving' && now() - timeOf(id) > ABANDONED_AFTER_MS;
    await editUnsent(device, (unsent) => [...unsent.keys()].filter(isAbandoned).map((id) => [id, null]));
    const unsent = unsentOf(device);
    const recent = fromUtf8(await store.chunks?.get(RECENT));
    const kept: string[] = [];
    let room = attachmentCacheBytes;
    for (const id of new Set([...used, ...recent.split(','), ...held.keys()])) {
      const names = held.get(id);
      if (!names || unsent.has(id)) continue;
      const bytes = names.reduce((sum, name) => sum + dataBytesOf(id, parseInt(name.slice(id.length + 1), 10)), 0);
      if (bytes <= room) kept.push(id);
      else await this.#delete(names);
      // One that could never fit must not push out all the others.
      if (bytes <= attachmentCacheBytes) room -= bytes;
    }
    if (kept.join() !== recent) await this.#put(RECENT, utf8(kept.join()));
  }

  /** Returns the names of each attachment's chunks. */
  async #list(): Promise<Map<string, string[]>> {
    const held = new Map<string, string[]>();
    for (const name of (await this.#device.settings.store.chunks?.list()) ?? []) {
      const [id = ''] = name.split('.');
      if (isId(id)) (held.get(id) ?? held.set(id, []).get(id))?.push(name);
    }
    return held;
  }

  async #put(name: string, bytes: Uint8Array): Promise<void> {
    const { settings, journal } = this.#device;
    try {
      await settings.store.chunks?.put(name, bytes);
      // This rejects if another tab has wiped the store, which must then stay empty.
      await journal.refresh();
    } catch {
      await this.#delete([name]).catch(() => {});
    }
  }

  async #delete(names: string[] = []): Promise<void> {
    for (const name of names) await this.#device.settings.store.chunks?.delete(name);
  }
}
