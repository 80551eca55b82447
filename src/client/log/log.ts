import type { Cipher } from '../keys/cipher.ts';
import type { Clock } from './clock.ts';
import type { Inbox } from './inbox.ts';
import type { Journal } from './journal.ts';
import type { LogReader } from './reader.ts';
import type { Withdrawals } from './withdrawals.ts';

/** What the log offers to the layers above it. */
export interface Log {
  journal: Journal;
  reader: LogReader;
  inbox: Inbox;
  withdrawals: Withdrawals;
  /** The snapshots that were found well-formed, by their parts' timestamps. After a compaction, three folds read the new one. */
  checkedSnapshots: Set<string>;
  clock: Clock;
  keychain: Cipher & { isPlain: boolean; overhead: number };
}
