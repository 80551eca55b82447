import type { Device } from '../device.ts';
import type { Scheduler } from '../sync/scheduler.ts';
import type { Wakeup } from '../waiting.ts';
import { keepLive, type LiveTask } from './live.ts';

/** Keeps a replica live for as long as any caller of `live()` wants it. */
export class LiveRuns {
  readonly #device: Device;
  readonly #scheduler: Scheduler;
  readonly #work: Wakeup;
  readonly #callers = new Set<object>();
  #controller: AbortController | undefined;
  #ended: Promise<void> | undefined;

  constructor(device: Device, scheduler: Scheduler, work: Wakeup) {
    this.#device = device;
    this.#scheduler = scheduler;
    this.#work = work;
  }

  /** Returns a function that withdraws this caller's wish. */
  start(): () => void {
    const caller = {};
    if (this.#callers.add(caller).size === 1) {
      this.#controller = new AbortController();
      const { signal } = this.#controller;
      const sync = () => this.#scheduler.sync({ signal }, true);
      const receive: LiveTask['receive'] = (pages, summary) => this.#scheduler.receive(pages, summary, signal);
      this.#ended = keepLive({ ...this.#device, signal, work: this.#work, sync, receive });
    }
    return () => {
      if (this.#callers.delete(caller) && this.#callers.size === 0) void this.stop();
    };
  }

  /** Ends it for every caller. */
  async stop(): Promise<void> {
    this.#callers.clear();
    this.#controller?.abort();
    this.#device.tracker.update({ live: undefined });
    await this.#ended;
  }
}
