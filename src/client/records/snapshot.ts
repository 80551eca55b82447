/** A compaction's snapshot is folded from the log itself, so a fault in one device's saved state never reaches another. */
import type { Message } from '../../protocol/page.ts';
import { TIMESTAMP_LENGTH } from '../../protocol/timestamp.ts';
import type { Log } from '../log/log.ts';
import type { Snapshot, SnapshotRequest } from '../sync/model.ts';
import { Pacer } from '../waiting.ts';
import { Decoder, headersOf } from './decoder.ts';
import { Fold, readSnapshot } from './fold.ts';
import { encodeSnapshot } from './parts.ts';
import type { Row } from './row.ts';
import type { Table } from './table.ts';
import type { Text, TextMerging } from './text.ts';
import { empty } from './trash.ts';

export async function takeSnapshot(
  log: Log,
  { span, signal, emptiesTrash }: SnapshotRequest,
  merging: TextMerging | undefined,
): Promise<Snapshot | undefined> {
  const { journal, reader, keychain, withdrawals } = log;
  await withdrawals.update();
  const fold = new Fold(log, signal);
  const carried = new Map<string, Message>();
  let snapshots = 0;
  let others = 0;
  for await (const batch of reader.confirmed(span)) {
    for (const message of batch) if (!withdrawals.has(message.timestamp)) carried.set(message.timestamp, message);
    await fold.addSealed(keychain, batch, ({ parts, snapshot }, changes) => {
      if (!changes) return;
      for (const part of parts) carried.delete(part);
      if (snapshot) snapshots++;
      else others++;
    });
  }
  // An abandonment counts while it is unsent too, since the parts of its batch may have left no room for it.
  const { waiting, abandoned } = fold.decoder;
  const unsent = await headersOf(keychain, waiting.size > 0 ? journal.ledger.unsentMessages() : []);
  for (const batch of [...abandoned, ...Array.from(unsent.values(), ({ abandons = '' }) => abandons)])
    for (const { timestamp } of waiting.get(batch)?.values() ?? []) others += Number(carried.delete(timestamp));
  // The last snapshot may have trash that has since expired, or be from a device that could not fold text.
  others += await condense(fold.table, emptiesTrash ? Number.POSITIVE_INFINITY : log.clock.now(), merging, signal);
  if (others === 0 && snapshots <= 1) return undefined;
  return { contents: encodeSnapshot(fold.table.pages()), carried: [...carried.values()] };
}

/** Makes the table's pages those of a snapshot at `now`. Returns 0 if that has dropped nothing. */
export async function condense(
  table: Table,
  now: number,
  merging: TextMerging | undefined,
  signal: AbortSignal,
): Promise<number> {
  const pacer = new Pacer(signal);
  return (await emptyTrash(table, now, pacer)) + (await flushFolded(table, merging, pacer));
}

/** Drops what has expired by `now`, and returns from how many rows. */
async function emptyTrash(table: Table, now: number, pacer: Pacer): Promise<number> {
  let emptied = 0;
  for (const collection of table.collections.values()) {
    for (const id of collection.idsWithTrash()) {
      if (collection.edit(id, (row) => empty(row, now))) emptied++;
      if (pacer.isDue) await pacer.pause();
    }
  }
  return emptied;
}

/** Moves all rows into the pages, with each text folded. Returns how many updates that has saved. */
async function flushFolded(table: Table, merging: TextMerging | undefined, pacer: Pacer): Promise<number> {
  let saved = 0;
  const foldText = (text: Text) => {
    const folded = merging?.fold(text) ?? text;
    saved += Math.max(0, text.updates.length - folded.updates.length);
    return folded;
  };
  const foldTexts = (row: Row) => {
    row.texts &&= row.texts.map(foldText);
  };
  for (const collection of merging ? table.collections.values() : []) {
    for (const [number, page] of [...collection.pages.entries()]) {
      if (page.hasUnfoldedText) collection.rewrite(number, foldTexts);
      await pacer.pause();
    }
  }
  await table.flush(foldTexts, pacer);
  return saved;
}

export function foldedReader({ keychain }: Log) {
  const decoder = new Decoder();
  return async (page: readonly Message[]): Promise<string[]> => {
    const named: string[] = [];
    for await (const unit of decoder.open(keychain, page)) {
      if (!unit.snapshot) continue;
      try {
        for await (const { read } of readSnapshot(unit))
          for (const { at } of read()) if (at) named.push(at.slice(0, TIMESTAMP_LENGTH));
      } catch {
        // What cannot be read names nothing.
      }
    }
    return named;
  };
}
