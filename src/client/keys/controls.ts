/** The calls with which an app manages the secrets of a replica or an account. */

import { isName } from '../../protocol/keyring/link.ts';
import type { Device } from '../device.ts';
import { checkArgument, isTransient, refuseUnknown, SynclineError } from '../errors.ts';
import type { Task } from '../net/retry.ts';
import { enter } from './envelope.ts';
import { readKeyring } from './keyring.ts';
import { readServerKeyring, withinAMoment } from './latest.ts';
import { addSecret, changeKeyring, NOT_ENCRYPTED } from './manage.ts';
import { mergeKeyring } from './merge-keyring.ts';
import { reconcileKeyring } from './reconcile.ts';
import {
  generateRecoveryCode,
  readKey,
  readPassphrase,
  readRecoveryCode,
  readSecret,
  requireLongEnough,
  type Secret,
} from './secrets.ts';
import { openAgain, openFirst } from './unlock.ts';
import { isPassword } from './ways.ts';

export interface Unlock {
  id: string;
  label: string;
}

interface UpgradeOption {
  /** Needed once, for a keyring from before 0.2.0 that has a recovery code. */
  recoveryCode?: string | undefined;
}

export interface KeyControls {
  /** Opens the slot that this device has, and no script can export it. An app may keep it in IndexedDB, and open with it as `key`. */
  readonly key: CryptoKey | undefined;
  /** Goes on with a current secret, after `locked-out`. */
  unlock(secret: Secret): Promise<void>;
  /** Makes a new key, which the old passphrase does not open, and rewrites no message. Other devices then need the new one. */
  changePassphrase(next: string, options?: UpgradeOption): Promise<void>;
  /** Returns a code that opens in place of the passphrase. It replaces the one before. */
  createRecoveryCode(): Promise<string>;
  /** Lets 32 bytes of the app's open as `key`, such as a passkey's. Returns the unlock's id. */
  addUnlock(unlock: { key: NonNullable<Secret['key']>; label: string } & UpgradeOption): Promise<string>;
  /** Oldest first. It works offline too. */
  unlocks(): Promise<Unlock[]>;
  /** Makes a new key, and so locks out the devices that were opened with that unlock. */
  removeUnlock(id: string): Promise<void>;
  /** Ends a `keyring-conflict`, given a secret of the server's keyring. This device's secret then opens both. */
  mergeKeyring(other: Secret): Promise<void>;
}

type Run = <T>(work: (task: Task) => Promise<T>) => Promise<T>;

interface Turns {
  /** Runs work between two syncs, and `afterSync` right after one. */
  take: Run;
  afterSync: Run;
  /** The device may be able to upload again. */
  wake(): void;
}

/** Reads the server's keyring if it answers within a moment. */
export const refreshKeyring = (task: Task) =>
  withinAMoment(task, reconcileKeyring).catch((error) => (isTransient(error) ? undefined : Promise.reject(error)));

export function keyControls(
  { settings, keychain }: Device,
  { take, afterSync, wake }: Turns,
): Omit<KeyControls, 'key'> {
  const { crypto } = settings;
  function requireSecrets(): void {
    checkArgument(!keychain.isPlain, NOT_ENCRYPTED);
    checkArgument(!keychain.role.membership, "An account's group has no secrets of its own. Call this on the account.");
  }
  async function readOne(call: string, given: Secret) {
    requireSecrets();
    const { key, passphrase, recoveryCode, ...unknown } = Object(given) as Secret;
    checkArgument(typeof given === 'object', `${call} takes { passphrase }, { recoveryCode } or { key }.`);
    refuseUnknown(call, unknown);
    const secret = await readSecret(crypto, given ?? {});
    checkArgument(secret !== undefined, `${call} needs a passphrase, a recoveryCode or a key.`);
    return secret;
  }
  async function readUpgrade(call: string, { recoveryCode, ...unknown }: UpgradeOption = {}) {
    requireSecrets();
    refuseUnknown(call, unknown);
    return recoveryCode === undefined ? undefined : readRecoveryCode(crypto, recoveryCode);
  }

  return {
    async unlock(given) {
      const secret = await readOne('unlock', given);
      await take(async (task) => {
        await task.journal.refresh();
        const server = (await keychain.stored()) ? null : await readServerKeyring(task);
        if (server === undefined) throw new SynclineError('no-keyring', 'The group has no keyring to unlock.');
        await (server ? openFirst(task, await readKeyring(settings, server.keyring), secret) : openAgain(task, secret));
        // A keyring of version 1 needs both of its passwords to be upgraded.
        const others = keychain.opened?.identity
          ? []
          : keychain.passwords.filter(({ slot }) => !isPassword(secret) || slot !== secret.slot);
        keychain.passwords = isPassword(secret) ? [secret, ...others] : others;
        keychain.verdict = undefined;
        task.tracker.clearFailure();
      });
      wake();
    },
    async changePassphrase(next, options) {
      const recovery = await readUpgrade('changePassphrase', options);
      const secret = await readPassphrase(crypto, next);
      requireLongEnough(secret);
      await afterSync((task) => addSecret(task, { secret, recovery }));
    },
    async createRecoveryCode() {
      requireSecrets();
      const code = generateRecoveryCode(crypto);
      const secret = await readRecoveryCode(crypto, code);
      await afterSync((task) => addSecret(task, { secret }));
      return code;
    },
    async addUnlock(given) {
      const { key, label, ...options } = Object(given) as typeof given;
      const recovery = await readUpgrade('addUnlock', options);
      const secret = await readKey(crypto, key);
      checkArgument(!secret.opensOnly, 'key must be a new one, and not a kept replica.key.');
      checkArgument(isName(label), 'label must be text of 1 to 200 characters.');
      return afterSync(async (task) => {
        const { header } = (await keychain.stored()) ?? {};
        // A second slot for one key would keep it working after the first was removed.
        const existing = header?.v === 2 && (await enter(settings, header, secret));
        if (existing) throw new SynclineError('already-exists', 'That key already opens the keyring.');
        return addSecret(task, { secret, label, recovery });
      });
    },
    async unlocks() {
      requireSecrets();
      await take(refreshKeyring);
      const slots = (await keychain.stored())?.chain?.head.slots ?? [];
      return slots.filter(({ kind }) => kind === 'unlock').map(({ id, label = '' }) => ({ id, label }));
    },
    async removeUnlock(id) {
      requireSecrets();
      await afterSync((task) =>
        changeKeyring(task, (slots) => {
          if (!slots.some((slot) => slot.id === id && slot.kind === 'unlock'))
            throw new SynclineError('not-found', 'No unlock has that id.');
          checkArgument(slots.length > 1, 'Nothing else opens the keyring. Call changePassphrase first.');
          return { remove: [id] };
        }),
      );
    },
    async mergeKeyring(other) {
      const secret = await readOne('mergeKeyring', other);
      await take((task) => mergeKeyring(task, secret));
      wake();
    },
  };
}
