import { LRUCache } from 'lru-cache';
import { upToEntries } from '../cache-size.ts';

/** Well within the five seconds in which a revocation must hold on every server. */
export const FRESH_MS = 2000;

export interface BriefCache<Value> {
  /**
   * Callers that ask at once share one look-up. A failure or a miss is not remembered. `wasFound` is true if the
   * last look-up found a value, which has since gone stale.
   */
  get(key: string, lookUp: (wasFound: boolean) => Promise<Value | undefined>): Promise<Value | undefined>;
  delete(key: string): void;
  clear(): void;
}

export function createBriefCache<Value>(): BriefCache<Value> {
  const entries = new LRUCache<string, Promise<Value | undefined>>({
    ...upToEntries(20_000),
    ttl: FRESH_MS,
    ttlResolution: 0,
  });
  return {
    get(key, lookUp) {
      let entry = entries.get(key, { noDeleteOnStaleGet: true });
      if (entry === undefined) {
        const stale = entries.peek(key, { allowStale: true });
        entry = lookUp(stale !== undefined);
        entries.set(key, entry);
        entry.then(
          (value) => value === undefined && entries.delete(key),
          // The stale entry is put back, so that an outage does not turn known callers into unknown ones.
          () => entries.set(key, stale, { start: performance.now() - 2 * FRESH_MS }),
        );
      }
      return entry;
    },
    delete: (key) => void entries.delete(key),
    clear: () => entries.clear(),
  };
}
