/** One sync, as states: it uploads unsent messages, downloads new ones, and repairs any difference that remains. */
import { hashTimestamp } from '../../protocol/hash.ts';
import type { Message } from '../../protocol/page.ts';
import { hasCode, SynclineError } from '../errors.ts';
import { isUnsettled, reconcileKeyring } from '../keys/reconcile.ts';
import { LogRewritten, type Span } from '../log/reader.ts';
import { checkpointOfSome } from '../log/segments.ts';
import { differenceOf, Exchange, type ExchangeTask, type Reach } from './exchange.ts';
import { sendLost, sendUnsent } from './send.ts';
import { changeTenant } from './tenant.ts';

/** A sync reads the log again this often for a difference that nothing explains, and then gives up. */
const MAX_DIFFERENCES = 3;
/** A new keyring or another device's compaction is no fault, so this only ends a sync that would never get its turn. */
const MAX_INTERRUPTIONS = 20;

export interface SyncTask extends ExchangeTask {
  /** Whether to upload everything again if the group has been deleted, or the account is another. */
  reupload: boolean;
  beforeUpload(): void;
}

export interface Outcome {
  reach: Reach;
  /** Why the server still lacks some of the device's messages. */
  refusal: SynclineError | undefined;
}

/** Each state does its work and returns the next one, or nothing at the end. */
type State = () => Promise<State | undefined>;

/** Resolves once the device and the server hold the same, but for lost messages that a reader keeps. */
export async function synchronize(task: SyncTask): Promise<Outcome> {
  const { journal, keychain, outbox, model, reupload } = task;
  await journal.refresh();
  const exchange = new Exchange(task);
  const visited = new Set<State>();
  let differences = 0;
  let interruptions = 0;
  let wasLogReplaced = false;
  /** The state to go back to after `checkKeyring`. */
  let interrupted: State = send;
  /** Confirmed messages that the server may lack. */
  let lost: Message[] = [];
  /** If the server lacks confirmed messages that it does not need: the others, which stay once it has the lost ones. */
  let keep: { span: Required<Span>; timestamps: Set<string> } | undefined;
  let refusal: SynclineError | undefined;

  const isInStep = () => (reupload ? exchange.difference === '' : outbox.isInStep(exchange.difference));

  async function send(): Promise<State | undefined> {
    if (!visited.has(checkKeyring) && (await isUnsettled(task))) return checkKeyring;
    // A device uploads nothing that other devices could not read. The log may show whether they could.
    if (!(await keychain.isKnownToFit())) {
      await exchange.download(journal.ledger.unsent.size);
      keychain.hasReadLog = true;
    }
    // Merging only saves room, so the edits go as they are if it fails.
    await model.mergeUnsent(outbox).catch(() => {});
    const due = await outbox.due();
    const keyMismatch = await keychain.keyMismatch();
    // A damaged store may have lost the messages that would show that the key fits.
    if (keyMismatch && !isInStep() && !visited.has(readAgain)) return readAgain;
    // A reader may lack only the right to mend the keyring. With a wrong key, the group would pass for an empty one.
    if (keyMismatch && (keyMismatch.code !== 'forbidden' || due.length + lost.length > 0)) throw keyMismatch;
    task.beforeUpload();
    refusal = (await sendUnsent(task, exchange, due)) ?? refusal;
    const refusalOfLost = await sendLost(task, exchange, lost);
    refusal = refusalOfLost ?? refusal;
    // The two cannot agree yet. A compaction may still run, and make the room that is missing.
    if (refusalOfLost) return undefined;
    if (keep) return dropSuperseded;
    if (isInStep()) return undefined;
    if (differences++ < MAX_DIFFERENCES) return readAgain;
    throw new SynclineError('out-of-sync', 'The device and the server still differ.');
  }

  async function readAgain(): Promise<State> {
    if (wasLogReplaced) await journal.commit(({ facts }) => (facts.isCompacted ? undefined : { isCompacted: true }));
    const { span, timestamps, countAbsent } = await exchange.startOver();
    const isOnServer = ({ timestamp }: Message) => timestamps.has(timestamp);
    const found = (await countAbsent()) > 0 ? await model.findLost(isOnServer, task.signal) : [];
    // Another tab may have saved more meanwhile, and those came from the server.
    const absent = await countAbsent();
    lost = found.filter((message) => !isOnServer(message));
    for (const { timestamp } of lost) timestamps.add(timestamp);
    keep = absent > lost.length ? { span, timestamps } : undefined;
    // A reader keeps the lost messages until a writer has put them back, unless the app has asked to upload them.
    const kept = outbox.onlyReads && !reupload ? lost.splice(0) : [];
    const hash = kept.reduce((root, { timestamp }) => root ^ hashTimestamp(timestamp), 0);
    outbox.surplus = differenceOf({ count: kept.length, hash }, { count: 0, hash: 0 });
    return send;
  }

  async function dropSuperseded(): Promise<State> {
    const { span, timestamps } = keep as NonNullable<typeof keep>;
    const isKept = ({ timestamp }: Message, index: number) => index >= span.to || timestamps.has(timestamp);
    // Another tab may have dropped them already.
    await journal.commit((ledger, put) =>
      ledger.generation === span.generation ? checkpointOfSome(ledger, journal.blobs, put, isKept) : undefined,
    );
    lost = [];
    keep = undefined;
    exchange.compareAgain();
    return send;
  }

  async function checkAccount(): Promise<State> {
    await changeTenant(task, reupload);
    return readAgain;
  }

  async function checkKeyring(): Promise<State> {
    await reconcileKeyring(task);
    return interrupted;
  }

  function stateAfter(error: unknown, state: State): State {
    if (interruptions++ === MAX_INTERRUPTIONS) throw error;
    wasLogReplaced ||= hasCode(error, 'log-replaced');
    if (error instanceof LogRewritten || hasCode(error, 'cursor-invalid', 'log-replaced')) return readAgain;
    if (reupload && hasCode(error, 'group-deleted')) {
      task.http.lineage.current = '';
      return readAgain;
    }
    if (hasCode(error, 'wrong-account') && state !== checkAccount) return checkAccount;
    // A restore from backup may have lost a membership, which the keyring brings back.
    const mayBeLost = hasCode(error, 'forbidden') && keychain.role.membership && !visited.has(checkKeyring);
    if (!mayBeLost && !hasCode(error, 'keyring-changed')) throw error;
    if (state !== checkKeyring) interrupted = state;
    return checkKeyring;
  }

  for (let next: State | undefined = send; next; ) {
    const state: State = next;
    visited.add(state);
    next = await state().catch((error) => stateAfter(error, state));
  }
  return { reach: exchange.reach, refusal };
}
