/** Makes the first keyring of version 2 for a group that has one of version 1, or only a key. */
import type { Device } from '../device.ts';
import { checkArgument, SynclineError } from '../errors.ts';
import type { GroupKey } from './aes.ts';
import { extend, type Newcomer, newSecret } from './extend.ts';
import { lostSlot } from './keychain.ts';
import { type Keyring, openKeyring } from './keyring.ts';
import { type Password, wrongPassword } from './secrets.ts';

interface Secrets {
  /** It replaces the group's passphrase or recovery code, if it is one. */
  added?: Newcomer;
  /** Those that the device was opened with. */
  passwords: Password[];
  recovery?: Password | undefined;
}

/** A slot can be made only with its secret, so this refuses rather than drop one. */
export async function upgrade(
  { settings, keychain }: Device,
  own: Keyring | undefined,
  secrets: Secrets,
): Promise<Keyring> {
  const { added, passwords, recovery: typed } = secrets;
  const isCurrent = async (password: Password) => !own || (await openKeyring(settings, own, [password])) !== undefined;
  // In version 1 a device follows a change of its secret by itself, and must not change the keyring after that.
  for (const password of passwords) if (!(await isCurrent(password))) throw lostSlot(keychain.role);
  const passphrase = passwords.find(({ slot }) => slot === 'passphrase');
  const recovery = typed ?? passwords.find(({ slot }) => slot === 'recovery');
  const add = added ? [added] : [];
  const replaced = added?.slot.kind;

  if (own?.header.v === 1 && own.header.recovery && replaced !== 'recovery') {
    if (!recovery) throw recoveryCodeNeeded();
    if (!(await isCurrent(recovery))) throw wrongPassword(recovery);
    add.push(await newSecret(settings, recovery));
  }
  if (replaced !== 'passphrase') {
    checkArgument(
      !own || passphrase !== undefined,
      'This change upgrades the keyring, which takes its passphrase. Call unlock or changePassphrase first.',
    );
    if (added && !passphrase)
      throw new SynclineError('no-keyring', 'The group has no keyring. Call changePassphrase first.');
    if (passphrase) add.push(await newSecret(settings, passphrase));
  }
  // The app's own key goes on opening the group. One that a replaced passphrase stands for must not.
  if (!own && !(passphrase && replaced === 'passphrase'))
    add.push(await newSecret(settings, keychain.keys.at(-1) as GroupKey, { kind: 'data-key' }));
  return extend({ ...settings, identity: (add[0] as Newcomer).identity, keys: keychain.keys }, [], { add });
}

const recoveryCodeNeeded = () =>
  new SynclineError(
    'recovery-code-needed',
    'This change upgrades the keyring, and the recovery code would stop working. Give it as recoveryCode, or call createRecoveryCode first.',
  );
