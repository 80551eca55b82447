import { createAttachments } from './attachments/attachments.ts';
import { Cache } from './attachments/cache.ts';
import type { Attachments } from './attachments/types.ts';
import { Uploader } from './attachments/uploader.ts';
import { openDefaultStore } from './default-store.ts';
import { createDevice, type Device, requireWritable } from './device.ts';
import { closedError, hasCode, SynclineError } from './errors.ts';
import { internalsOf, OF_REPLICA } from './internals.ts';
import type { PlainMessage } from './keys/cipher.ts';
import { type KeyControls, keyControls } from './keys/controls.ts';
import { lostSlot } from './keys/keychain.ts';
import { readSecret } from './keys/secrets.ts';
import { unlock } from './keys/unlock.ts';
import { LiveRuns } from './live/runs.ts';
import { Appender, type Join } from './log/append.ts';
import { requireSameOwner } from './log/journal.ts';
import type { Effect } from './log/ledger.ts';
import { wipeStore } from './log/wipe.ts';
import type { Task } from './net/retry.ts';
import { type ReplicaOptions, readOptions, type Settings } from './options.ts';
import { discard } from './records/discard.ts';
import { RecordModel } from './records/model.ts';
import type { Status } from './status.ts';
import { memoryStore } from './store/memory.ts';
import { Scheduler, type SyncOptions } from './sync/scheduler.ts';
import { Wakeup } from './waiting.ts';

/** One device's copy of a group. */
export interface Replica extends KeyControls {
  readonly group: string;
  /** Stamps the contents and saves them to the store, all or none. Works offline. Returns their timestamps. */
  append(contents: readonly Uint8Array[]): Promise<string[]>;
  /** Withdraws unsent messages, such as those in `status.refused`. A batch goes whole, and a text edit with the later ones. Returns what was withdrawn. */
  discard(timestamps: readonly string[]): Promise<string[]>;
  /** Sends and fetches. Resolves once the device's count and hash match the server's, and its attachments are uploaded. */
  sync(options?: SyncOptions): Promise<void>;
  /** Every readable message, sent or not, in timestamp order. */
  messages(): AsyncGenerator<PlainMessage, void>;
  /**
   * Calls `listener` with messages that are new to the replica, its own included. `withdrawn` names unsent
   * messages that were discarded, or stamped again after `clock-drift`. Returns a function that unsubscribes.
   */
  subscribe(listener: (messages: PlainMessage[], withdrawn: string[]) => unknown): () => void;
  readonly attachments: Attachments;
  readonly status: Status;
  /** Calls `listener` whenever `status` changes. Returns a function that unsubscribes. */
  onStatus(listener: (status: Status) => unknown): () => void;
  /** Keeps syncing until the replica is closed, or every caller has called the function that it was given. */
  live(): () => void;
  /**
   * Stops all requests and finishes the appends under way. Unsent messages stay in the store. With no `store` outside a
   * browser, it sends them first, or rejects and stays open.
   */
  close(): Promise<void>;
  /** Closes the replica in every tab, and removes the device's copy and keys, unsent messages included. */
  wipe(): Promise<void>;
}

/** What records and accounts need of a replica. */
export interface ReplicaInternals {
  device: Device;
  model: RecordModel;
  append(contents: readonly Uint8Array[], join?: Join): Promise<string[]>;
  scheduler: Scheduler;
  /** Has a live replica sync now. */
  wake(): void;
  /** Closes without sending, whatever the store. */
  release(): Promise<void>;
}

export const replicaInternals = (replica: unknown) => internalsOf<ReplicaInternals>(replica, OF_REPLICA);

export async function openReplica(options: ReplicaOptions): Promise<Replica> {
  const given = readOptions(options);
  const secret = await readSecret(given.crypto, options);
  const store = given.store ?? (typeof indexedDB === 'undefined' ? undefined : await openDefaultStore(given));
  const settings = { ...given, role: {}, store: store ?? memoryStore() };
  return startReplica(settings, (task) => unlock(task, secret, options.passphrase), store === undefined);
}

