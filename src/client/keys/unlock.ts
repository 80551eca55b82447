/** Finds the keys for the secret that a replica is opened with, and refuses a wrong one before anything is written. */

import type { Message } from '../../protocol/page.ts';
import { unsavedFacts } from '../device.ts';
import { hasCode, isTransient, SynclineError } from '../errors.ts';
import type { ServerKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { type GroupKey, importKey } from './aes.ts';
import { extend, newSecret } from './extend.ts';
import { fitOfStore, opensMost, opensOwnWrites, sampleLog, sampleStore, storeMismatch, whichOpen } from './fit.ts';
import { despiteRaces, keepKeyring, publishKeyring } from './keep.ts';
import { type Keyring, type Opened, openKeyring, openStored, readKeyring } from './keyring.ts';
import { openLatest, readServerKeyring, requireSlot, withinAMoment, withoutRetries, wrongSecret } from './latest.ts';
import { deriveKey, requireLongEnough } from './secrets.ts';
import { isKey, isPassword, isSlotFinder, type SlotFinder, type Way } from './ways.ts';

type Derive = () => Promise<GroupKey | undefined>;

/** `passphrase` is the text that `way` was read from, if it was. */
export async function unlock(task: Task, way: Way | undefined, passphrase?: string): Promise<void> {
  const { keychain, journal } = task;
  if (!way) return openPlain(task);
  if (journal.ledger.facts.keyring !== undefined) {
    const isOpen = !isPassword(way) && (await openKept(task, way));
    // An unlock's own bytes are a secret like a passphrase, and are refused once they have been removed.
    if (!isOpen || (isKey(way) && way.bytes && keychain.opened?.identity)) await openAgain(task, way);
  } else if (!isKey(way) || way.opensOnly || keychain.role.certify) {
    await openWithServer(task, way, passphrase);
  } else {
    await openWithKey(task, way);
  }
  if (isPassword(way)) keychain.passwords = [way];
}

/** The store has no keyring, and `way` cannot be the group's own key. */
function openWithServer(task: Task, way: Way, passphrase: string | undefined): Promise<void> {
  const { settings, journal } = task;
  const { crypto, group } = settings;
  const derive = async () =>
    passphrase ? importKey(crypto, await deriveKey(passphrase, group, { crypto })) : undefined;
  return despiteRaces(async () => {
    let server: ServerKeyring | undefined;
    try {
      server = await readServerKeyring(task);
    } catch (error) {
      // A group from before keyrings opens offline with the key that its passphrase stands for.
      const mayDerive = isTransient(error) && journal.ledger.facts.hasCiphertext;
      if (mayDerive && (await holdDerived(task, await sampleStore(task), derive))) return;
      throw error;
    }
    if (server) await openFirst(task, await readKeyring(settings, server.keyring), way, derive);
    else await setUp(task, way, derive);
  });
}

async function openPlain(task: Task): Promise<void> {
  if (task.journal.ledger.facts.keyring !== undefined || (await fitOfStore(task, [])) !== 'fits')
    throw await storeMismatch(task);
  await requireGroup(task);
}

/** A store that holds anything of the group opens offline. Otherwise any reply shows whether the group exists. */
async function requireGroup(task: Task): Promise<void> {
  const { facts, isEmpty } = task.journal.ledger;
  if (task.settings.create || facts.lineage || !isEmpty) return;
  await readServerKeyring(task);
  if (!task.http.lineage.current) throw noKeyring();
  await task.journal.commit(() => unsavedFacts(task));
}

/** A kept key opens the store without waiting for the server, also if its slot has ended. */
export async function openKept(task: Task, way: GroupKey | SlotFinder): Promise<boolean> {
  const { settings, keychain, journal } = task;
  const { keyring, formerKeys = [] } = journal.ledger.facts;
  if (keyring === undefined) return false;
  for (const text of [keyring, ...formerKeys]) {
    const opened = await openStored(settings, text, [way]);
    if (!opened?.keys.length) continue;
    if (isKey(way)) await keychain.holdKey(way, { mayBeUnlock: true });
    await keychain.hold(opened);
    keychain.markTried(text !== keyring);
    return true;
  }
  if (isSlotFinder(way) || !(await whichOpen(task, [way], await sampleStore(task))).includes(true)) return false;
  // It is the group's key from before the keyring.
  await keychain.holdKey(way);
  keychain.markTried(true);
  return true;
}

/** For a store that has a keyring, and for a replica that is already open. */
export async function openAgain(task: Task, way: Way): Promise<void> {
  const { keychain } = task;
  const opened = await openLatest(task, (await keychain.stored()) as Keyring, way);
  const isStored = opened.text === task.journal.ledger.facts.keyring;
  if (!isStored && (await fitOfStore(task, [...keychain.keys, ...opened.keys])) === 'misfits')
    throw await storeMismatch(task);
  // A store may hold keys that a later keyring lacks, and they must not be lost by opening that.
  const own = await keychain.stored();
  const more = isStored ? undefined : await openKeyring(task.settings, own as Keyring, [way, ...opened.keys]);
  await keychain.hold(opened, more?.keys);
  keychain.markTried(false);
  keychain.verdict = undefined;
  await keepIfWhole(task, opened);
}

/** Until the next sync has joined a fork, or added a missing key, the store keeps the keyring that it has. */
async function keepIfWhole(task: Task, { keyring, keys }: Opened): Promise<void> {
  if (task.keychain.keysBeyond(keys).length === 0) await keepKeyring(task, keyring as Keyring);
}

/** The store has no keyring, and the server has one. */
export async function openFirst(task: Task, keyring: Keyring, way: Way, derive?: Derive): Promise<void> {
  const { keychain } = task;
  const opened = await requireSlot(task, keyring, way);
  let more: GroupKey[] = [];
  if (!(await opensOwnWrites(task, [...keychain.keys, ...opened.keys]))) {
    // The store was written before the keyring was made, by a device that knew nothing of it.
    const earlier = await derive?.();
    if (earlier && (await opensOwnWrites(task, [earlier]))) more = [earlier];
    else if ((await fitOfStore(task, opened.keys)) === 'misfits') throw await storeMismatch(task);
  }
  await keychain.hold(opened, more);
  await keepIfWhole(task, opened);
}

async function holdDerived(task: Task, samples: Message[], derive: Derive): Promise<boolean> {
  const key = await derive();
  if (!key || !(await opensMost(task, [key], samples))) return false;
  if ((await fitOfStore(task, [key])) === 'misfits') throw await storeMismatch(task);
  await task.keychain.holdKey(key);
  return true;
}

/** Neither side has a keyring. */
async function setUp(task: Task, way: Way, derive: Derive): Promise<void> {
  const { settings, keychain } = task;
  const { certify } = keychain.role;
  if (isSlotFinder(way) || (isPassword(way) ? way.slot === 'recovery' : way.opensOnly)) throw noKeyring();
  const onServer = certify ? [] : await sampleLog(task);
  const samples = onServer.length > 0 ? onServer : await sampleStore(task);
  if (samples.length > 0) {
    if (await holdDerived(task, samples, derive)) return;
    throw wrongSecret(way);
  }
  if (!settings.create) throw noKeyring();
  if ((await fitOfStore(task, [])) !== 'fits') throw await storeMismatch(task);
  if (isPassword(way)) requireLongEnough(way);
  const first = await newSecret(settings, way);
  const keyring = await extend({ ...settings, identity: first.identity, keys: [], certify }, [], { add: [first] });
  await publishKeyring(task, keyring, undefined).catch((error) => {
    throw hasCode(error, 'forbidden') && !certify ? noKeyring() : error;
  });
  await keychain.hold(await requireSlot(task, keyring, way));
}

/** The store has no keyring, so the key is either the group's own, or opens a slot of a keyring that only the server has. */
async function openWithKey(task: Task, key: GroupKey): Promise<void> {
  const { settings, keychain, journal } = task;
  const fit = await fitOfStore(task, [key]);
  if (fit === 'misfits') throw await storeMismatch(task);
  await keychain.holdKey(key, { mayBeUnlock: true });
  if (fit === 'fits' && !journal.ledger.isEmpty) return;
  const asking = fit === 'fits' ? withinAMoment(task, readServerKeyring) : readServerKeyring(withoutRetries(task));
  const server = await asking.catch(() => undefined);
  const keyring = server && (await readKeyring(settings, server.keyring).catch(() => undefined));
  if (keyring && (keyring.chain || (await openKeyring(settings, keyring, [key])))) return openFirst(task, keyring, key);
  if (fit === 'fits') return requireGroup(task);
  const samples = await sampleLog(withoutRetries(task)).catch(() => []);
  if (!(await whichOpen(task, [key], samples)).includes(true)) throw await storeMismatch(task);
}

const noKeyring = () =>
  new SynclineError('no-keyring', 'It has not been set up yet, and this opening may not do that.');
