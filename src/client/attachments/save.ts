import { describeBytes, MAX_ATTACHMENT_BYTES } from '../../protocol/limits.ts';
import { discard, isBytes, utf8 } from '../bytes.ts';
import { checkArgument, SynclineError, withCode } from '../errors.ts';
import type { Task } from '../net/retry.ts';
import { storeFailed } from '../store/failures.ts';
import { awaitedLater, throwIfAborted } from '../waiting.ts';
import type { Cache } from './cache.ts';
import { chunkName, countChunks, DATA_BYTES, dataBytesOf, MAX_TYPE_BYTES, sealChunk } from './format.ts';
import { dropUnsent, editUnsent } from './unsent.ts';

/** What is to be saved. */
interface Source {
  type: string;
  size: number;
  /** Returns a copy. */
  read(start: number, end: number): Promise<Uint8Array<ArrayBuffer>>;
}

export function sourceOf(given: Blob | Uint8Array, givenType: string | undefined): Source {
  checkArgument(
    isBytes(given) || (typeof given?.slice === 'function' && Number.isInteger(given.size)),
    'put takes a Blob, a File or a Uint8Array.',
  );
  const [size, ownType] = isBytes(given) ? [given.length, ''] : [given.size, given.type];
  const type = givenType ?? ownType;
  checkArgument(
    typeof type === 'string' && utf8(type).length <= MAX_TYPE_BYTES,
    `type has at most ${MAX_TYPE_BYTES} characters.`,
  );
  if (size > MAX_ATTACHMENT_BYTES)
    throw new SynclineError('attachment-too-large', `An attachment may have ${describeBytes(MAX_ATTACHMENT_BYTES)}.`);
  if (!isBytes(given))
    return { type, size, read: async (start, end) => new Uint8Array(await bufferOf(given.slice(start, end))) };
  // The caller may reuse its buffer at once.
  const copy = new Uint8Array(given);
  return { type, size, read: async (start, end) => copy.slice(start, end) };
}

/** React Native's `Blob` has no `arrayBuffer`. */
function bufferOf(blob: Blob): Promise<ArrayBuffer> {
  if (blob.arrayBuffer) return blob.arrayBuffer();
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as ArrayBuffer);
    reader.onerror = () => reject(reader.error);
    reader.readAsArrayBuffer(blob);
  });
}

/** Seals an attachment into the store, chunk by chunk. It counts as unsent only once all of it is durable. */
export async function save(task: Task, cache: Cache, id: string, source: Source, onSaved: (bytes: number) => void) {
  const { chunks } = task.settings.store;
  checkArgument(chunks !== undefined, 'This store cannot hold attachments, since it has no chunks.');
  let storing: Promise<void> | undefined;
  // The journal names the attachment first, so that no tab evicts its chunks.
  await editUnsent(task, () => [[id, 'saving']]);
  try {
    for (let index = 0; index < countChunks(id); index++) {
      const start = index * DATA_BYTES;
      const end = start + dataBytesOf(id, index);
      const data = await read(source, start, end);
      const sealed = await sealChunk(task, id, index, { type: source.type, data });
      discard(data);
      // The chunk before has gone to the disk meanwhile.
      await storing;
      throwIfAborted(task.signal);
      storing = awaitedLater(chunks.put(chunkName(id, index), sealed).then(() => onSaved(end)));
    }
    await storing;
    throwIfAborted(task.signal);
    await editUnsent(task, (unsent) => {
      if (!unsent.has(id)) throw new Error('the attachment took over a day to save, and was dropped.');
      return [[id, 'saved']];
    });
  } catch (error) {
    await storing?.catch(() => {});
    // The chunks go first, since a full store may have no room for the journal's entry until then.
    await cache.remove(id).catch(() => {});
    await dropUnsent(task, id).catch(() => {});
    throw storeFailed(error);
  }
}

async function read(source: Source, start: number, end: number): Promise<Uint8Array<ArrayBuffer>> {
  try {
    const data = await source.read(start, end);
    if (data.length === end - start) return data;
    throw new Error('its size has changed.');
  } catch (error) {
    throw withCode('invalid-argument', 'The blob could not be read', error);
  }
}
