/** Keeps a replica up to date. One loop hears of the server's changes, and another syncs when there is work. */
import type { CarriedPage } from '../../protocol/carried-page.ts';
import { isTransient, SynclineError } from '../errors.ts';
import type { GroupSummary } from '../net/api.ts';
import { backoffMs, type Task, waitOut } from '../net/retry.ts';
import { isHeld } from '../sync/carried.ts';
import { sleep, throwIfAborted, Wakeup } from '../waiting.ts';
import { followGroup } from './feed.ts';
import { Pace } from './pace.ts';

/**
 * A replica syncs after this long, whatever its watch says: to try what was set aside, to learn what only a reply's headers tell, and because a
 * proxy may buffer the event stream.
 */
const QUIET_MS = 30_000;
const POLL_MS = 5000;
/** A feed that stays open this long resets the reconnection backoff, however it ends. */
const STABLE_FEED_MS = 5000;
const PAUSE_AFTER_REFUSAL_MS = 1000;
/** Tabs share their unsent messages. The tab that wrote one gets this long to send it, or every tab would send every key. */
const OTHER_TAB_MS = 400;
/** A replica that is further behind than this syncs. */
const MOST_CARRIED_PAGES = 64;

export interface LiveTask extends Task {
  /** Notified when there may be something to send or fetch. */
  work: Wakeup;
  sync(): Promise<void>;
  receive(pages: CarriedPage[], summary: GroupSummary): Promise<boolean>;
}

/** Runs until the task's signal is aborted. */
export async function keepLive(task: LiveTask): Promise<void> {
  const { journal, clock, tracker, work, signal } = task;
  const retrySync = new Wakeup();
  const retryFeed = new Wakeup();
  const pace = new Pace();
  let announced: GroupSummary | undefined;
  let carried: CarriedPage[] = [];
  let syncedAt = Number.NEGATIVE_INFINITY;

  function onChange(summary: GroupSummary): void {
    announced = summary;
    if (summary.page) carried = [...carried, summary.page].slice(-MOST_CARRIED_PAGES);
    pace.noteChange(summary.page);
    tracker.update({ live: 'watching' });
    work.notify();
    retrySync.notify();
  }

  async function listen(): Promise<never> {
    for (let failures = 0; ; failures++) {
      const startedAt = performance.now();
      const error = await followGroup(task, onChange).catch((error: unknown) => error);
      throwIfAborted(signal);
      if (performance.now() - startedAt > STABLE_FEED_MS) failures = 0;
      // A token that has run out is renewed, and a sync reports one that is wrong.
      const isRefusal = error instanceof SynclineError && error.status !== undefined && error.code !== 'unauthorized';
      if (isRefusal && failures === 1) tracker.fail(error);
      // A sync shows whether the server is down, or only the feed has failed.
      if (error && tracker.current.live !== 'polling') work.notify();
      announced = undefined;
      tracker.update({ live: tracker.current.live === 'watching' ? 'connecting' : 'polling' });
      await sleep((error instanceof SynclineError && error.retryAfterMs) || 0, signal);
      await sleep(backoffMs(failures), signal, retryFeed);
    }
  }

  const hasOwnUnsent = () => [...journal.ledger.unsent.keys()].some((timestamp) => clock.isOwn(timestamp));

  /** Saves the carried pages. Resolves to whether the device then holds what was announced, as after its own upload. */
  async function catchUp(): Promise<boolean> {
    if (tracker.current.connection !== 'online' || performance.now() - syncedAt > QUIET_MS) return false;
    if (tracker.hasWork && journal.ledger.unsent.size > 0 && !hasOwnUnsent()) {
      await sleep(OTHER_TAB_MS, signal);
      work.clear();
    }
    const summary = announced;
    const pages = carried;
    [announced, carried] = [undefined, []];
    if (tracker.hasWork || !summary) return false;
    return isHeld(journal.ledger, summary) || (pages.length > 0 && task.receive(pages, summary));
  }

  async function syncInTurn(): Promise<void> {
    if (pace.waitMs > 0) await sleep(pace.waitMs, signal);
    pace.noteRequest(hasOwnUnsent());
    // This sync serves all that came during the wait.
    work.clear();
    [announced, carried] = [undefined, []];
    await task.sync();
    syncedAt = performance.now();
  }

  async function keepSyncing(): Promise<never> {
    for (let failures = 0; ; ) {
      try {
        if (failures > 0 || !(await catchUp())) await syncInTurn();
        if (failures > 0) retryFeed.notify();
        failures = 0;
      } catch (error) {
        throwIfAborted(signal);
        failures++;
        if (isTransient(error)) {
          await waitOut(task, error, failures + 1, retrySync);
          continue;
        }
        await sleep(PAUSE_AFTER_REFUSAL_MS, signal);
      }
      const untilQuiet = failures > 0 ? QUIET_MS : Math.max(0, syncedAt + QUIET_MS - performance.now());
      await sleep(tracker.current.live === 'watching' ? untilQuiet : POLL_MS, signal, work);
    }
  }

  const onOnline = () => {
    for (const wakeup of [retryFeed, retrySync, work]) wakeup.notify();
  };
  const onOffline = () => work.notify();
  globalThis.addEventListener?.('online', onOnline);
  globalThis.addEventListener?.('offline', onOffline);
  tracker.update({ live: 'connecting' });
  await Promise.allSettled([keepSyncing(), listen()]);
  globalThis.removeEventListener?.('online', onOnline);
  globalThis.removeEventListener?.('offline', onOffline);
}
