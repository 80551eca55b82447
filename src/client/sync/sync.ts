/** One sync, as states: it uploads unsent messages, downloads new ones, and repairs any difference that remains. */
import type { Message } from '../../protocol/page.ts';
import { hasCode, SynclineError } from '../errors.ts';
import { isUnsettled, reconcileKeyring } from '../keys/reconcile.ts';
import { LogRewritten, type Span } from '../log/reader.ts';
import { checkpointOfSome } from '../log/segments.ts';
import { Exchange, type ExchangeTask, type Reach } from './exchange.ts';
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

type State = 'exchange' | 'read-again' | 'drop-superseded' | 'check-account' | 'check-keyring';

/** What one sync carries from state to state. */
interface Run extends SyncTask {
  exchange: Exchange;
  visited: Set<State>;
  differences: number;
  interruptions: number;
  /** The state to go back to after `check-keyring`. */
  interrupted: State;
  /** Confirmed messages that the server may lack. */
  lost: Message[];
  /** If the server lacks confirmed messages that it does not need: the others, which stay once it has the lost ones. */
  keep: { span: Required<Span>; timestamps: Set<string> } | undefined;
  wasLogReplaced: boolean;
  /** Why something could not be sent. */
  refusal?: SynclineError | undefined;
}

/** Each state does its work and names the next one. */
const STATES: Record<State, (run: Run) => Promise<State | 'done'>> = {
  async exchange(run) {
    const { exchange, keychain } = run;
    if (!run.visited.has('check-keyring') && (await isUnsettled(run))) return 'check-keyring';
    // A device uploads nothing that other devices could not read. The log may show whether they could.
    if (!(await keychain.isKnownToFit())) {
      await exchange.download(run.journal.ledger.unsent.size);
      keychain.hasReadLog = true;
    }
    // Merging only saves room, so the edits go as they are if it fails.
    await run.model.mergeUnsent(run.outbox).catch(() => {});
    const [due, keyMismatch] = [await run.outbox.due(), await keychain.keyMismatch()];
    // A damaged store may have lost the messages that would show that the key fits.
    if (keyMismatch && !exchange.isEqual && !run.visited.has('read-again')) return 'read-again';
    // A reader may lack only the right to mend the keyring. With a wrong key, the group would pass for an empty one.
    if (keyMismatch && (keyMismatch.code !== 'forbidden' || due.length + run.lost.length > 0)) throw keyMismatch;
    run.beforeUpload();
    run.refusal = (await sendUnsent(run, exchange, due)) ?? run.refusal;
    const refusalOfLost = await sendLost(run, exchange, run.lost);
    run.refusal = refusalOfLost ?? run.refusal;
    // The two cannot agree yet. A compaction may still run, and make the room that is missing.
    if (refusalOfLost) return 'done';
    if (run.keep) return 'drop-superseded';
    if (exchange.isEqual) return 'done';
    if (run.differences++ < MAX_DIFFERENCES) return 'read-again';
    throw new SynclineError('out-of-sync', 'The device and the server still differ.');
  },
  async 'read-again'(run) {
    if (run.wasLogReplaced)
      await run.journal.commit(({ facts }) => (facts.isCompacted ? undefined : { isCompacted: true }));
    const { span, timestamps, absent } = await run.exchange.startOver();
    run.lost = absent > 0 ? await run.model.findLost(({ timestamp }) => timestamps.has(timestamp), run.signal) : [];
    for (const { timestamp } of run.lost) timestamps.add(timestamp);
    run.keep = absent > run.lost.length ? { span, timestamps } : undefined;
    return 'exchange';
  },
  async 'drop-superseded'(run) {
    const { span, timestamps } = run.keep as NonNullable<Run['keep']>;
    const isKept = ({ timestamp }: Message, index: number) => index >= span.to || timestamps.has(timestamp);
    // Another tab may have dropped them already.
    await run.journal.commit((ledger, put) =>
      ledger.generation === span.generation ? checkpointOfSome(ledger, run.journal.blobs, put, isKept) : undefined,
    );
    [run.lost, run.keep] = [[], undefined];
    run.exchange.compareAgain();
    return 'exchange';
  },
  async 'check-account'(run) {
    await changeTenant(run, run.reupload);
    return 'read-again';
  },
  async 'check-keyring'(run) {
    await reconcileKeyring(run);
    return run.interrupted;
  },
};

function stateAfter(error: unknown, state: State, run: Run): State {
  if (run.interruptions++ === MAX_INTERRUPTIONS) throw error;
  run.wasLogReplaced ||= hasCode(error, 'log-replaced');
  if (error instanceof LogRewritten || hasCode(error, 'cursor-invalid', 'log-replaced')) return 'read-again';
  if (run.reupload && hasCode(error, 'group-deleted')) {
    run.http.lineage.current = '';
    return 'read-again';
  }
  if (hasCode(error, 'wrong-account') && state !== 'check-account') return 'check-account';
  // A restore from backup may have lost a membership, which the keyring brings back.
  const mayBeLost = hasCode(error, 'forbidden') && run.keychain.role.membership && !run.visited.has('check-keyring');
  if (!mayBeLost && !hasCode(error, 'keyring-changed')) throw error;
  if (state !== 'check-keyring') run.interrupted = state;
  return 'check-keyring';
}

export interface Outcome {
  reach: Reach;
  /** Why the server still lacks some of the device's messages. */
  refusal: SynclineError | undefined;
}

/** Resolves once the device and the server hold the same. */
export async function synchronize(task: SyncTask): Promise<Outcome> {
  await task.journal.refresh();
  const run: Run = {
    ...task,
    exchange: new Exchange(task),
    visited: new Set(),
    differences: 0,
    interruptions: 0,
    interrupted: 'exchange',
    lost: [],
    keep: undefined,
    wasLogReplaced: false,
  };
  for (let next: State | 'done' = 'exchange'; next !== 'done'; ) {
    const state: State = next;
    run.visited.add(state);
    next = await STATES[state](run).catch((error) => stateAfter(error, state, run));
  }
  return { reach: run.exchange.reach, refusal: run.refusal };
}
