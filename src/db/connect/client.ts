/** node-postgres's client, taught to notice a query that is overdue, and to cancel one safely. */
import type { EventEmitter } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import pgPromise from 'pg-promise';
import type { Prepared } from '../statements/batch.ts';
import { type ConnectionTarget, tryInTurn } from './connection-settings.ts';

/** The parts of node-postgres's client that are used here. pg-promise's types leave most of them out. */
interface DriverClient extends EventEmitter {
  connection: EventEmitter & { stream: Duplex };
  host: string;
  port: number;
  processID: number;
  secretKey: number;
  connect(): Promise<void>;
  end(): Promise<void>;
  getTypeParser(type: number): (text: string) => unknown;
  setTypeParser(type: number, parse: (text: string) => unknown): void;
  query(...query: unknown[]): Promise<unknown>;
}

const driver = pgPromise().pg as unknown as {
  Client: new (settings: object) => DriverClient;
  utils: { prepareValue(value: unknown): unknown };
};
// By the ids of bigint, timestamptz, json and jsonb. A program that starts a server may have changed the global ones.
const PARSERS = { 20: Number, 1184: (text: string) => new Date(text), 114: JSON.parse, 3802: JSON.parse };
const CANCEL_REQUEST = 80_877_102;
const SETTINGS = {
  application_name: 'syncline',
  keepAlive: true,
  // The system's own delay is two hours, for which a connection to a host that has vanished would look alive.
  keepAliveInitialDelayMillis: 10_000,
  connectionTimeoutMillis: 5000,
  sslnegotiation: 'postgres',
};

export class Client extends driver.Client {
  /** How long a query may go unanswered before `onOverdue` is called. A dropped connection gives no other sign. */
  timeoutMs = 5000;
  onOverdue = (): unknown => this.socket.destroy(new Error(`no answer for ${this.timeoutMs / 1000} s`));
  isStandby = false;
  /** Once set, the client sends nothing more, so a cancel that arrives late cannot hit a later COMMIT. */
  isCancelled = false;
  /** What PostgreSQL has yet to answer. */
  running: 'nothing' | 'statement' | 'commit' = 'nothing';
  /** Citus only warns if a worker fails in a commit's second phase. Nobody can read that commit until it is back. */
  hasUnfinishedCommit = false;
  readonly prepared: Prepared = new Map();
  readonly prepareValue = driver.utils.prepareValue;
  #watchdog: NodeJS.Timeout | undefined;
  #sentAt = 0;

  constructor({ connectionString, readTls }: ConnectionTarget) {
    super({ ...SETTINGS, connectionString, ssl: readTls?.() ?? false });
    for (const [type, parse] of Object.entries(PARSERS)) this.setTypeParser(Number(type), parse);
    // node-postgres leaves the socket open after a failed login, and PostgreSQL would wait a minute for it.
    for (const source of [this, this.connection]) source.on('error', () => this.socket.destroy());
    for (const event of ['drain', 'end']) this.on(event, () => this.#expect('nothing'));
    this.on('notice', ({ routine }: { routine?: string }) => {
      this.hasUnfinishedCommit ||= routine === 'FinishRemoteTransactionCommit';
    });
    this.connection.on('parameterStatus', (status: { parameterName: string; parameterValue: string }) => {
      if (status.parameterName === 'in_hot_standby') this.isStandby = status.parameterValue === 'on';
    });
  }

  get socket(): Duplex {
    return this.connection.stream;
  }

  unansweredMs(): number {
    return this.running === 'nothing' ? 0 : performance.now() - this.#sentAt;
  }

  /** pg-promise sends its COMMIT as text, and a batch says whether it holds one. */
  override query(query: string | { commits?: boolean }, ...rest: unknown[]): Promise<unknown> {
    if (this.isCancelled) this.socket.destroy();
    this.#expect((typeof query === 'string' ? /^commit$/i.test(query) : query.commits) ? 'commit' : 'statement');
    this.#sentAt = performance.now();
    return super.query(query, ...rest);
  }

  /**
   * Asks PostgreSQL to stop the running statement, but never a COMMIT. Cancelled while it waits for a standby, a
   * commit becomes visible, and a repeat of its request would acknowledge what the standby lacks.
   */
  cancelStatement(): void {
    if (this.running !== 'statement' || this.isCancelled) return;
    this.isCancelled = true;
    const request = Buffer.alloc(16);
    for (const [index, word] of [16, CANCEL_REQUEST, this.processID, this.secretKey].entries())
      request.writeInt32BE(word, index * 4);
    const { host, port } = this;
    const socket = connect(host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : { host, port });
    // If this is lost, a write ends at its own timeout, and a plain read runs to its end.
    socket.on('error', () => {}).setTimeout(SETTINGS.connectionTimeoutMillis, () => socket.destroy());
    socket.unref().resume().write(request);
  }

  /** Closes the connection, and leaves its backend to whatever it waits for. */
  abandon(): void {
    this.isCancelled = true;
    this.socket.destroy();
  }

  #expect(running: Client['running']): void {
    this.running = running;
    clearTimeout(this.#watchdog);
    if (running !== 'nothing') this.#watchdog = setTimeout(() => this.onOverdue(), this.timeoutMs).unref();
  }
}

/** Opens a connection outside the pool. */
export function connectAlone(targets: ConnectionTarget[]): Promise<Client> {
  return tryInTurn(targets, async (target) => {
    const client = new Client(target);
    await client.connect();
    return client;
  });
}
