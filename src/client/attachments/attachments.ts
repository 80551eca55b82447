import { BYTES_TYPE } from '../../protocol/bytes.ts';
import { type Device, requireWritable } from '../device.ts';
import { checkArgument, hasCode, refuseUnknown, SynclineError } from '../errors.ts';
import { callSafely } from '../listeners.ts';
import { retrying, type Task } from '../net/retry.ts';
import { isWithin } from '../options.ts';
import { StatusTracker } from '../status.ts';
import { storeFailed } from '../store/failures.ts';
import type { Scheduler } from '../sync/scheduler.ts';
import type { Cache } from './cache.ts';
import { type Chunk, chunkName, countChunks, DATA_BYTES, isId, newId, openChunk, sizeOf, timeOf } from './format.ts';
import { deleteOnServer, getChunk, listWhole } from './routes.ts';
import { save, sourceOf } from './save.ts';
import type { AttachmentInfo, Attachments, ByteRange } from './types.ts';
import { dropUnsent, savedIds, unsentOf } from './unsent.ts';
import type { Uploader } from './uploader.ts';

/** The uploader chose the type, and a `blob:` URL of one of these would run their scripts in the app's origin. */
const RUNS_SCRIPTS = /[/+](x?html|xml|xsl)\b|multipart/;

interface Parts {
  device: Device;
  scheduler: Scheduler;
  cache: Cache;
  uploader: Uploader;
  /** Shows in the status that a write is under way, and how it ends. */
  change<T>(saving: Promise<T>): Promise<T>;
}

export function createAttachments({ device, scheduler, cache, uploader, change }: Parts): Attachments {
  // The caller hears how these go. Their waits stay out of the status, which is about syncs.
  const aside = <T>(work: (task: Task) => Promise<T>, signal?: AbortSignal) =>
    scheduler.run((task) => work({ ...task, tracker: new StatusTracker(undefined) }), signal);

  /** `sealed` is there if the chunk came from the server. */
  async function load(task: Task, id: string, index: number): Promise<Chunk & { sealed?: Uint8Array }> {
    const stored = await task.settings.store.chunks?.get(chunkName(id, index)).catch(() => undefined);
    const own = stored && (await openChunk(task, id, index, stored));
    if (own) return own;
    const sealed = await getChunk(task, id, index);
    const chunk = await openChunk(task, id, index, sealed);
    if (!chunk) throw new SynclineError('undecryptable', `The attachment ${id} needs another key, or was altered.`);
    return { ...chunk, sealed };
  }

  async function* read(id: string, range: ByteRange = {}): AsyncGenerator<Chunk> {
    checkId(id);
    const { start = 0, end = Math.max(start, sizeOf(id)), ...unknown } = range;
    refuseUnknown('A range', unknown);
    checkArgument(isWithin(start, 0) && isWithin(end, start), 'start and end must be whole numbers, and in order.');
    const indexOf = (at: number) => Math.min(Math.floor(at / DATA_BYTES), countChunks(id) - 1);
    // Even an empty range reads a chunk, which has the type and shows that the attachment exists.
    const last = indexOf(Math.max(start, end - 1));
    const leaving = new AbortController();
    const begin = (index: number) => aside((task) => load(task, id, index), leaving.signal);
    let ahead: ReturnType<typeof begin> | undefined;
    try {
      for (let index = indexOf(start); index <= last; index++) {
        const loading = ahead ?? begin(index);
        // The server reads the next chunk while the device receives and opens this one.
        if (index < last) ahead = begin(index + 1);
        // A failure may be long past by the time that a paused reader wants the chunk, so it is then asked for again.
        ahead?.catch(() => {
          ahead = undefined;
        });
        const { type, data, sealed } = await loading;
        if (sealed) await scheduler.run(() => cache.add(id, index, sealed));
        const at = index * DATA_BYTES;
        yield { type, data: data.subarray(Math.max(0, start - at), end - at) };
      }
    } finally {
      leaving.abort();
      await scheduler.run(() => cache.trim([id])).catch(() => {});
    }
  }

  async function remove(task: Task, id: string): Promise<void> {
    checkId(id);
    await task.journal.refresh();
    const state = unsentOf(task).get(id);
    if (state === 'saved') {
      await dropUnsent(task, id);
      // Best effort: the server purges an upload that never finishes.
      await deleteOnServer(task, id).catch(() => {});
    } else {
      await retrying(task, () => deleteOnServer(task, id));
      await dropUnsent(task, id);
    }
    uploader.watchers.delete(id);
    await cache.remove(id).catch((error) => Promise.reject(storeFailed(error)));
  }

  return {
    put: (given, { onProgress, type, ...unknown } = {}) =>
      change(
        scheduler.run(async (task) => {
          const source = sourceOf(given, type);
          refuseUnknown('put', unknown);
          requireWritable(device);
          const id = newId(device, source.size);
          const total = source.size;
          const tell = (saved: number, uploaded = 0) =>
            callSafely(() => onProgress?.({ saved, uploaded, total }), device.tracker.report);
          await save(task, cache, id, source, tell);
          if (onProgress) uploader.watchers.set(id, (uploaded) => tell(total, uploaded));
          return id;
        }),
      ),
    async get(id, range) {
      const parts: Blob[] = [];
      // A browser may keep a blob on disk, so each chunk becomes one at once.
      for await (const { type, data } of read(id, range)) parts.push(new Blob([data], { type }));
      const { type } = parts[0] as Blob;
      return new Blob(parts, { type: RUNS_SCRIPTS.test(type) ? BYTES_TYPE : type });
    },
    async *stream(id, range) {
      for await (const { data } of read(id, range)) yield data;
    },
    list: () => aside(list),
    delete: (id) => aside((task) => remove(task, id)),
  };
}

async function list(task: Task): Promise<AttachmentInfo[]> {
  await task.journal.refresh();
  // These come first, so that one which is sent in between is on the server's list.
  const unsent = savedIds(task);
  const sent = await listWhole(task).catch((error) =>
    hasCode(error, 'not-found') ? new Set<string>() : Promise.reject(error),
  );
  const ids = [...new Set([...unsent, ...sent])].filter(isId).sort();
  return ids.map((id) => ({
    id,
    bytes: sizeOf(id),
    createdAt: new Date(timeOf(id)).toISOString(),
    isSent: sent.has(id),
  }));
}

function checkId(id: string): void {
  checkArgument(typeof id === 'string', 'An attachment is named by the id that put returned.');
  if (!isId(id)) throw new SynclineError('no-attachment', 'That is not the id of an attachment.');
}
