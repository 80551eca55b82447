/**
 * Admits writes within one allowance. Its storage is summed and briefly cached, because one counter would make all
 * its writes conflict. A ledger adds what this server has admitted since.
 */
import { LRUCache } from 'lru-cache';
import { upToEntries } from '../cache-size.ts';
import type { TenantDatabase } from '../db/database.ts';
import { isWorkerDown } from '../db/errors.ts';
import type { TenantQueries } from '../db/statements/statements.ts';
import { MiB } from '../protocol/limits.ts';
import { createBriefCache, FRESH_MS } from './brief-cache.ts';
import {
  type Allowance,
  type Amount,
  add,
  excessOf,
  findPassedBound,
  liveData,
  NOTHING,
  refuseUnlessFits,
  type Storage,
} from './storage.ts';

/** One request's view of a quota on bytes. Only `check` may be called inside a transaction. */
export interface Quota {
  /** Counts `growth` as used, if it fits as things are. */
  take(growth: Amount): Promise<boolean>;
  /** Like `take`, but sums again before it refuses, so that a delete makes room at once, and lets old copies give way. */
  require(growth: Amount): Promise<void>;
  /** Whether `growth` would come near enough to a bound to be worth an exact sum. */
  isTight(growth: Amount): Promise<boolean>;
  /** Sums afresh, and takes no room. It is exact in a transaction that has locked the tenant. */
  check(db: TenantQueries, growth: Amount): Promise<void>;
  /** Says that what was taken has been stored or given up. The end of a request does this. */
  settle(): void;
  /** Lets old copies give way to what was stored without asking. */
  reclaim(): Promise<void>;
}

/** Erases at least `bytes` of what may give way, if there is that much. */
export type GiveWay = (db: TenantDatabase, bytes: number, creator?: string) => Promise<void>;

interface Sum {
  /** Undefined if it could not be summed. */
  stored: Storage | undefined;
  /** The ledger's, when the sum began. */
  settled: Amount;
  at: number;
}

/** All that this server's requests have ever taken of an allowance. A sum may miss what was not settled when it began. */
interface Ledger {
  taken: Amount;
  settled: Amount;
  lastSum?: Sum;
  onSettled: (() => void)[];
  /** Requests that find no room look into it one at a time. */
  turn: Promise<unknown>;
}

/** With this much room to spare, a tenant's writes do not wait for a new sum, which is slow if it has many groups. */
const AMPLE = liveData(256 * MiB);

/** While one of Citus's workers is down nothing can be summed, and the groups on the others must go on syncing. */
function unlessWorkerDown(error: unknown): undefined {
  if (!isWorkerDown(error)) throw error;
}

export function createLedgers(giveWay: GiveWay): (db: TenantDatabase, allowance: Allowance) => Quota {
  const sums = createBriefCache<Sum>();
  const ledgers = new LRUCache<string, Ledger>(upToEntries(50_000));

  return (db, allowance) => {
    const { creator, slack } = allowance;
    const id = creator === undefined ? db.tenantId : `${db.tenantId}/${creator}`;
    const ledger = ledgers.get(id) ?? { taken: NOTHING, settled: NOTHING, onSettled: [], turn: Promise.resolve() };
    ledgers.set(id, ledger);
    let held = NOTHING;

    const usedBy = (stored: Storage, settled: Amount) => add(stored, add(ledger.taken, settled, -1));
    const fits = ({ stored, settled }: Sum, growth: Amount) => {
      const used = stored && usedBy(stored, settled);
      return !used || (!findPassedBound(used, growth, allowance) && excessOf(used, growth, allowance) <= 0);
    };

    async function lookUp(): Promise<Sum> {
      const [settled, at] = [ledger.settled, performance.now()];
      ledger.lastSum = { settled, at, stored: await allowance.sum(db).catch(unlessWorkerDown) };
      return ledger.lastSum;
    }
    const cachedSum = () => sums.get(id, lookUp) as Promise<Sum>;

    function sumFor(growth: Amount): Sum | Promise<Sum> {
      const [next, last] = [cachedSum(), ledger.lastSum];
      const isGoodEnough = last && performance.now() - last.at < 2 * FRESH_MS && fits(last, add(growth, AMPLE));
      return isGoodEnough ? last : next;
    }

    /** Starts a new sum in good time, so that small writes never wait for one. */
    function isWithinSlack(growth: Amount): boolean {
      const last = ledger.lastSum;
      const unsummed = add(ledger.taken, last?.settled ?? NOTHING, -1);
      const bytes = Math.max(unsummed.firm + growth.firm, unsummed.total + growth.total);
      if (slack === 0 || bytes > slack || (last && !fits(last, growth))) return false;
      if (!last || bytes > slack / 2) void cachedSum();
      return true;
    }

    function hold({ live, firm, total }: Amount): void {
      const added = { live: Math.max(0, live), firm: Math.max(0, firm), total };
      [held, ledger.taken] = [add(held, added), add(ledger.taken, added)];
    }

    function settle(): void {
      if (held === NOTHING) return;
      [held, ledger.settled] = [NOTHING, add(ledger.settled, held)];
      for (const wake of ledger.onSettled.splice(0)) wake();
    }

    async function take(growth: Amount): Promise<boolean> {
      if (growth.live <= 0 && growth.firm <= 0 && growth.total <= 0) return true;
      const hasRoom = isWithinSlack(growth) || fits(await sumFor(growth), growth);
      if (hasRoom) hold(growth);
      return hasRoom;
    }

    const makeRoom = async (growth: Amount): Promise<void> => {
      sums.delete(id);
      const { stored, settled } = await cachedSum();
      if (!stored) return;
      refuseUnlessFits(stored, growth, allowance);
      const used = usedBy(stored, settled);
      if (findPassedBound(used, growth, allowance)) {
        // Only writes that are under way stand in the way, and they may yet fail, or be in the sum already.
        if (ledger.settled === settled) await new Promise<void>((wake) => ledger.onSettled.push(wake));
        return makeRoom(growth);
      }
      hold(growth);
      const excess = excessOf(used, growth, allowance);
      if (excess > 0 && stored.total + stored.reserved > stored.firm) await giveWay(db, excess, creator);
    };

    function makeRoomInTurn(growth: Amount): Promise<void> {
      // A request that waits for others must hold nothing that they could wait for.
      settle();
      const done = ledger.turn.then(() => makeRoom(growth));
      ledger.turn = done.catch(() => {});
      return done;
    }

    const isTight = async (growth: Amount) => !fits(await sumFor(growth), add(growth, AMPLE));
    return {
      take,
      require: async (growth) => ((await take(growth)) ? undefined : makeRoomInTurn(growth)),
      isTight,
      async check(queries, growth) {
        const stored = await allowance.sum(queries);
        if (stored) refuseUnlessFits(stored, growth, allowance);
      },
      settle,
      reclaim: async () => ((await isTight(NOTHING)) ? makeRoomInTurn(NOTHING) : undefined),
    };
  };
}
