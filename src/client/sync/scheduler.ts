import type { CarriedPage } from '../../protocol/carried-page.ts';
import type { Uploader } from '../attachments/uploader.ts';
import type { Device } from '../device.ts';
import { checkArgument, closedError, hasCode, refuseUnknown, SynclineError, withCode } from '../errors.ts';
import { callSafely } from '../listeners.ts';
import type { GroupSummary } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import type { Progress } from '../status.ts';
import { abort, abortable, Queue, throwIfAborted, withController } from '../waiting.ts';
import { saveCarried } from './carried.ts';
import { compact } from './compact.ts';
import { differenceOf, type Reach } from './exchange.ts';
import { type Outcome, synchronize } from './sync.ts';

const MOST_UNWATCHED = 1000;
const COMPACTION_PAUSE_MS = 300_000;

export interface SyncOptions {
  onProgress?: ((progress: Progress) => unknown) | undefined;
  signal?: AbortSignal | undefined;
  /** Uploads all that the device holds, though the group was deleted on the server or the account is another. */
  reupload?: boolean | undefined;
}

/** What the layer above has derived from the log, and must keep in step with it. */
export interface Dependent {
  /** It may be called several times before `afterSync` is. */
  beforeUpload(): void;
  /** After one that has succeeded, the device holds all that the server does. */
  afterSync(hasSucceeded: boolean): Promise<void>;
  wantsCompaction(signal: AbortSignal): Promise<boolean>;
  /** Its last chance to write to the store. */
  close(isWiped: boolean): Promise<void>;
}

/** Runs a replica's syncs and keyring changes one at a time, and shows in the status how each went. */
export class Scheduler {
  readonly dependents: Dependent[] = [];
  readonly #device: Device;
  readonly #uploader: Uploader;
  readonly #queue = new Queue();
  /** Attachments and compactions have queues of their own, so that they hold up no message. */
  readonly #uploads = new Queue();
  readonly #compactions = new Queue();
  #isCompacting = false;
  /** The timestamps of the last messages that were uploaded before there was a dependent. */
  #unwatched: string[] = [];
  // Each turn has its own controller, because Node warns of a leak when one signal has more than ten listeners.
  readonly #unfinished = new Map<AbortController, Promise<unknown>>();
  #isClosed = false;
  /** The signal of a live upload that waits for its turn. */
  #waitingUpload: AbortSignal | undefined;
  #compactionPausedAt = Number.NEGATIVE_INFINITY;

  constructor(device: Device, uploader: Uploader) {
    this.#device = device;
    this.#uploader = uploader;
  }

