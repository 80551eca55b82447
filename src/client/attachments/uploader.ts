import type { Message } from '../../protocol/page.ts';
import type { Device } from '../device.ts';
import { type ErrorCode, hasCode, isTransient, type SynclineError } from '../errors.ts';
import { isUnsettled, reconcileKeyring } from '../keys/reconcile.ts';
import type { Task } from '../net/retry.ts';
import { storeFailed } from '../store/failures.ts';
import { SetAside } from '../sync/set-aside.ts';
import { throwIfAborted } from '../waiting.ts';
import type { Cache } from './cache.ts';
import { chunkName, countChunks, DATA_BYTES, dataBytesOf, labelOf, sizeOf } from './format.ts';
import { repairDamaged } from './repair.ts';
import { declare, listWhole, putChunk } from './routes.ts';
import { SavedChunks } from './saved-chunks.ts';
import { dropUnsent, editUnsent, savedIds, unsentOf } from './unsent.ts';

/** A restore from backup may go unnoticed, so a live replica looks this often whether the server has what it has cached. */
const CHECK_SERVER_MS = 600_000;
/** These say that the group or the credential has changed since the messages were synced. */
const NEED_ANOTHER_SYNC: ErrorCode[] = [
  'unauthorized',
  'wrong-account',
  'group-deleted',
  'no-attachment',
  'keyring-changed',
  'locked-out',
  'keyring-conflict',
];
/** An upload follows this many changes of the keyring, and then leaves the rest to the next sync. */
const MAX_ROTATIONS = 10;

/** Uploads the unsent attachments a chunk at a time, and sets aside those that are refused. */
export class Uploader {
  /** Who wants to know how many bytes of an attachment the server has. */
  readonly watchers = new Map<string, (uploaded: number) => void>();
  readonly #device: Device;
  readonly #cache: Cache;
  readonly #refused: SetAside;
  /** The cached ones that the server has turned down. */
  readonly #unwanted = new Set<string>();
  #checkedServerAt = Number.NEGATIVE_INFINITY;
  /** The one that last failed to get through. It goes last, in case the failure was for its own sake. */
  #suspect: string | undefined;
  /** The server's damage that this device has done what it can about. */
  #handledDamage: string | undefined;

  constructor(device: Device, cache: Cache) {
    this.#device = device;
    this.#cache = cache;
    this.#refused = new SetAside(device.settings.now);
  }

  checkServerSoon(): void {
    this.#checkedServerAt = Number.NEGATIVE_INFINITY;
  }

  get mayHaveWork(): boolean {
    return this.#mayOffer || this.#mayRepair || unsentOf(this.#device).size > 0;
  }

  get #mayOffer(): boolean {
    const { http, tracker, settings } = this.#device;
    const isDue = http.mayBeRestored || Math.abs(settings.now() - this.#checkedServerAt) > CHECK_SERVER_MS;
    return isDue && tracker.current.access !== 'read';
  }

