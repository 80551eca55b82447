import { KEYRING_HEADER, NO_KEYRING } from '../../protocol/headers.ts';
import type { Message } from '../../protocol/page.ts';
import { SynclineError } from '../errors.ts';
import type { Ledger } from '../log/ledger.ts';
import { despiteRewrites, type LogReader, type Span } from '../log/reader.ts';
import type { Settings } from '../options.ts';
import { Queue } from '../waiting.ts';
import { type GroupKey, keysMissingFrom, toKept } from './aes.ts';
import { type Cipher, createCipher, type PlainMessage, type RotatingCipher } from './cipher.ts';
import { type Keyring, type Opened, openStored, readKeyring, supersedes } from './keyring.ts';
import type { Role } from './role.ts';
import type { Password } from './secrets.ts';
import type { Way } from './ways.ts';

/** The right key opens the first message, so few are tried at a time. */
const TRIED_AT_ONCE = 32;

/** What the device made of the server's keyring when it last read it. */
interface Verdict {
  tag: string | undefined;
  /** Why the device may upload nothing beside this keyring. */
  obstacle?: SynclineError | undefined;
}

interface Parts {
  settings: Settings;
  ledger: Ledger;
  reader: LogReader;
  onChange(hasMoreKeys: boolean): void;
}

/** The keys that a device holds, and whether they are the group's. */
export class Keychain implements Cipher {
  readonly role: Role;
  /** All of the group's keys that the device knows. The last one seals. */
  keys: readonly GroupKey[] = [];
  /** The keyring that the last of them came from. */
  opened: Opened | undefined;
  /** What the app may keep, to open the same slot again. */
  key: CryptoKey | undefined;
  /** Those that this opening was given. They upgrade a keyring, and open one that was made apart with the same. */
  passwords: Password[] = [];
  /** The stored keyring has no slot of this device's. */
  hasLostSlot = false;
  /** Whether this opening has read the server's log to its end. */
  hasReadLog = false;
  readonly #parts: Parts;
  readonly #following = new Queue();
  /** The app's `key`. Until the server shows that it only opens a slot, the device may have sealed with it. */
  #given: GroupKey | undefined;
  #cipher: RotatingCipher;
  #followed: string | undefined;
  #stored: { text: string; keyring: Promise<Keyring> } | undefined;
  #verdict: (Verdict & { stored: string | undefined }) | undefined;
  #hasOpened = false;
  /** The confirmed messages that are known not to open. */
  #tried = { to: 0, generation: '' };

  constructor(parts: Parts) {
    this.#parts = parts;
    this.role = parts.settings.role;
    this.#cipher = createCipher(parts.settings.crypto, []);
  }

  get isPlain(): boolean {
    return this.keys.length === 0;
  }

  /** Whether the group is known to be encrypted, though the replica is not. */
  get lacksSecret(): boolean {
    return this.isPlain && (this.verdict?.tag !== undefined || this.#parts.ledger.facts.hasCiphertext === true);
  }

  get isLockedOut(): boolean {
    const { membership } = this.role;
    return membership ? membership.isLockedOut() : this.hasLostSlot || this.verdict?.obstacle?.code === 'locked-out';
  }

  get overhead(): number {
    return this.#cipher.overhead;
  }

  /** It lasts until the store has another keyring. */
  get verdict(): Verdict | undefined {
    return this.#verdict?.stored === this.#parts.ledger.facts.keyring ? this.#verdict : undefined;
  }

  set verdict(verdict: Verdict | undefined) {
    this.#verdict = verdict && { ...verdict, stored: this.#parts.ledger.facts.keyring };
    this.#parts.onChange(false);
  }

  /** How the device opens a later keyring by itself. */
  get ways(): Way[] {
    if (this.role.membership) return [this.role.membership.find];
    return [...(this.opened?.opener ? [this.opened.opener] : this.keys), ...this.passwords];
  }

  /** The device's keys that `keys` lack. */
  keysBeyond(keys: readonly GroupKey[]): GroupKey[] {
    return keysMissingFrom(keys, this.keys);
  }

  /** Seals with `key`, for a group that has no keyring as far as the device knows. */
  holdKey(key: GroupKey, { mayBeUnlock = false } = {}): Promise<void> {
    if (mayBeUnlock) this.#given = key;
    return this.#hold([key], undefined);
  }

  /** Seals with the keyring's newest key from now on, and forgets no other. */
  hold(opened: Opened, more: readonly GroupKey[] = []): Promise<void> {
    const own = this.opened ? this.keys : this.keys.filter((key) => key !== this.#given);
    return this.#hold([...keysMissingFrom(opened.keys, [...more, ...own]), ...opened.keys], opened);
  }

  /** Like `hold`, but never goes back, as a reply that was slow to arrive would have it. */
  advanceTo(opened: Opened): Promise<void> {
    return this.#following.run(async () => {
      await this.requireNoLaterThan(opened.keyring as Keyring);
      await this.hold(opened);
    });
  }

