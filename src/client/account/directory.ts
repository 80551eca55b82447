/** Which groups the user has, by the server's last word, and which of them have a store on this device. */
import { ACCESS_LEVELS } from '../../protocol/headers.ts';
import { MiB } from '../../protocol/limits.ts';
import { hasCode, isTransient, wrongAccount } from '../errors.ts';
import { withoutRetries } from '../keys/latest.ts';
import { reconcileKeyring } from '../keys/reconcile.ts';
import { Listeners } from '../listeners.ts';
import type { Directory as Saved } from '../log/change.ts';
import { readJson } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import type { ReplicaInternals } from '../replica.ts';
import { backgroundTimer, Queue } from '../waiting.ts';

const POLL_MS = 5000;
/** A new passphrase makes a rotation due in every group, and each change of the account waits for a listing. */
const MOST_ROTATIONS = 5;

type Listed = NonNullable<Saved['listed']>;

interface Listing {
  user: string;
  keyringTag: string | null;
  groups: Listed;
}

export const readListing = (task: Task) =>
  readJson(task, { method: 'GET', path: '' }, 2 * MiB, (listing: Listing) => {
    const isWhole = listing.groups.every(
      ({ group, access }) => typeof group === 'string' && ACCESS_LEVELS.includes(access),
    );
    if (typeof listing.user === 'string' && isWhole) return listing;
    throw new Error('it is not an account.');
  });

const byGroup = (groups: Listed) => new Map(groups.map((one) => [one.group, one]));

interface Parts {
  /** The account's own replica, which has its keyring and no messages. */
  home: ReplicaInternals;
  user: string;
  settleAccount(): Promise<unknown>;
  open(group: string): Promise<ReplicaInternals>;
}

export class Directory {
  readonly #parts: Parts;
  readonly #listeners: Listeners<[]>;
  readonly #refreshes = new Queue();
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** What the listeners have last heard of. Another tab may have saved a later listing. */
  #announced: string;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#listeners = new Listeners(parts.home.device.tracker.report);
    this.#announced = this.#summary();
    parts.home.device.tracker.listeners.add(() => this.#announce());
  }

  get saved(): Saved {
    return this.#parts.home.device.journal.ledger.facts.directory ?? {};
  }

  /** Called before a group's store is opened, so that a wipe finds it. */
  async noteHeld(group: string): Promise<void> {
    if (this.saved.held?.includes(group)) return;
    await this.#save(({ held = [] }) => ({ held: [...new Set([...held, group])] }));
  }

  /** The server is asked every few seconds while anyone listens. */
  subscribe(listener: () => unknown): () => void {
    const unsubscribe = this.#listeners.add(listener);
    const poll = async () => {
      await this.refresh().catch(() => {});
      const isWanted = this.#listeners.size > 0 && !this.#parts.home.device.journal.isClosed;
      this.#timer = isWanted ? backgroundTimer(poll, POLL_MS) : undefined;
    };
    this.#timer ??= backgroundTimer(poll, 0);
    return unsubscribe;
  }

  /**
   * Also settles each keyring that has changed or gone. After a restore from backup that puts back groups which the app
   * would never open again, since they are not listed.
   */
  refresh(): Promise<Listed> {
    const { home, settleAccount } = this.#parts;
    const read = () => home.scheduler.run((task) => readListing(withoutRetries(task)));
    // A refusal is final, and the keyring's own sync reports it.
    const unlessRefused = (error: unknown) =>
      isTransient(error) || hasCode(error, 'closed') ? Promise.reject(error) : undefined;
    return this.#refreshes.run(async () => {
      let listing = await read().catch((error) =>
        hasCode(error, 'wrong-account') ? settleAccount().then(read) : Promise.reject(error),
      );
      if (listing.user !== this.#parts.user) throw wrongAccount();
      if (listing.keyringTag !== (await home.device.keychain.stored())?.tag)
        listing = await settleAccount().catch(unlessRefused).then(read);
      const { listed = [], held = [] } = this.saved;
      const before = byGroup(listed);
      const now = byGroup(listing.groups);
      const putOff = new Map<string, Listed[number]>();
      let hasSettled = false;
      let rotations = 0;
      for (const group of held) {
        const was = before.get(group);
        const is = now.get(group);
        if (JSON.stringify(was) === JSON.stringify(is)) continue;
        // It is saved as it was, so the next listing takes it up. A write makes its own group's rotation first.
        if (was && was.keyringTag === is?.keyringTag && ++rotations > MOST_ROTATIONS) putOff.set(group, was);
        else hasSettled = (await this.#settle(group, is).catch(unlessRefused)) || hasSettled;
      }
      const { groups } = hasSettled ? await read() : listing;
      await this.#save(() => ({ listed: groups.map((one) => putOff.get(one.group) ?? one) }));
      return groups;
    });
  }

  /** Resolves to false if the device already has the listed keyring, as after its own change. */
  async #settle(group: string, listed: Listed[number] | undefined): Promise<boolean> {
    const { device, scheduler } = await this.#parts.open(group);
    if (listed && !listed.isRotationDue && listed.keyringTag === (await device.keychain.stored())?.tag) return false;
    await scheduler.run((task) => reconcileKeyring(withoutRetries(task)));
    return true;
  }

  async #save(decide: (saved: Saved) => Saved): Promise<void> {
    await this.#parts.home.device.journal.commit(() => {
      const directory = { ...this.saved, ...decide(this.saved) };
      return JSON.stringify(directory) === JSON.stringify(this.saved) ? undefined : { directory };
    });
    this.#announce();
  }

  #summary(): string {
    return JSON.stringify([this.saved.listed, this.#parts.home.device.keychain.isLockedOut]);
  }

  #announce(): void {
    const summary = this.#summary();
    if (summary === this.#announced) return;
    this.#announced = summary;
    this.#listeners.call();
  }
}
