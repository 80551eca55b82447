/** Live results. Each is worked out once, and from then on follows the records that change. */
import { checkArgument, type Report } from '../errors.ts';
import { Listeners } from '../listeners.ts';
import { backgroundTimer } from '../waiting.ts';
import { entryOf, type RecordKey } from './format.ts';
import type { Live } from './types.ts';

/** Results that nobody subscribes to are kept up to date too, since a render makes its queries before it subscribes. */
const MAX_IDLE_QUERIES = 200;
/** Beyond this many changes, a scan is about as quick. */
const MAX_CHANGED_IDS = 2000;

/** The part of a result that a query shows. */
export type Window = [offset?: number, end?: number];

/** How one result is worked out. */
export interface Computation<Item> {
  /** The only record that matters, if there is one. */
  onlyId?: string | undefined;
  /** It also depends on writes that leave a record as it shows. */
  watchesTrash?: boolean;
  /** `changed` is undefined if any record may have. Returns whether the result may now be another. */
  update(changed: ReadonlySet<string> | undefined): boolean;
  /** An item that is as before must be the same object. */
  read(window: Window): Item[];
  /** In how many milliseconds the result changes by itself. */
  expiresIn?(): number;
}

/** What the queries share that differ only in their windows, so that the next page needs no scan and no sort. */
interface Source {
  key: string;
  collection: string;
  computation: Computation<unknown>;
  /** Undefined if the collection has to be scanned. */
  changedIds?: Set<string> | undefined;
  /** Rises whenever the result may have changed. */
  version: number;
  /** Those that are followed. Without any, it hears of no changes. */
  queries: Set<Query>;
}

interface Query extends Live<unknown> {
  key: string;
  source: Source;
  /** Tells the listeners if the result has changed. */
  announce(): void;
}

export function createQueries(report: Report) {
  const byKey = new Map<string, Query>();
  const followed = new Set<Query>();
  /** The least recently used comes first. */
  const idle = new Set<Query>();
  const sources = new Map<string, Source>();

  function use(query: Query, isIdle: boolean): void {
    entryOf(byKey, query.key, () => query);
    followed.add(query);
    entryOf(sources, query.source.key, () => query.source);
    query.source.queries.add(query);
    idle.delete(query);
    if (isIdle) idle.add(query);
    const [oldest] = idle;
    if (!oldest || idle.size <= MAX_IDLE_QUERIES) return;
    idle.delete(oldest);
    followed.delete(oldest);
    if (byKey.get(oldest.key) === oldest) byKey.delete(oldest.key);
    const { source } = oldest;
    source.queries.delete(oldest);
    if (source.queries.size > 0) return;
    source.changedIds = undefined;
    if (sources.get(source.key) === source) sources.delete(source.key);
  }

  function createQuery(key: string, source: Source, window: Window): Query {
    const { computation } = source;
    const listeners = new Listeners<[]>(report);
    let result: readonly unknown[] = Object.freeze([]);
    let announced = result;
    let version = 0;
    let expiry: ReturnType<typeof setTimeout> | undefined;

    function get(): readonly unknown[] {
      const changed = source.changedIds;
      if (changed?.size !== 0 || (computation.expiresIn?.() ?? 1) <= 0) {
        use(query, listeners.size === 0);
        source.changedIds = new Set();
        if (computation.update(changed)) source.version++;
      }
      if (version === source.version) return result;
      const items = computation.read(window);
      if (items.length !== result.length || items.some((item, at) => item !== result[at]))
        result = Object.freeze(items);
      version = source.version;
      return result;
    }

    function awaitExpiry(): void {
      clearTimeout(expiry);
      const ms = computation.expiresIn?.() ?? Number.POSITIVE_INFINITY;
      if (ms < Number.POSITIVE_INFINITY && listeners.size > 0) expiry = backgroundTimer(announce, ms);
    }

    function announce(): void {
      if (listeners.size === 0) return;
      const before = announced;
      announced = get();
      awaitExpiry();
      if (announced !== before) listeners.call();
    }

    function subscribe(listener: () => unknown): () => void {
      if (listeners.size === 0) announced = get();
      const unsubscribe = listeners.add(listener);
      use(query, false);
      awaitExpiry();
      return () => {
        unsubscribe();
        use(query, listeners.size === 0);
        awaitExpiry();
      };
    }

    const query = { key, source, get, subscribe, announce };
    use(query, true);
    return query;
  }

  return {
    /** The same collection, `name` and `window` give the same query. */
    live<Item>(collection: string, name: string, begin: () => Computation<Item>, window: Window = []): Live<Item> {
      checkArgument(typeof collection === 'string', 'collection must be a string.');
      const key = name + collection;
      const known = byKey.get(window + key);
      if (known) use(known, idle.has(known));
      const source = () =>
        sources.get(key) ?? { key, collection, computation: begin(), version: 0, queries: new Set<Query>() };
      return (known ?? createQuery(window + key, source(), window)) as Live<Item>;
    },

    /** `shown` are those of the `written` records that may now show otherwise. */
    noteChanges(written: readonly RecordKey[], shown: readonly RecordKey[]): void {
      for (const { source } of followed) {
        const { onlyId, watchesTrash } = source.computation;
        for (const { collection, id } of watchesTrash ? written : shown) {
          if (!source.changedIds) break;
          if (collection === source.collection && id === (onlyId ?? id)) source.changedIds.add(id);
          if (source.changedIds.size > MAX_CHANGED_IDS) source.changedIds = undefined;
        }
      }
      for (const query of [...followed]) query.announce();
    },
  };
}