  /** A keyring that lacks a removal which the device has seen must get none of the keys that followed it. */
  async requireNoLaterThan(keyring: Keyring): Promise<void> {
    if (supersedes(keyring, await this.latest())) return;
    throw new SynclineError('keyring-changed', 'The device has got a later keyring meanwhile.');
  }

  /** The stored keyring, or one that follows it and has yet to be mended. */
  async latest(): Promise<Keyring | undefined> {
    const stored = await this.stored();
    const held = this.opened?.keyring;
    return held?.chain && supersedes(held, stored) ? held : stored;
  }

  async #hold(keys: GroupKey[], opened: Opened | undefined): Promise<void> {
    const { crypto } = this.#parts.settings;
    const key = await (opened?.identity ? opened.opener && toKept(crypto, opened.opener) : keys.at(-1)?.secret());
    const all = this.#given && opened ? [this.#given, ...keys] : keys;
    const areMore = keys.length !== this.keys.length || this.keysBeyond(keys).length > 0;
    this.#cipher = createCipher(crypto, all, { namesKey: opened?.identity !== undefined });
    this.keys = keys;
    this.opened = opened;
    this.key = key;
    if (opened && opened.text === this.#parts.ledger.facts.keyring) this.hasLostSlot = false;
    this.#parts.onChange(areMore);
  }

