/** Keeps work that moves many bytes from crowding out small syncs. */
import { setTimeout as sleep } from 'node:timers/promises';
import { KiB, MiB } from '../../protocol/limits.ts';
import { unavailable } from '../errors.ts';
import { createFairQueue, type Owner } from './fair-queue.ts';
import { checkLine } from './queues.ts';

/** Work on more bytes than this is bulk. */
const BULK_BYTES = 256 * KiB;
const ACTIVE_MS = 1000;
// A tenant runs two at once by default, so with pauses this long the server is free for half of the time.
const PAUSE_FACTOR = 3;
const MAX_PAUSE_MS = 150;
/** A write that takes longer than this is waiting for a lock or a standby, and is not keeping anything busy. */
const STUCK_MS = 2000;

export type BulkLane = ReturnType<typeof createBulkLane>;

/** Bulk work gets at most half of the pool, and one tenant half of that, so small syncs always find a connection. */
export function createBulkLane(poolSize: number) {
  const rules = {
    size: Math.max(1, Math.floor(poolSize / 2)),
    tenantShare: Math.max(1, Math.floor(poolSize / 4)),
    // A statement's bytes are copied about three times on their way, so this bounds memory too.
    maxBytes: 40 * MiB,
    maxWaitMs: 15_000,
    checkLine,
    timedOut: () => unavailable('The server is busy with large syncs.'),
  };
  // A write holds a place in both. Once it is stuck it gives up its turn, which lets reads by and no other write.
  const [turns, writes] = [createFairQueue(rules), createFairQueue(rules)];
  /** Who did any work last, and when that and anyone else did. */
  const last = { owner: undefined as Owner, at: -ACTIVE_MS, otherAt: -ACTIVE_MS };
  const hasNeighbour = (owner: Owner) =>
    performance.now() - (owner === last.owner ? last.otherAt : last.at) < ACTIVE_MS;

  return <Result>(owner: Owner, bytes: number, work: () => Promise<Result>, isWrite = false): Promise<Result> => {
    if (owner !== last.owner) last.otherAt = last.at;
    last.owner = owner;
    last.at = performance.now();
    if (bytes <= BULK_BYTES) return work();

    return new Promise((resolve, reject) => {
      let done: Promise<void> | undefined;
      const takeTurn = async () => {
        const start = performance.now();
        done = work().then(resolve, reject);
        await (isWrite ? Promise.race([done, sleep(STUCK_MS, undefined, { ref: false })]) : done);
        // Work back to back would keep the processor busy, and another tenant's syncs would wait at every step.
        const hasMore = turns.countOf(owner) > 1 || writes.countOf(owner) > Number(isWrite);
        if (!hasMore || !hasNeighbour(owner)) return;
        await sleep(Math.min((performance.now() - start) * PAUSE_FACTOR, MAX_PAUSE_MS));
      };
      const inTurn = () => turns.run(owner, bytes, takeTurn).then(() => done);
      (isWrite ? writes.run(owner, bytes, inTurn) : inTurn()).catch(reject);
    });
  };
}
