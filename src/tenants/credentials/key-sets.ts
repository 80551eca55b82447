/** Identity providers' public keys (JWKS). jose's own remote set drops its keys in an outage, and reads any size. */
import { createLocalJWKSet, type JWTVerifyGetKey } from 'jose';
import { LRUCache } from 'lru-cache';
import { upToEntries } from '../../cache-size.ts';
import type { Logger } from '../../log.ts';
import { describeBytes, KiB } from '../../protocol/limits.ts';

const MAX_KEY_SET_BYTES = 256 * KiB;
const FETCH_TIMEOUT_MS = 5000;
const MAX_AGE_MS = 5 * 60_000;
/** Anyone can send a token with an unknown key, and must not make us flood the provider. */
export const COOLDOWN_MS = 3000;

export interface KeySet {
  /** The last keys that were fetched, however long the provider has been away since. */
  keys: JWTVerifyGetKey | undefined;
  /** Whether the last fetch failed. */
  isFailing: boolean;
  /** Fetches the keys if they are missing or old. */
  prepare(): Promise<void>;
  /** Fetches the keys, unless that was just done. */
  refresh(): Promise<void>;
}

async function download(url: string): Promise<JWTVerifyGetKey> {
  // A redirect could lead anywhere, and the operator has vouched for this URL only.
  const response = await fetch(url, {
    headers: { accept: 'application/jwk-set+json, application/json' },
    redirect: 'manual',
    signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
  });
  if (response.status !== 200 || !response.body) {
    await response.body?.cancel();
    throw new RangeError(`it answered ${response.status}`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.length;
    if (size > MAX_KEY_SET_BYTES) throw new RangeError(`it sent over ${describeBytes(MAX_KEY_SET_BYTES)}`);
    chunks.push(chunk);
  }
  return createLocalJWKSet(JSON.parse(Buffer.concat(chunks).toString()));
}

/** Other errors' messages repeat the URL or the reply, and either may hold a secret. */
function reasonOf(error: unknown): string {
  if (error instanceof RangeError) return error.message;
  const { name, cause } = error as { name: string; cause?: { code?: string } };
  return cause?.code ?? name;
}

function createKeySet(url: string, log: Logger): KeySet {
  let fetching: Promise<void> | undefined;
  let [staleAt, cooledAt] = [0, 0];

  async function fetchKeys(): Promise<void> {
    const isFirst = set.keys === undefined;
    try {
      set.keys = await download(url);
      set.isFailing = false;
      staleAt = Date.now() + MAX_AGE_MS;
    } catch (error) {
      set.isFailing = true;
      log.warn({ provider: new URL(url).host, reason: reasonOf(error) }, "cannot fetch an identity provider's keys");
    }
    if (set.isFailing || !isFirst) cooledAt = Date.now() + COOLDOWN_MS;
    fetching = undefined;
  }

  const set: KeySet = {
    keys: undefined,
    isFailing: false,
    async prepare() {
      if (Date.now() < staleAt) return;
      const refreshed = set.refresh();
      // Requests do not queue behind a provider that is known to be away.
      if (!set.keys || !set.isFailing) await refreshed;
    },
    async refresh() {
      if (Date.now() >= cooledAt) fetching ??= fetchKeys();
      await fetching;
    },
  };
  return set;
}

export type KeySets = (url: string) => KeySet;

export function createKeySets(log: Logger): KeySets {
  const sets = new LRUCache<string, KeySet>({ ...upToEntries(10_000), memoMethod: (url) => createKeySet(url, log) });
  return (url) => sets.memo(url);
}