  /** Returns what was uploaded before, since an app may sync first and open its records then. */
  readonly follow = (dependent: Dependent): Set<string> => {
    this.dependents.push(dependent);
    return new Set(this.#unwatched.splice(0));
  };

  /** Syncs the messages, and then compacts and uploads attachments. A live sync waits for neither. */
  async sync(options: SyncOptions, isLive = false): Promise<void> {
    const { signal, reupload = false, onProgress, ...unknown } = options;
    refuseUnknown('sync', unknown);
    // The text "false" would otherwise bring a deleted group back.
    checkArgument(typeof reupload === 'boolean', 'reupload must be true or false.');
    const { refusal, reach } = await this.take(async (task) => {
      const outcome = await this.#synchronize(task, { onProgress, reupload });
      if (outcome.refusal) task.tracker.fail(outcome.refusal);
      else task.tracker.clearFailure();
      return outcome;
    }, signal);
    const compacting = this.#compactIfDue(reach, signal);
    if (isLive) compacting.catch(() => {});
    else await compacting;
    if (!isLive) this.#uploader.checkServerSoon();
    if (this.#uploader.mayHaveWork) {
      if (isLive) this.#uploadInBackground(signal);
      else await this.take((task) => this.#uploader.run(task), signal, this.#uploads);
    }
    if (refusal) throw refusal;
  }

  /** Saves what a watch has carried, with no request. Resolves to false if a sync is still needed to reach `summary`. */
  receive(pages: readonly CarriedPage[], summary: GroupSummary, signal: AbortSignal): Promise<boolean> {
    const receive = async (task: Task) => {
      const hasSucceeded =
        (await saveCarried(task, pages)) && task.outbox.isInStep(differenceOf(task.journal.ledger, summary));
      await this.#tellDependents(task, hasSucceeded);
      return hasSucceeded;
    };
    // A failure that lasts is the sync's to report.
    return this.take((task) => receive(task).catch(() => false), signal);
  }

  /** The sync shows that the group still exists, and that the account and the keys are the right ones. */
  afterSync<T>(work: (task: Task, reach: Reach) => Promise<T>): Promise<T> {
    return this.take(async (task) => {
      const { refusal, reach } = await this.#synchronize(task, {});
      if (refusal) task.tracker.fail(refusal);
      return work(task, reach);
    });
  }

  readonly compact = (): Promise<boolean> =>
    this.take(
      async (task) => this.#compact(task, await this.afterSync(async (_, reach) => reach), { emptiesTrash: true }),
      undefined,
      this.#compactions,
    );

  take<T>(work: (task: Task) => Promise<T>, parent?: AbortSignal, queue = this.#queue): Promise<T> {
    const turn = async (task: Task) => {
      throwIfAborted(task.signal);
      try {
        return await work(task).finally(() => task.inbox.drained());
      } catch (error) {
        if (!task.signal.aborted && error instanceof SynclineError) task.tracker.fail(error);
        throw error;
      }
    };
    return this.run((task) => queue.run(() => turn(task)), parent);
  }

  /** Starts work that needs no turn. Closing aborts it and waits for it, like a turn. */
  run<T>(work: (task: Task) => Promise<T>, parent?: AbortSignal): Promise<T> {
    return withController(parent, (controller) => {
      if (this.#isClosed) throw closedError();
      const { signal } = controller;
      const running = work({ ...this.#device, signal }).finally(() => this.#unfinished.delete(controller));
      this.#unfinished.set(controller, running);
      return abortable(running, signal);
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const controller of this.#unfinished.keys()) abort(controller, closedError());
    await Promise.allSettled(this.#unfinished.values());
  }

  #uploadInBackground(signal: AbortSignal | undefined): void {
    // One is enough, however many syncs pass while a large attachment is on its way.
    if (this.#waitingUpload === signal) return;
    this.#waitingUpload = signal;
    const upload = (task: Task) => {
      this.#waitingUpload = undefined;
      return this.#uploader.run(task);
    };
    // The status shows a failure, and the next live sync tries again.
    this.take(upload, signal, this.#uploads).catch(() => {});
  }

  /** The device then reads the new log as any other does. Returns whether that has this device's snapshot. */
  async #compact(task: Task, reach: Reach, { emptiesTrash = false } = {}): Promise<boolean> {
    const first = await compact(task, reach, emptiesTrash);
    if (first === undefined) return false;
    await this.take((turn) => this.#synchronize(turn, {}), task.signal);
    return (await task.reader.find([first])).size > 0;
  }

  /** A failure here is none of the sync's, and is only reported. */
  async #compactIfDue(reach: Reach, signal: AbortSignal | undefined): Promise<void> {
    const { settings, tracker } = this.#device;
    const isPaused = Math.abs(settings.now() - this.#compactionPausedAt) < COMPACTION_PAUSE_MS;
    if (isPaused || this.#isCompacting || this.dependents.length === 0 || tracker.current.access !== 'manage') return;
    const compactIfWanted = async (task: Task) => {
      const isWanted = async () =>
        (await Promise.all(this.dependents.map((dependent) => dependent.wantsCompaction(task.signal)))).includes(true);
      try {
        if (!(await isWanted())) return;
        await this.#compact(task, reach);
        // The edits that made the state small may be unsent, and then the next would not help either.
        if (await isWanted()) this.#compactionPausedAt = settings.now();
      } catch (error) {
        this.#compactionPausedAt = settings.now();
        throwIfAborted(task.signal);
        if (!hasCode(error, 'forbidden'))
          tracker.fail(withCode('compaction-failed', 'The log could not be compacted', error));
      }
    };
    this.#isCompacting = true;
    await this.take(compactIfWanted, signal, this.#compactions).finally(() => {
      this.#isCompacting = false;
    });
  }

  async #tellDependents({ inbox }: Task, hasSucceeded: boolean): Promise<void> {
    await inbox.drained();
    for (const dependent of this.dependents) await dependent.afterSync(hasSucceeded);
  }

  async #synchronize(task: Task, { onProgress, reupload = false }: SyncOptions): Promise<Outcome> {
    const { tracker } = task;
    const showProgress = (progress: Progress) => {
      tracker.update({ progress });
      callSafely(() => onProgress?.(progress), tracker.report);
    };
    const beforeUpload = () => {
      for (const dependent of this.dependents) dependent.beforeUpload();
      if (this.dependents.length === 0)
        this.#unwatched = [...this.#unwatched, ...task.journal.ledger.unsent.keys()].slice(-MOST_UNWATCHED);
    };
    tracker.update({ progress: { uploaded: 0, downloaded: 0, done: 0, total: task.journal.ledger.unsent.size } });
    try {
      const outcome = await synchronize({ ...task, reupload, onProgress: showProgress, beforeUpload });
      await this.#tellDependents(task, true);
      return outcome;
    } catch (error) {
      await this.#tellDependents(task, false).catch(() => {});
      throw error;
    } finally {
      tracker.update({ progress: undefined });
    }
  }
}
