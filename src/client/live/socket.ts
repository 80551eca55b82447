/** One WebSocket to a server, which carries the watches of all the program's replicas. */
import type { ProblemCode } from '../../protocol/problem.ts';
import { SynclineError } from '../errors.ts';
import { type GroupSummary, HEARTBEAT_MS } from '../net/api.ts';
import type { Settings, WebSocketClass } from '../options.ts';
import { abortable, LONGEST_TIMER_MS } from '../waiting.ts';

type Frame =
  | ({ type: 'change'; id: number } & GroupSummary)
  | { type: 'ended'; id: number; status: number; code: ProblemCode; detail: string; retryAfterSeconds?: number }
  | { type: 'heartbeat'; id?: undefined };

interface Watch {
  group: string;
  token: string;
  onChange(summary: GroupSummary): void;
  onEnd(reason: SynclineError): void;
}

/** The server's limit for one socket. */
const MAX_WATCHES = 100;

const openSockets = new Set<SharedSocket>();

/** Calls `onChange` with the group's state, and again after each change. It only ends by rejecting. */
export async function watchGroup(
  Socket: WebSocketClass,
  { liveUrl, group, timeoutMs }: Settings,
  token: string,
  onChange: Watch['onChange'],
  signal: AbortSignal,
): Promise<never> {
  const hasRoom = (shared: SharedSocket) => shared.Socket === Socket && shared.url === liveUrl && !shared.isFull;
  const socket = [...openSockets].find(hasRoom) ?? new SharedSocket(Socket, liveUrl, timeoutMs);
  let id = 0;
  const ended = new Promise<never>((_, onEnd) => {
    id = socket.add({ group, token, onChange, onEnd });
  });
  return abortable(ended, signal).finally(() => socket.remove(id));
}

class SharedSocket {
  readonly Socket: WebSocketClass;
  readonly url: string;
  readonly #socket: InstanceType<WebSocketClass>;
  readonly #watches = new Map<number, Watch>();
  #lastId = 0;
  #state: 'connecting' | 'open' | 'closed' = 'connecting';
  #silence: ReturnType<typeof setTimeout> | undefined;

  constructor(Socket: WebSocketClass, url: string, timeoutMs: number) {
    const socket = new Socket(url);
    this.Socket = Socket;
    this.url = url;
    this.#socket = socket;
    openSockets.add(this);
    this.#expectWithin(timeoutMs);
    socket.addEventListener('open', () => {
      if (this.#state === 'closed') return;
      this.#state = 'open';
      this.#expectWithin(timeoutMs);
      for (const [id, watch] of this.#watches) this.#start(id, watch);
    });
    socket.addEventListener('message', ({ data }) => {
      if (this.#state === 'closed') return;
      this.#expectWithin(HEARTBEAT_MS + timeoutMs);
      this.#receive(data);
    });
    socket.addEventListener('error', () => this.#close('The WebSocket failed.'));
    socket.addEventListener('close', ({ code }) => this.#close(`The WebSocket was closed (${code}).`));
  }

  get isFull(): boolean {
    return this.#watches.size >= MAX_WATCHES;
  }

  add(watch: Watch): number {
    const id = ++this.#lastId;
    this.#watches.set(id, watch);
    if (this.#state === 'open') this.#start(id, watch);
    return id;
  }

  remove(id: number): void {
    this.#watches.delete(id);
    if (this.#watches.size === 0) this.#close('No group is watched.');
    else if (this.#state === 'open') this.#socket.send(JSON.stringify({ type: 'unwatch', id }));
  }

  #start(id: number, { group, token }: Watch): void {
    this.#socket.send(JSON.stringify({ type: 'watch', id, group, token, messages: true }));
  }

  #receive(data: string): void {
    try {
      const frame: Frame = JSON.parse(data);
      const watch = this.#watches.get(frame.id ?? 0);
      if (frame.type === 'change') watch?.onChange(frame);
      if (frame.type !== 'ended') return;
      const { status, code, detail, retryAfterSeconds } = frame;
      const retryAfterMs = retryAfterSeconds && retryAfterSeconds * 1000;
      watch?.onEnd(new SynclineError(code, detail, { status, retryAfterMs }));
    } catch {
      this.#close('The WebSocket sent something that Syncline does not.');
    }
  }

  #expectWithin(ms: number): void {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(
      () => this.#close(`The WebSocket was silent for ${ms} ms.`),
      Math.min(ms, LONGEST_TIMER_MS),
    );
  }

  #close(reason: string): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    clearTimeout(this.#silence);
    openSockets.delete(this);
    this.#socket.close();
    for (const watch of this.#watches.values()) watch.onEnd(new SynclineError('offline', reason));
  }
}
