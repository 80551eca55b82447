import type { Device } from '../device.ts';
import { isTransient, type SynclineError } from '../errors.ts';
import { sleep, type Wakeup } from '../waiting.ts';

const FIRST_BACKOFF_MS = 200;
const LONGEST_BACKOFF_MS = 30_000;
/** If `Retry-After` is longer than this, the request fails at once, so that the caller is not kept waiting. */
const LONGEST_RETRY_AFTER_MS = 60_000;

/** A device at work on something that can be aborted. */
export interface Task extends Device {
  signal: AbortSignal;
}

/** The delay has jitter, so that devices do not all retry at the same moment after an outage. */
export function backoffMs(earlierFailures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** earlierFailures, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
}

/** Waits before the next try, and shows why in the status. `wakeup` ends the backoff, but not a `Retry-After`. */
export async function waitOut(task: Task, error: SynclineError, earlierFailures: number, wakeup?: Wakeup) {
  const { tracker, settings, signal } = task;
  const asked = error.retryAfterMs ?? 0;
  const backoff = backoffMs(earlierFailures);
  tracker.showWait(error, Math.ceil(settings.now() + asked + backoff));
  try {
    await sleep(asked, signal);
    await sleep(backoff, signal, wakeup);
  } finally {
    tracker.update({ waiting: undefined });
  }
}

export async function retrying<T>(task: Task, attempt: () => Promise<T>, mayRetry = (_: SynclineError) => true) {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (failures >= task.settings.retries || !isTransient(error) || !mayRetry(error)) throw error;
      if ((error.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) throw error;
      await waitOut(task, error, failures);
    }
  }
}
