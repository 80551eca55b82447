import { beforeEach, expect, onTestFinished, vi } from 'vitest';
import { memoryStore, openReplica } from '../../src/client/index.ts';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** A replica that is closed after the test, and collects what it reports in `errors`. */
export async function testReplica(options) {
  const errors = [];
  const replica = await openReplica({ store: memoryStore(), onError: (error) => errors.push(error), ...options });
  onTestFinished(() => replica.close());
  return Object.assign(replica, { errors });
}

export const noNetwork = () => Promise.reject(new TypeError('fetch failed'));

export function offlineReplica(options = {}) {
  return testReplica({ url: 'http://127.0.0.1', group: 'g', token: 'unused', fetch: noNetwork, ...options });
}

export function write(replica, ...contents) {
  return replica.append(contents.map((text) => Buffer.from(text)));
}

export async function allMessages(replica) {
  const messages = [];
  for await (const { timestamp, content } of replica.messages()) {
    messages.push({ timestamp, text: Buffer.from(content).toString() });
  }
  return messages;
}

export async function texts(replica) {
  return (await allMessages(replica)).map(({ text }) => text);
}

export const numbered = (count, prefix = 'm') => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** A store that a test can empty under its replicas, without a word to them, as a browser may. */
export function clearableStore() {
  let inner = memoryStore();
  const listeners = new Set();
  return {
    read: (from) => inner.read(from),
    async write(...entry) {
      const isWritten = await inner.write(...entry);
      if (isWritten) for (const listener of listeners) listener();
      return isWritten;
    },
    watch: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
    chunks: Object.fromEntries(
      ['get', 'put', 'delete', 'list'].map((name) => [name, (...given) => inner.chunks[name](...given)]),
    ),
    clear() {
      inner = memoryStore();
    },
  };
}

/**
 * The store as a process sees it that dies at one of its writes, once `writesLeft` has been set. With `isLastStored`,
 * that write still takes effect.
 */
export function mortal(store) {
  const life = { writesLeft: Infinity, isLastStored: false };
  const guard =
    (write) =>
    async (...given) => {
      if (life.writesLeft-- > 0) return write(...given);
      if (life.writesLeft === -1 && life.isLastStored) await write(...given);
      throw new Error('The process has died.');
    };
  const chunks = { ...store.chunks, put: guard(store.chunks.put), delete: guard(store.chunks.delete) };
  return { ...store, life, write: guard(store.write), chunks };
}

/** The same store as a tab sees it that hears of no other tab's writes. */
export const asleep = ({ read, write }) => ({ read, write });

/** Syncs a replica, which may still be opening, and returns its texts. */
export async function synced(opening) {
  const replica = await opening;
  await replica.sync();
  return texts(replica);
}

/** Makes a replica live, and resolves once it has its watch and has nothing more to ask the server. */
export async function startWatching(replica) {
  replica.live();
  await expect.poll(() => replica.status.live, { timeout: 20_000 }).toBe('watching');
  // Syncs take turns, so the second ends after any that the watch's first change began.
  await replica.sync();
  await replica.sync();
}

/** Stretches this file's passphrases with one round of PBKDF2. The release's keyrings check the real cost. */
export function useQuickPassphrases() {
  const deriveBits = crypto.subtle.deriveBits.bind(crypto.subtle);
  beforeEach(() => {
    const spy = vi
      .spyOn(crypto.subtle, 'deriveBits')
      .mockImplementation((settings, ...rest) =>
        deriveBits(settings.name === 'PBKDF2' ? { ...settings, iterations: 1 } : settings, ...rest),
      );
    // It has kept every call, which adds up in a model.
    return () => spy.mockClear();
  });
}
