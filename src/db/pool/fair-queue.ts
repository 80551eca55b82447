/** Decides whose work starts next. Tenants take turns, so that a flood delays mostly its own tenant. */
import type { Problem } from '../../protocol/problem.ts';

/** A tenant's id, or `VISITORS`. The server's own work has none, and shares one turn. */
export type Owner = string | undefined;

/** All callers whose credential has not been checked. */
export const VISITORS = 'visitors';

export interface QueueRules {
  /** How many may run at once, and how many of those for one tenant. */
  size: number;
  tenantShare: number;
  /** The bytes that running work may move together. Work that is alone always fits. */
  maxBytes?: number;
  maxWaitMs: number;
  /** Refuses, given how many wait already in this owner's line and in all. */
  checkLine(owner: Owner, inLine: number, inAll: number): void;
  timedOut(): Problem;
}

export type FairQueue = ReturnType<typeof createFairQueue>;

export function createFairQueue({ size, tenantShare, maxBytes = Number.POSITIVE_INFINITY, ...rules }: QueueRules) {
  /** `waits` and `waitedMs` are how often, and for how long in all, anyone has waited. */
  const load = { size, inUse: 0, bytes: 0, waiting: 0, waits: 0, waitedMs: 0 };
  const running = new Map<Owner, number>();
  /** In the order of their turns. */
  const lines = new Map<Owner, Set<{ bytes: number; start(): void }>>();

  const isUnderShare = (owner: Owner) => owner === undefined || (running.get(owner) ?? 0) < tenantShare;
  const fits = (bytes: number) => load.inUse === 0 || (load.inUse < size && load.bytes + bytes <= maxBytes);

  function nextInTurn() {
    for (const line of lines) if (isUnderShare(line[0])) return line;
    return undefined;
  }

  function count(owner: Owner, bytes: number, sign: 1 | -1): void {
    running.set(owner, (running.get(owner) ?? 0) + sign);
    if (running.get(owner) === 0) running.delete(owner);
    load.inUse += sign;
    load.bytes += sign * bytes;
  }

  // Nothing overtakes work that waits for room, or a large job would wait for ever.
  function startWhatFits(): void {
    for (let next = nextInTurn(); next; next = nextInTurn()) {
      const [owner, line] = next;
      const [first] = line;
      if (!first || !fits(first.bytes)) return;
      lines.delete(owner);
      lines.set(owner, line);
      count(owner, first.bytes, 1);
      first.start();
    }
  }

  function wait(owner: Owner, bytes: number): Promise<void> {
    const line = lines.get(owner) ?? new Set();
    rules.checkLine(owner, line.size, load.waiting);
    return new Promise((resolve, reject) => {
      const since = performance.now();
      const stopWaiting = () => {
        clearTimeout(timer);
        if (line.delete(waiter) && line.size === 0) lines.delete(owner);
        load.waiting--;
        load.waitedMs += performance.now() - since;
      };
      const waiter = { bytes, start: () => resolve(stopWaiting()) };
      const timer = setTimeout(() => {
        stopWaiting();
        reject(rules.timedOut());
        startWhatFits();
      }, rules.maxWaitMs);
      lines.set(owner, line.add(waiter));
      load.waiting++;
      load.waits++;
    });
  }

  /** Returns a promise only if the owner must wait. */
  function enter(owner: Owner, bytes = 0): Promise<void> | undefined {
    return fits(bytes) && isUnderShare(owner) && !nextInTurn() ? void count(owner, bytes, 1) : wait(owner, bytes);
  }

  function leave(owner: Owner, bytes = 0): void {
    count(owner, bytes, -1);
    startWhatFits();
  }

  async function run<Result>(owner: Owner, bytes: number, work: () => Promise<Result>): Promise<Result> {
    const turn = enter(owner, bytes);
    if (turn) await turn;
    try {
      return await work();
    } finally {
      leave(owner, bytes);
    }
  }

  return {
    enter,
    leave,
    run,
    load,
    countOf: (owner: Owner) => (running.get(owner) ?? 0) + (lines.get(owner)?.size ?? 0),
  };
}