  get #mayRepair(): boolean {
    const { http, tracker } = this.#device;
    return http.damage !== this.#handledDamage && tracker.current.access !== 'read';
  }

  /** Brings the status up to date. */
  show(): void {
    const { tracker, outbox } = this.#device;
    const unsent = unsentOf(this.#device);
    this.#refused.keep((id) => unsent.has(id));
    const refusedAttachments = this.#refused.listIfChanged()?.map(([id, code]) => ({ id, code }));
    if (refusedAttachments) tracker.update({ refusedAttachments });
    tracker.unsentAttachments = 0;
    for (const state of unsent.values()) if (state !== 'saving') tracker.unsentAttachments++;
    outbox.show();
  }

  /** Follows a sync of the messages, which has shown that the group exists and is this account's. */
  async run(task: Task): Promise<void> {
    if (this.#mayOffer) await this.#offerCached(task);
    const saved = new SavedChunks(task);
    const sent: string[] = [];
    try {
      await this.#sendAll(task, saved, sent);
    } finally {
      await saved.finish();
      // This also removes a put that a crash cut off.
      if (sent.length > 0 || [...unsentOf(task).values()].includes('saving')) await this.#cache.trim(sent.reverse());
    }
  }

  async #sendAll(task: Task, saved: SavedChunks, sent: string[]): Promise<void> {
    const received = new Map<string, number>();
    const tried = new Set<string>();
    let refusal: SynclineError | undefined;
    let rotations = 0;
    for (let id = this.#next(received, tried); id; id = this.#next(received, tried)) {
      if (await isUnsettled(task)) await reconcileKeyring(task);
      const keyMismatch = await task.keychain.keyMismatch();
      if (keyMismatch) throw keyMismatch;
      try {
        if (await this.#step(task, id, received, saved)) sent.push(id);
      } catch (error) {
        throwIfAborted(task.signal);
        if (hasCode(error, 'keyring-changed') && rotations++ < MAX_ROTATIONS) {
          await reconcileKeyring(task);
          received.delete(id);
          continue;
        }
        tried.add(id);
        refusal = (await this.#recover(task, id, storeFailed(error))) ?? refusal;
      }
    }
    const { damage } = task.http;
    if (this.#mayRepair && (await repairDamaged(task))) this.#handledDamage = damage;
    if (refusal) throw refusal;
  }

  /** The server may have lost attachments, with or without messages. The app has not asked, so it hears of no failure. */
  async #offerCached(task: Task): Promise<void> {
    const all = await this.#cache.wholeIds().catch(() => []);
    const cached = all.filter((id) => !unsentOf(task).has(id) && !this.#unwanted.has(id));
    const onServer = cached.length > 0 ? await listWhole(task).catch(() => undefined) : new Set();
    if (!onServer) return;
    const missing = cached.filter((id) => !onServer.has(id));
    if (missing.length > 0) await editUnsent(task, (unsent) => missing.map((id) => [id, unsent.get(id) ?? 'offered']));
    [task.http.mayBeRestored, this.#checkedServerAt] = [false, task.settings.now()];
  }

  /** The one with the least left goes first, so that a large attachment holds up no small one. */
  #next(received: Map<string, number>, tried: Set<string>): string | undefined {
    const isDue = (id: string) => !tried.has(id) && !this.#refused.isResting(id);
    const left = (id: string) => (id === this.#suspect ? Infinity : sizeOf(id) - (received.get(id) ?? 0) * DATA_BYTES);
    const due = savedIds(this.#device).filter(isDue);
    return due.reduce((best, id) => (left(id) < left(best) ? id : best), due[0] as string);
  }

  /** Makes one request: it declares the attachment, or sends the first chunk that the server lacks. Returns whether that was the last. */
  async #step(task: Task, id: string, received: Map<string, number>, saved: SavedChunks): Promise<boolean> {
    const count = countChunks(id);
    const index = received.get(id);
    const sealed = await saved.read(id, index ?? 0);
    if (index !== undefined && index + 1 < count) saved.prepare(id, index + 1);
    const overhead = sealed.length - dataBytesOf(id, 0);
    const arrived = await (index === undefined
      ? declare(task, id, sizeOf(id) + count * overhead, sealed.length)
      : sendChunk(task, id, index, sealed));
    received.set(id, arrived);
    this.#refused.keep((other) => other !== id);
    this.show();
    this.watchers.get(id)?.(Math.min(sizeOf(id), arrived * DATA_BYTES));
    if (arrived < count) return false;
    this.watchers.delete(id);
    await dropUnsent(task, id);
    return true;
  }

  /** Throws a failure that the other attachments would meet too. Returns a refusal that the app should hear of. */
  async #recover(task: Task, id: string, error: SynclineError): Promise<SynclineError | undefined> {
    await task.journal.refresh();
    const state = unsentOf(task).get(id);
    // Another tab has sent it, or it was deleted meanwhile.
    if (!state) return undefined;
    const { code } = error;
    if (NEED_ANOTHER_SYNC.includes(code) || isTransient(error)) {
      this.#suspect = id;
      throw error;
    }
    // An attachment that was only offered is not this device's to insist on, unless room is all that it lacks.
    if (code === 'attachment-deleted' || (state === 'offered' && code !== 'quota-exceeded')) {
      this.#unwanted.add(id);
      await dropUnsent(task, id);
      return undefined;
    }
    this.#refused.add(id, code);
    this.show();
    return error;
  }
}

/** Seals the chunk again if the key has rotated. The store gets those bytes too, so that it can later repair the server's. */
async function sendChunk(task: Task, id: string, index: number, saved: Uint8Array): Promise<number> {
  const { messages, headers } = await task.keychain.forUpload([
    { timestamp: labelOf(id, index), isEncrypted: true, content: saved },
  ]);
  const { content } = messages[0] as Message;
  if (content !== saved) await task.settings.store.chunks?.put(chunkName(id, index), content);
  return putChunk(task, id, index, content, headers);
}