/** With `endsWithProgram`, the store is one in memory that the app did not choose, so only the server can keep a write. */
export async function startReplica(
  settings: Settings,
  findKeys: (task: Task) => Promise<void>,
  endsWithProgram: boolean,
): Promise<Replica> {
  const device = createDevice(settings, { onEffect, onWiped }, (log) => new RecordModel(log));
  const { tracker, journal, inbox, keychain, outbox, model } = device;
  const cache = new Cache(device);
  const uploader = new Uploader(device, cache);
  const scheduler = new Scheduler(device, uploader);
  const appender = new Appender(device);
  const work = new Wakeup();
  const live = new LiveRuns(device, scheduler, work);
  const saves = new Set<Promise<unknown>>();
  let isOpen = false;
  let stopWatching: (() => void) | undefined;
  let closing: Promise<void> | undefined;

  async function open(): Promise<void> {
    try {
      await claimStore(device);
      await findKeys({ ...device, signal: new AbortController().signal });
      // This finds what was written under a wrong key, so that the status has it from the start.
      await outbox.due();
    } catch (error) {
      await journal.close().catch(() => {});
      throw error;
    }
    isOpen = true;
    if (keychain.hasLostSlot) tracker.fail(lostSlot(keychain.role));
    // A browser may ask its user, so the opening does not wait for the answer.
    settings.store.persist?.().then((persistent) => tracker.update({ persistent }), tracker.report);
    stopWatching = settings.store.watch?.(() => {
      journal
        .refresh()
        .then(() => keychain.follow())
        .catch((error) => hasCode(error, 'closed') || tracker.fail(error));
    });
  }

  function onEffect(effect: Effect): void {
    const attachmentsBefore = tracker.unsentAttachments;
    const { pending, lastError } = tracker.current;
    uploader.show();
    // What was refused may have been withdrawn, and a sync then clears the error.
    if (lastError && tracker.current.pending < pending) work.notify();
    if (isOpen && tracker.unsentAttachments > attachmentsBefore) work.notify();
    if (!isOpen) return;
    if (effect.removed === 'damaged' || effect.removed === 'emptied') work.notify();
    if (effect.added.length + effect.withdrawn.length > 0 && tracker.hasWork) work.notify();
    inbox.deliver(effect);
  }

  function onWiped(): void {
    if (closing) return;
    closing = close(true);
    closing.catch(tracker.report);
    tracker.report(
      new SynclineError('wiped', 'The store was wiped by another tab or process, so the replica has closed.'),
    );
  }

  /** Resolves once the subscribers have heard of the change. */
  async function change<T>(saving: Promise<T>): Promise<T> {
    tracker.update({ saving: saves.add(saving).size > 0 });
    try {
      return await saving;
    } catch (error) {
      if (error instanceof SynclineError && !hasCode(error, 'invalid-argument', 'message-too-large', 'closed'))
        tracker.fail(error);
      throw error;
    } finally {
      saves.delete(saving);
      tracker.update({ saving: saves.size > 0 });
      await inbox.drained();
    }
  }

  async function append(contents: readonly Uint8Array[], join?: Join): Promise<string[]> {
    if (contents?.length > 0 && !journal.isClosed) requireWritable(device);
    return appender.append(contents, join);
  }

  async function close(isWiped: boolean): Promise<void> {
    stopWatching?.();
    const saveState = async () => {
      await inbox.drained();
      for (const dependent of scheduler.dependents) await dependent.close(isWiped);
    };
    await Promise.all([live.stop(), scheduler.close(), journal.close(saveState)]);
    await (isWiped ? forget() : inbox.drained());
    tracker.update({ connection: 'closed' });
  }

  const release = () => (closing ??= close(false));

  /** Rejects and leaves the replica open if anything stays unsent, since closing would lose it. */
  async function sendAndClose(): Promise<void> {
    let failure: unknown;
    while (!closing && !failure && (saves.size > 0 || tracker.hasWork)) {
      await Promise.allSettled(saves);
      failure = await scheduler.sync({}).catch((error: unknown) => error);
    }
    if (!closing && tracker.current.pending > 0) throw wouldLose(tracker.current, failure);
    return release();
  }

  async function forget(): Promise<void> {
    onEffect(journal.ledger.clear());
    await inbox.drained();
    keychain.forget();
  }

  const replica: Replica & { [OF_REPLICA](): ReplicaInternals } = {
    append: (contents) => change(append(contents)),
    discard: (timestamps) => change(discard(device, timestamps)),
    sync: (options = {}) => scheduler.sync(options),
    messages: () => inbox.all(),
    subscribe: (listener) => inbox.subscribers.add(listener),
    attachments: createAttachments({ device, scheduler, cache, uploader, change }),
    get status() {
      return tracker.current;
    },
    onStatus: (listener) => tracker.listeners.add(listener),
    group: settings.group,
    live() {
      if (closing) throw closedError();
      return live.start();
    },
    get key() {
      return keychain.key;
    },
    ...keyControls(device, {
      take: (work) => scheduler.take(work),
      // An account has no messages to sync.
      afterSync: (work) => (settings.role.certify ? scheduler.take(work) : scheduler.afterSync(work)),
      wake: work.notify,
    }),
    close: endsWithProgram ? sendAndClose : release,
    async wipe() {
      closing ??= close(true);
      // A store that fails to close must still be wiped.
      await closing.catch(tracker.report);
      await forget();
      await wipeStore(settings.store);
    },
    [OF_REPLICA]: () => ({
      device,
      model,
      append: (contents, join) => change(append(contents, join)),
      scheduler,
      wake: work.notify,
      release,
    }),
  };
  await open();
  return replica;
}

function wouldLose({ pending, refused, refusedAttachments }: Status, cause: unknown): SynclineError {
  const code = cause instanceof SynclineError ? cause.code : ((refused[0] ?? refusedAttachments[0])?.code ?? 'offline');
  const detail = `The replica has no store, and ${pending} of its writes could not be sent. It stays open: close it again later, or wipe it.`;
  return new SynclineError(code, detail, { cause });
}

/** Ties a new store to the group. */
function claimStore({ journal, settings: { group } }: Device): Promise<void> {
  return journal.commit(({ facts }) => {
    requireSameOwner(facts, { group });
    return facts.group === undefined ? { group } : undefined;
  });
}
