import { MiB } from '../protocol/limits.ts';
import { SynclineError } from './errors.ts';
import { Keychain, missingSecret } from './keys/keychain.ts';
import type { Facts } from './log/change.ts';
import { Clock } from './log/clock.ts';
import { Inbox } from './log/inbox.ts';
import { Journal, type Observer } from './log/journal.ts';
import type { Log } from './log/log.ts';
import { LogReader } from './log/reader.ts';
import { Withdrawals } from './log/withdrawals.ts';
import { Http } from './net/http.ts';
import type { Settings } from './options.ts';
import { StatusTracker } from './status.ts';
import type { Model } from './sync/model.ts';
import { Outbox } from './sync/outbox.ts';
import { PageSize } from './sync/page-size.ts';

const MAX_UPLOAD_BYTES = 8 * MiB;

/** What a replica's syncs work with. These last as long as it is open. */
export interface Device extends Log {
  settings: Settings;
  tracker: StatusTracker;
  http: Http;
  keychain: Keychain;
  outbox: Outbox;
  model: Model;
  uploadBytes: PageSize;
  downloadMessages: PageSize;
}

export function createDevice<Given extends Model>(
  settings: Settings,
  events: Omit<Observer, 'report'>,
  modelOf: (log: Log) => Given,
) {
  const tracker = new StatusTracker(settings.onError);
  const { report } = tracker;
  const journal = new Journal(settings.store, { ...events, report });
  const { ledger } = journal;
  const reader = new LogReader(journal);
  const clock = new Clock(settings, ledger.facts);
  const keychain: Keychain = new Keychain({
    settings,
    ledger,
    reader,
    onChange(hasMoreKeys) {
      tracker.update({ lockedOut: keychain.isLockedOut });
      if (hasMoreKeys) inbox.retrySkipped();
    },
  });
  const withdrawals = new Withdrawals(ledger.notices, keychain);
  const inbox = new Inbox({
    journal,
    reader,
    cipher: keychain,
    withdrawals,
    report,
    checksAll: settings.onError !== undefined,
  });
  const log = { journal, reader, inbox, withdrawals, checkedSnapshots: new Set<string>(), clock, keychain };
  return {
    ...log,
    settings,
    tracker,
    http: new Http({ settings, facts: ledger.facts, clock, tracker }),
    outbox: new Outbox(ledger, tracker, keychain, settings.now),
    model: modelOf(log),
    // A reply's limit is a count, which says little of its bytes, so it falls faster.
    uploadBytes: new PageSize(MAX_UPLOAD_BYTES, 4),
    downloadMessages: new PageSize(settings.pageSize, 8),
  } satisfies Device;
}

/** What the server's replies have told the device, and the store does not hold yet. */
export function unsavedFacts({ journal, clock, http }: Device): Facts | undefined {
  const { facts } = journal.ledger;
  const account = facts.account === undefined ? http.account : undefined;
  const correction = clock.unsavedCorrection();
  const lineage = http.lineage.unsaved;
  return account || correction || lineage !== undefined ? { account, lineage, clock: correction } : undefined;
}

/** Refuses a write that the device knows it could never send. */
export function requireWritable({ settings, tracker, keychain }: Device): void {
  if (keychain.lacksSecret) throw missingSecret();
  if (tracker.current.access !== 'read') return;
  // The next sync then shows whether the user has been allowed more.
  settings.credential.forget();
  throw new SynclineError('forbidden', 'The token may only read the group, so nothing was written.');
}
