import {
  ACCESS_HEADER,
  ACCESS_LEVELS,
  ACCOUNT_HEADER,
  DAMAGE_HEADER,
  LINEAGE_HEADER,
  TIME_HEADER,
} from '../../protocol/headers.ts';
import { hasCode, SynclineError, withCode } from '../errors.ts';
import type { Facts } from '../log/change.ts';
import type { Clock } from '../log/clock.ts';
import type { Settings } from '../options.ts';
import type { StatusTracker } from '../status.ts';
import { abort, abortable, LONGEST_TIMER_MS, throwIfAborted, withController } from '../waiting.ts';
import { Lineage } from './lineage.ts';
import { refusalOf } from './refusal.ts';

// `fetch` reports no upload progress, so an upload's timeout grows with its size, at the speed of a slow link.
const SLOW_UPLOAD_BYTES_PER_MS = 32;

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** The path, relative to the group's URL. */
  path: string;
  /** The media type of the reply, and of `body` unless `headers` give another. */
  type: string;
  body?: Uint8Array<ArrayBuffer>;
  headers?: Record<string, string> | undefined;
  /** The longest wait between two chunks of the reply. The default is the `timeoutMs` option. */
  idleTimeoutMs?: number;
  onChunk(chunk: Uint8Array): void;
}

interface Parts {
  settings: Settings;
  facts: Facts;
  clock: Clock;
  tracker: StatusTracker;
}

/** The app's next token may be valid, or be allowed more. */
const isAboutToken = (error: unknown) => hasCode(error, 'unauthorized', 'forbidden');

/** Sends a request with its credential, account, lineage and timeouts, and turns any failure into a `SynclineError`. */
export class Http {
  readonly lineage: Lineage;
  /** The tenant that the credential belongs to, by the last reply that named one. */
  account: string | undefined;
  /** The server has refused a cursor, or been away, so it may have lost attachments. The uploader clears this. */
  mayBeRestored = false;
  /** Changes when the server has found more damaged attachments. */
  damage: string | undefined;
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.lineage = new Lineage(parts.facts);
  }

  /** The same device's way to another group, or with another credential. */
  with(settings: Settings): Http {
    return new Http({ ...this.#parts, settings });
  }

  async send(call: Call, signal: AbortSignal, mayRenew = this.#parts.settings.credential.canRenew): Promise<void> {
    try {
      await withController(signal, (controller) => this.#attempt(call, controller));
    } catch (error) {
      throwIfAborted(signal);
      if (mayRenew && isAboutToken(error)) return this.send(call, signal, false);
      const { status = 500 } = error as SynclineError;
      this.mayBeRestored ||= status >= 500 || hasCode(error, 'cursor-invalid');
      this.#parts.tracker.update({ connection: status < 500 ? 'online' : 'offline' });
      throw error;
    }
  }

  async #attempt(call: Call, controller: AbortController): Promise<void> {
    const { settings, clock, tracker } = this.#parts;
    const { fetch, credential, groupUrl, timeoutMs } = settings;
    const { method, path, type, body = null, idleTimeoutMs = timeoutMs, onChunk } = call;
    const { signal } = controller;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const withTimeout = <T>(ms: number, step: Promise<T>): Promise<T> => {
      const onTimeout = () =>
        abort(controller, new SynclineError('offline', `No answer came for ${Math.round(ms)} ms.`));
      clearTimeout(timer);
      timer = setTimeout(onTimeout, Math.min(ms, LONGEST_TIMER_MS));
      return abortable(step, signal);
    };
    try {
      const token = await withTimeout(timeoutMs, credential.token());
      const sentAt = clock.now();
      const lineage = this.lineage.current;
      const response = await withTimeout(
        timeoutMs + (body?.length ?? 0) / SLOW_UPLOAD_BYTES_PER_MS,
        fetch(path ? `${groupUrl}/${path}` : groupUrl, {
          method,
          headers: this.#headersOf(call, token, lineage),
          body,
          signal,
        }),
      );
      clock.observe(Number(response.headers.get(TIME_HEADER) ?? Number.NaN), sentAt);
      const refusal = response.ok ? undefined : refusalOf(response, await withTimeout(timeoutMs, response.text()));
      // The group that has taken a deleted one's name is not the device's.
      if (refusal?.code !== 'group-deleted') this.#learn(response.headers, lineage);
      if (refusal) {
        if (refusal.serverTime) clock.observe(Date.parse(refusal.serverTime), sentAt);
        if (isAboutToken(refusal)) credential.forget(token);
        throw refusal;
      }
      if (response.status !== 204 && !response.headers.get('content-type')?.startsWith(type)) {
        throw new SynclineError('bad-reply', `The reply is not ${type}. Is url a Syncline server?`);
      }
      tracker.update({ connection: 'online' });
      // React Native's `fetch` has no stream.
      if (!response.body) return onChunk(new Uint8Array(await withTimeout(timeoutMs, response.arrayBuffer())));
      const reader = response.body.getReader();
      for (;;) {
        const { done, value } = await withTimeout(idleTimeoutMs, reader.read());
        if (done) return;
        onChunk(value);
      }
    } catch (error) {
      // Abort the request, so that a partly read reply does not keep its connection open.
      controller.abort();
      throw withCode('offline', 'The server could not be reached', error);
    } finally {
      clearTimeout(timer);
    }
  }

  #learn(headers: Headers, namedLineage: string): void {
    const { facts, tracker } = this.#parts;
    const account = headers.get(ACCOUNT_HEADER);
    const lineage = headers.get(LINEAGE_HEADER);
    this.account = account ?? this.account;
    if (account === null || account !== (facts.account ?? account)) return;
    tracker.update({ access: ACCESS_LEVELS.find((level) => level === headers.get(ACCESS_HEADER)) });
    this.damage = headers.get(DAMAGE_HEADER) ?? this.damage;
    if (lineage && this.lineage.current === namedLineage) this.lineage.current = lineage;
  }

  #headersOf({ type, body, headers }: Call, token: string, lineage: string): Record<string, string> {
    const { account } = this.#parts.facts;
    return {
      authorization: `Bearer ${token}`,
      accept: type,
      ...(body && { 'content-type': type }),
      ...(account && { [ACCOUNT_HEADER]: account }),
      ...(lineage && { [LINEAGE_HEADER]: lineage }),
      ...headers,
    };
  }
}
