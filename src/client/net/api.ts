/** The routes that a replica uses. */
import { joinBytes } from '../../protocol/bytes.ts';
import type { CarriedPage } from '../../protocol/carried-page.ts';
import type { Upkeep } from '../../protocol/keyring/link.ts';
import { KiB, MiB } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/page.ts';
import type { SyncSummary } from '../../protocol/sync-body.ts';
import { PROTOBUF_TYPE, requestFields, summaryReader } from '../../protocol/sync-protobuf.ts';
import { parseJson, utf8 } from '../bytes.ts';
import { hasCode, SynclineError, withCode } from '../errors.ts';
import { decodeMessages, encodeMessages } from '../log/wire.ts';
import type { Call } from './http.ts';
import { retrying, type Task } from './retry.ts';

/** These caps bound memory. They are far above any reply that the server's limits allow. */
const MAX_REPLY_BYTES = 64 * MiB;
const MAX_SMALL_REPLY_BYTES = 32 * KiB;
export const HEARTBEAT_MS = 15_000;

/** What the server says a group holds. */
export interface GroupSummary {
  count: number;
  hash: number;
  /** In a watch's change, if its messages are few. */
  page?: CarriedPage | undefined;
}

export interface SyncReply extends SyncSummary {
  messages: Message[];
}

export interface ServerKeyring {
  version: number;
  tag: string;
  /** In base64. */
  keyring: string;
  upkeep?: Upkeep | undefined;
}

function parseReply<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw withCode('bad-reply', 'The reply makes no sense', error);
  }
}

export async function readReply(
  { http, signal }: Task,
  call: Omit<Call, 'onChunk'>,
  mostBytes: number,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const onChunk = (chunk: Uint8Array) => {
    size += chunk.length;
    if (size > mostBytes) throw new SynclineError('bad-reply', 'The reply is too large to be a real one.');
    chunks.push(chunk);
  };
  await http.send({ ...call, onChunk }, signal);
  return joinBytes(chunks);
}

/** Retries, since nothing about such a request changes between tries. */
export function readJson<Json, T>(
  task: Task,
  call: Omit<Call, 'onChunk' | 'type'>,
  mostBytes: number,
  read: (json: Json) => T,
) {
  return retrying(task, async () => {
    const body = await readReply(task, { ...call, type: 'application/json' }, mostBytes);
    return parseReply(() => read(parseJson(body)));
  });
}

interface SyncRequest {
  sent: readonly Message[];
  cursor: string | undefined;
  limit: number;
}

export async function postSync(task: Task, request: SyncRequest, headers: Call['headers']): Promise<SyncReply> {
  const body = joinBytes([encodeMessages(request.sent), ...requestFields(request)]);
  const bytes = await readReply(
    task,
    { method: 'POST', path: 'sync', type: PROTOBUF_TYPE, body, headers },
    MAX_REPLY_BYTES,
  );
  return parseReply(() => {
    const { summary, readField } = summaryReader();
    const reply = { messages: decodeMessages(bytes, readField), ...summary };
    // A protobuf reply that is cut off between two fields still decodes, so check that it is complete.
    if (reply.cursor === '') throw new Error('it has no cursor.');
    if (reply.inserted + reply.duplicates !== request.sent.length) throw new Error('it does not count what was sent.');
    if (reply.hasMore && reply.cursor === request.cursor) throw new Error('its cursor has not moved.');
    return reply;
  });
}

function checkKeyring({ version, tag, keyring, upkeep }: ServerKeyring): ServerKeyring {
  if (Number.isInteger(version) && /^[\da-f]{32}$/.test(tag) && typeof keyring === 'string')
    return {
      version,
      tag,
      keyring,
      upkeep: { erased: [...(upkeep?.erased ?? [])], renew: [...(upkeep?.renew ?? [])] },
    };
  throw new Error('it is not a keyring.');
}

export async function getKeyring(task: Task, headers?: Call['headers']): Promise<ServerKeyring | undefined> {
  try {
    return await readJson(task, { method: 'GET', path: 'keyring', headers }, MAX_REPLY_BYTES, checkKeyring);
  } catch (error) {
    if (hasCode(error, 'no-keyring')) return undefined;
    throw error;
  }
}

export function putKeyring(
  task: Task,
  keyring: string,
  replaced: ServerKeyring | undefined,
  headers?: Call['headers'],
): Promise<ServerKeyring> {
  const body = utf8(JSON.stringify({ replaces: replaced?.version ?? 0, keyring }));
  const read = (stored: ServerKeyring) => checkKeyring({ ...stored, keyring });
  return readJson(task, { method: 'PUT', path: 'keyring', body, headers }, MAX_SMALL_REPLY_BYTES, read);
}

function postJson<Reply>(task: Task, path: string, json: object): Promise<Reply> {
  const call = { method: 'POST', path, body: utf8(JSON.stringify(json)) } as const;
  return readJson(task, call, MAX_SMALL_REPLY_BYTES, (reply: Reply) => reply);
}

/** Begins a log that is to replace the group's, up to `cursor`. */
export async function startCompaction(task: Task, cursor: string) {
  const { id } = await postJson<{ id: string }>(task, 'compactions', { cursor });
  const path = `compactions/${encodeURIComponent(id)}`;
  return {
    async send(messages: Message[]): Promise<void> {
      const body = encodeMessages(messages);
      const headers = { 'content-type': PROTOBUF_TYPE };
      const call = { method: 'POST', path: `${path}/messages`, type: 'application/json', body, headers } as const;
      await readReply(task, call, MAX_SMALL_REPLY_BYTES);
    },
    commit: (count: number) => postJson<GroupSummary>(task, `${path}/commit`, { cursor, count }),
  };
}

/** Follows the event stream until it ends. */
export function followEvents({ http, settings, signal }: Task, onChange: (summary: GroupSummary) => void) {
  const text = new TextDecoder();
  let unfinished = '';
  // The server writes a change in one way only. A general parser would take the browser bundle over its limit.
  const onChunk = (chunk: Uint8Array) => {
    const events = (unfinished + text.decode(chunk, { stream: true })).split('\n\n');
    unfinished = events.pop() as string;
    for (const event of events) {
      const [, data] = /^event: change\ndata: (.*)/m.exec(event) ?? [];
      if (data) onChange(parseReply(() => JSON.parse(data)));
    }
  };
  const idleTimeoutMs = HEARTBEAT_MS + settings.timeoutMs;
  return http.send(
    { method: 'GET', path: 'events?messages=true', type: 'text/event-stream', idleTimeoutMs, onChunk },
    signal,
  );
}
