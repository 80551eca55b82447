import type { Message } from '../../protocol/page.ts';
import { type ErrorCode, SynclineError } from '../errors.ts';
import type { Keychain } from '../keys/keychain.ts';
import { nodeOf } from '../log/clock.ts';
import type { Ledger } from '../log/ledger.ts';
import type { StatusTracker } from '../status.ts';
import { SetAside } from './set-aside.ts';

/** Knows which unsent messages are to be sent now, and which are set aside so that the others can go. */
export class Outbox {
  /**
   * How the device differs from the server, if that is by lost messages which it may not upload. While the difference
   * stays this, it has all that the server does, and need not read the log again.
   */
  surplus = '';
  readonly #ledger: Ledger;
  readonly #tracker: StatusTracker;
  readonly #keychain: Keychain;
  readonly #refused: SetAside;

  constructor(ledger: Ledger, tracker: StatusTracker, keychain: Keychain, deviceTime: () => number) {
    this.#ledger = ledger;
    this.#tracker = tracker;
    this.#keychain = keychain;
    this.#refused = new SetAside(deviceTime);
  }

  get onlyReads(): boolean {
    return this.#tracker.current.access === 'read';
  }

  /** Whether a device that differs from the server by this has all that it can get, and has sent all that it may. */
  isInStep(difference: string): boolean {
    return difference === '' || (difference === this.surplus && this.onlyReads);
  }

  /** Returns the messages to send now, in timestamp order. */
  async due(): Promise<Message[]> {
    const unsent = this.#ledger.unsentMessages();
    await this.#screen(unsent);
    return unsent.filter(({ timestamp }) => !this.reasonToWait(timestamp));
  }

  /** The code with which a message was set aside, unless it is time to try it again. */
  reasonToWait(timestamp: string): ErrorCode | undefined {
    const code = this.#refused.codeOf(timestamp);
    if (code === 'forbidden' && !this.onlyReads) return undefined;
    return code === 'wrong-key' || this.#refused.isResting(timestamp) ? code : undefined;
  }

  has(timestamp: string): boolean {
    return this.#refused.codeOf(timestamp) !== undefined;
  }

  setAside(messages: readonly Message[], code: ErrorCode): void {
    for (const { timestamp } of messages) this.#refused.add(timestamp, code);
    this.show();
  }

  /** Sets aside what was sealed under a key that is not the group's, since no other device could read it. */
  async #screen(unsent: Message[]): Promise<void> {
    // A node id belongs to one opening of a replica, and so to one set of keys. One message speaks for them all.
    const samples = [...new Map(unsent.map((message) => [nodeOf(message.timestamp), message])).values()];
    const contents = await this.#keychain.open(samples);
    const foreignNodes = new Set(samples.filter((_, at) => !contents[at]).map(({ timestamp }) => nodeOf(timestamp)));
    const isForeign = (timestamp: string) => foreignNodes.has(nodeOf(timestamp));
    const wasForeign = (timestamp: string) => this.#refused.codeOf(timestamp) === 'wrong-key';

    this.#refused.keep((timestamp) => !wasForeign(timestamp) || isForeign(timestamp));
    this.show();
    const found = unsent.filter(({ timestamp }) => isForeign(timestamp) && !wasForeign(timestamp));
    if (found.length === 0) return;
    this.setAside(found, 'wrong-key');
    const detail = 'Some unsent messages were written under another key, and are held back. status.refused lists them.';
    this.#tracker.fail(new SynclineError('wrong-key', detail));
  }

  /** Brings the status up to date. */
  show(): void {
    const { unsent } = this.#ledger;
    this.#refused.keep((timestamp) => unsent.has(timestamp));
    const refused =
      this.#refused.listIfChanged()?.map(([timestamp, code]) => ({ timestamp, code })) ?? this.#tracker.current.refused;
    this.#tracker.update({ pending: unsent.size, refused });
  }
}
