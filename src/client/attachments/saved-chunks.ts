import { discard } from '../bytes.ts';
import type { Device } from '../device.ts';
import { SynclineError } from '../errors.ts';
import { awaitedLater } from '../waiting.ts';
import { chunkName, openChunk } from './format.ts';

/** Reads unsent chunks from the store. The server takes them in order, so the next is made ready while one is on its way. */
export class SavedChunks {
  readonly #device: Device;
  #prepared: { name: string; reading: Promise<Uint8Array> } | undefined;

  constructor(device: Device) {
    this.#device = device;
  }

  prepare(id: string, index: number): void {
    this.#prepared = { name: chunkName(id, index), reading: awaitedLater(readSaved(this.#device, id, index)) };
  }

  async read(id: string, index: number): Promise<Uint8Array> {
    const prepared = this.#prepared;
    await this.finish();
    return prepared?.name === chunkName(id, index) ? prepared.reading : readSaved(this.#device, id, index);
  }

  /** Resolves once the store is no longer being read. */
  async finish(): Promise<void> {
    await this.#prepared?.reading.catch(() => {});
    this.#prepared = undefined;
  }
}

/** A chunk is opened before it is sent, because the server takes its checksum from the first bytes that it gets. */
async function readSaved(device: Device, id: string, index: number): Promise<Uint8Array> {
  const sealed = await device.settings.store.chunks?.get(chunkName(id, index));
  const chunk = sealed && (await openChunk(device, id, index, sealed));
  if (chunk) {
    discard(chunk.data);
    return sealed;
  }
  throw new SynclineError(
    sealed && index === 0 ? 'wrong-key' : 'store-damaged',
    `The unsent attachment ${id} was written under another key, or is damaged. It is held back.`,
  );
}
