/** Helpers for waiting. Those that take a signal reject as soon as it is aborted. */

// React Native's signals carry no reason and have no `throwIfAborted`.
const reasons = new WeakMap<AbortSignal, unknown>();
const reasonOf = (signal: AbortSignal) => signal.reason ?? reasons.get(signal) ?? new Error('It was aborted.');

export function abort(controller: AbortController, reason: unknown): void {
  if (!controller.signal.aborted) reasons.set(controller.signal, reason);
  controller.abort(reason);
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw reasonOf(signal);
}

export function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(reasonOf(signal));
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    promise.finally(() => signal.removeEventListener('abort', onAbort)).then(resolve, reject);
  });
}

// `setTimeout` overflows above this delay, and fires at once.
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A timer that does not keep a Node program from ending. */
export function backgroundTimer(callback: () => void, ms: number): ReturnType<typeof setTimeout> {
  const timer = setTimeout(callback, Math.min(ms, LONGEST_TIMER_MS));
  (timer as { unref?(): void }).unref?.();
  return timer;
}

/** Waits for `ms`, or until `wakeup` is notified. */
export async function sleep(ms: number, signal: AbortSignal, wakeup = new Wakeup()): Promise<void> {
  const timer = setTimeout(wakeup.notify, Math.min(ms, LONGEST_TIMER_MS));
  try {
    await abortable(wakeup.wait(), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Wakes one waiter. If nobody is waiting when `notify` is called, the next `wait` returns at once. */
export class Wakeup {
  #isNotified = false;
  #resolve: (() => void) | undefined;

  readonly notify = (): void => {
    this.#isNotified = true;
    this.#resolve?.();
  };

  clear(): void {
    this.#isNotified = false;
  }

  async wait(): Promise<void> {
    if (!this.#isNotified) {
      await new Promise<void>((resolve) => {
        this.#resolve = resolve;
      });
    }
    this.#isNotified = false;
  }
}

/**
 * Runs `task` with a controller that aborts when `parent` does. `AbortSignal.any` is not used, because it leaks
 * memory on a long-lived parent.
 */
export async function withController<T>(
  parent: AbortSignal | undefined,
  task: (controller: AbortController) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const follow = () => parent && abort(controller, reasonOf(parent));
  throwIfAborted(parent);
  parent?.addEventListener('abort', follow);
  try {
    return await task(controller);
  } finally {
    parent?.removeEventListener('abort', follow);
  }
}

/** Runs tasks one at a time, in the order given. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Resolves once the tasks given so far have ended. */
  async drained(): Promise<void> {
    await this.#last;
  }
}

/** Keeps a failure from counting as unhandled while the caller is busy with something else. */
export function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

/** Rejects with what `onTimeout` returns, unless `promise` settles within `ms`. */
export function withDeadline<T>(promise: Promise<T>, ms: number, onTimeout: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(onTimeout()), Math.min(ms, LONGEST_TIMER_MS));
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

const SLICE_MS = 10;

/** Cuts long work into tasks, so that the page can answer its user in between. */
export class Pacer {
  readonly #signal: AbortSignal | undefined;
  #since = performance.now();

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  /** A hidden page has no user to answer, and its timers are slow. */
  get isDue(): boolean {
    return performance.now() - this.#since > SLICE_MS && !globalThis.document?.hidden;
  }

  async pause(): Promise<void> {
    throwIfAborted(this.#signal);
    if (!this.isDue) return;
    await new Promise((resolve) => setTimeout(resolve));
    this.#since = performance.now();
  }
}
