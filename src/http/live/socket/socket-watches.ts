import { Problem } from '../../../protocol/problem.ts';
import type { Credential } from '../../../tenants/credentials/credentials.ts';
import type { Services } from '../../services.ts';
import type { Transport, Watch } from '../streams/watch.ts';
import type { Admission } from './admission.ts';
import type { Connection } from './connection.ts';
import type { ClientFrame, Closing, WatchFrame } from './frames.ts';

const MAX_WATCHES = 100;
const MAX_STARTING = 8;
/** A refused watch keeps its turn for this long, since no rate limit counts a frame with a bad token. */
const REFUSAL_PAUSE_MS = 100;

const TOO_MANY = new Problem('rate-limited', `A socket holds at most ${MAX_WATCHES} watches. Open another.`, {
  retryAfterSeconds: 10,
});

interface Entry {
  /** Unset while the token is being checked. */
  watch?: Watch;
}

/** The watches of one socket, by the ids that its client gave them. */
export class SocketWatches {
  readonly #connection: Connection;
  readonly #services: Pick<Services, 'streams' | 'sockets' | 'stopping'>;
  readonly #admission: Admission;
  readonly #entries = new Map<number, Entry>();
  readonly #accepted = new Set<number>();
  readonly #waiting: ClientFrame[] = [];
  #starting = 0;

  constructor(connection: Connection, services: Services, admission: Admission) {
    this.#connection = connection;
    this.#services = services;
    this.#admission = admission;
  }

  receive(frame: ClientFrame | Closing): void {
    if ('reason' in frame) this.#connection.close(frame);
    else this.#waiting.push(frame);
    this.#handleWaiting();
  }

  stopAll(): void {
    for (const id of this.#entries.keys()) this.#remove(id);
  }

  #handleWaiting(): void {
    const { isOpen, socket } = this.#connection;
    if (!isOpen) this.#waiting.length = 0;
    while (this.#starting < MAX_STARTING) {
      const frame = this.#waiting.shift();
      if (!frame) break;
      this.#remove(frame.id);
      if (frame.type === 'watch') void this.#start(frame);
    }
    // Nothing more is read while frames wait, so they take no more memory than what has been read already.
    if (this.#waiting.length > 0) socket.pause();
    else if (socket.isPaused) socket.resume();
  }

  async #start({ id, group, token, messages }: WatchFrame): Promise<void> {
    const entry: Entry = {};
    this.#entries.set(id, entry);
    // A later frame with the same id may replace or remove this watch at any await.
    const isCurrent = () => this.#entries.get(id) === entry;
    let credential: Credential | undefined;
    this.#starting++;
    try {
      if (this.#entries.size > MAX_WATCHES) throw TOO_MANY;
      credential = await this.#admission.authenticate(token);
      await this.#admission.authorize(credential, group);
      if (!isCurrent()) return;
      const transport = this.#transportFor(id, group);
      const { watch, started } = this.#services.streams.watch(credential, group, transport, messages);
      entry.watch = watch;
      await started;
    } catch (error) {
      const refusal = this.#admission.noteRefusal(error, group, credential);
      if (isCurrent()) this.#end(id, refusal);
      await new Promise((resolve) => setTimeout(resolve, REFUSAL_PAUSE_MS));
    } finally {
      this.#starting--;
      this.#handleWaiting();
    }
  }

  #transportFor(id: number, group: string): Transport {
    return {
      open: () => {
        this.#accepted.add(id);
        this.#services.sockets.setWatched(this.#connection, true);
      },
      send: ({ count, hash, page }, onSent) => {
        const carried = this.#connection.isBehind ? undefined : page;
        this.#connection.send({ type: 'change', id, group, count, hash, page: carried }, onSent);
      },
      end: (reason) => this.#end(id, reason),
    };
  }

  #end(id: number, { status, code, message: detail, retryAfterSeconds }: Problem): void {
    // A server that is stopping closes the whole socket, which says it for every watch.
    if (this.#services.stopping.aborted) return;
    this.#remove(id);
    this.#connection.send({ type: 'ended', id, status, code, detail, retryAfterSeconds });
  }

  #remove(id: number): void {
    this.#entries.get(id)?.watch?.stop();
    this.#entries.delete(id);
    if (this.#accepted.delete(id)) this.#services.sockets.setWatched(this.#connection, this.#accepted.size > 0);
  }
}
