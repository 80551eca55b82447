/** After a compaction, the server lacks most of a device's messages on purpose. This finds the few that it needs. */
import type { Message } from '../../protocol/page.ts';
import { SynclineError } from '../errors.ts';
import type { Log } from '../log/log.ts';
import { headersOf } from './decoder.ts';
import { Fold } from './fold.ts';

type Test = (message: Message) => boolean;

export async function findLost(log: Log, isOnServer: Test, signal: AbortSignal): Promise<Message[]> {
  const { journal, reader, keychain, withdrawals } = log;
  const absent = async function* (batches: AsyncIterable<Message[]>) {
    for await (const batch of batches) yield batch.filter((message) => !isOnServer(message));
  };
  const lost = new Map<string, Message>();
  let hasCiphertext = false;
  let isAnyAbsent = false;
  for await (const batch of absent(reader.confirmed())) {
    isAnyAbsent ||= batch.length > 0;
    hasCiphertext ||= batch.some(({ isEncrypted }) => isEncrypted);
  }
  if (!isAnyAbsent) return [];
  if (!(await hasBeenCompacted(log))) {
    for await (const batch of absent(reader.confirmed()))
      for (const message of batch) lost.set(message.timestamp, message);
    return [...lost.values()];
  }
  // The open records may still be checking the snapshot, which then need not be done here too.
  await log.inbox.drained();
  await withdrawals.update();
  const fold = new Fold(log, signal);
  await addServersLog(log, fold, isOnServer, hasCiphertext);
  fold.skipsEmptied = true;
  const { waiting } = fold.decoder;

  // A batch that the log or the outbox has begun needs its other parts, whatever they hold.
  const unsentHeaders = (await headersOf(keychain, journal.ledger.unsentMessages())).values();
  const begun = new Set([...waiting.keys(), ...Array.from(unsentHeaders, ({ batch }) => batch)]);
  const partsInLog = new Set([...waiting.values()].flatMap(timestampsOf));

  // Newest first, so that a write is held against all that could overwrite it.
  for await (const batch of absent(reader.sorted([], { isDescending: true }))) {
    for (const message of batch) if (!withdrawals.has(message.timestamp)) lost.set(message.timestamp, message);
    await fold.addSealed(keychain, batch, ({ parts }, changes) => {
      if (changes?.length === 0 && !parts.some((part) => partsInLog.has(part)))
        for (const part of parts) lost.delete(part);
    });
  }
  // Any other part without its fellows has never counted here, and would only lie in the log for ever.
  for (const [batch, parts] of waiting)
    if (!begun.has(batch)) for (const part of timestampsOf(parts)) lost.delete(part);
  return [...lost.values()].reverse();
}

/** A cursor into a log that was moved or restored cannot say so, but a snapshot does. */
async function hasBeenCompacted({ journal, reader, keychain }: Log): Promise<boolean> {
  if (journal.ledger.facts.isCompacted) return true;
  for await (const batch of reader.confirmed())
    if ([...(await headersOf(keychain, batch)).values()].some(({ snapshot }) => snapshot)) return true;
  return false;
}

/** Unsent writes are left out, because they may yet be discarded. */
async function addServersLog(
  { reader, keychain }: Log,
  fold: Fold,
  isOnServer: Test,
  isAbsentSealed: boolean,
): Promise<void> {
  const snapshots = { readable: 0, unreadable: 0 };
  for await (const batch of reader.confirmed()) {
    await fold.addSealed(keychain, batch.filter(isOnServer), ({ snapshot }, changes) => {
      if (snapshot) snapshots[changes ? 'readable' : 'unreadable']++;
    });
  }
  if (snapshots.readable > 0) return;
  if (snapshots.unreadable > 0) throw cannotJudge('unreadable-record', 'Update the app.');
  if (keychain.isPlain === isAbsentSealed) {
    throw cannotJudge('wrong-key', "Open the replica with the group's passphrase or key, or with none if it has none.");
  }
}

const timestampsOf = (parts: Map<number, { timestamp: string }>) =>
  Array.from(parts.values(), ({ timestamp }) => timestamp);

const cannotJudge = (code: 'unreadable-record' | 'wrong-key', remedy: string) =>
  new SynclineError(
    code,
    `The log was compacted, and this device cannot read its snapshot. It keeps its data. ${remedy}`,
  );