  forget(): void {
    [this.keys, this.opened, this.key, this.passwords, this.#given] = [[], undefined, undefined, [], undefined];
    this.#cipher = createCipher(this.#parts.settings.crypto, []);
  }

  /** Says that the stored keyring has been tried as it is now, so that `follow` need not. */
  markTried(hasLostSlot: boolean): void {
    [this.#followed, this.hasLostSlot] = [this.#parts.ledger.facts.keyring, hasLostSlot];
    this.#parts.onChange(false);
  }

  /** Takes the store's keyring, which another tab may have written. */
  follow(): Promise<void> {
    const text = this.#parts.ledger.facts.keyring;
    if (text === undefined || text === this.#followed || this.isPlain) return this.#following.drained();
    this.#followed = text;
    return this.#following.run(async () => {
      const opened = text === this.opened?.text ? this.opened : await openStored(this.#parts.settings, text, this.ways);
      this.hasLostSlot = !opened?.keys.length;
      if (opened?.keys.length) await this.hold(opened);
      else this.#parts.onChange(false);
    });
  }

  /** The store's keyring, with its chain. `known` saves reading it again. */
  async stored(known?: Keyring): Promise<Keyring | undefined> {
    const text = this.#parts.ledger.facts.keyring;
    if (text === undefined) return undefined;
    if (text === known?.text) this.#stored = { text, keyring: Promise.resolve(known) };
    if (text !== this.#stored?.text) this.#stored = { text, keyring: readKeyring(this.#parts.settings, text, 'all') };
    return this.#stored.keyring;
  }

  async seal(messages: readonly PlainMessage[]): Promise<Message[]> {
    await this.follow();
    return this.#cipher.seal(messages);
  }

  async open(messages: readonly Message[]): Promise<(Uint8Array | undefined)[]> {
    await this.follow();
    return this.#cipher.open(messages);
  }

  /** With these, the server refuses a request if its keyring is not the one that the device knows of. */
  async headers(): Promise<Record<string, string>> {
    return { [KEYRING_HEADER]: (this.verdict ?? (await this.stored()))?.tag ?? NO_KEYRING };
  }

  /**
   * Puts messages under the newest key, as they must be when they leave the device. That includes the plain ones that an
   * encrypted device only passes on, as in a compaction. Their label is no timestamp, so they still count nowhere.
   */
  async forUpload(given: readonly Message[]): Promise<{ messages: Message[]; headers: Record<string, string> }> {
    // The tag is taken first, so that it is never later than the key.
    const headers = await this.headers();
    await this.follow();
    const obstacle = this.hasLostSlot ? lostSlot(this.role) : this.verdict?.obstacle;
    if (obstacle && given.length > 0) throw obstacle;
    const sealPlain = async ({ timestamp, content }: Message) => {
      const [sealed] = await this.seal([{ timestamp: `plain ${timestamp}`, content }]);
      return { ...(sealed as Message), timestamp };
    };
    const messages = [...(await this.#cipher.reseal(given))];
    if (this.isPlain || messages.every(({ isEncrypted }) => isEncrypted)) return { messages, headers };
    return { messages: await Promise.all(messages.map((one) => (one.isEncrypted ? one : sealPlain(one)))), headers };
  }

  /** Whether other devices could read what these keys seal, as far as this one has seen. */
  async isKnownToFit(): Promise<boolean> {
    // Plaintext is out as soon as it is sent, so it is too late for the server to refuse it.
    if (this.isPlain) return this.hasReadLog && this.#parts.ledger.count > 0 && !this.lacksSecret;
    return !this.verdict?.obstacle && (await this.#opensSomething());
  }

  /** Why the device may not upload. A group with no keyring or message takes any key. */
  async keyMismatch(): Promise<SynclineError | undefined> {
    const { tag, obstacle } = this.verdict ?? {};
    if (this.isPlain) return this.lacksSecret ? missingSecret() : undefined;
    if (await this.#opensSomething()) return obstacle;
    const { facts, count } = this.#parts.ledger;
    if (tag !== undefined || facts.hasCiphertext)
      return wrongKey("The key opens neither the group's keyring nor its messages.");
    return count > 0 ? plainGroup() : undefined;
  }

  async #opensSomething(): Promise<boolean> {
    await this.follow();
    if (this.opened || this.#hasOpened) return true;
    const whole = this.#parts.reader.whole();
    const from = whole.generation === this.#tried.generation ? this.#tried.to : 0;
    this.#hasOpened = await opensAny(this, this.#parts.reader, { ...whole, from });
    this.#tried = whole;
    return this.#hasOpened;
  }
}

/** Whether `cipher` opens one of the confirmed messages. */
export function opensAny(cipher: Cipher, reader: LogReader, span?: Span): Promise<boolean> {
  const spans = [span];
  return despiteRewrites(async () => {
    for await (const batch of reader.confirmed(spans.pop()))
      for (let at = 0; at < batch.length; at += TRIED_AT_ONCE)
        if ((await cipher.open(batch.slice(at, at + TRIED_AT_ONCE))).some(Boolean)) return true;
    return false;
  });
}

const refusal = (code: SynclineError['code'], why: string) => new SynclineError(code, `${why} Nothing is uploaded.`);

export const keyringConflict = (why: string) => refusal('keyring-conflict', why);

export const wrongKey = (why: string) => refusal('wrong-key', why);

export const lostSlot = ({ membership }: Role) =>
  membership
    ? refusal('forbidden', 'The user is no longer a member of the group.')
    : refusal(
        'locked-out',
        'The secret that opened this device has been changed or removed. Unlock it with a current one.',
      );

export const missingSecret = () => wrongKey('The group is encrypted, and the replica has no passphrase or key.');

export const plainGroup = () =>
  wrongKey('The group is not encrypted. Open it with no passphrase or key, or copy its data to a new group.');
