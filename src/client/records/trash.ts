/**
 * What a row has in the trash. A deletion only hides, so a row merges the same whatever the time is. Time decides only
 * whether a device offers to restore it, and whether a compaction drops it.
 */
import { newestOf } from '../log/ledger.ts';
import { type Fields, fieldsAfter, type RecordKey, type Write } from './format.ts';
import { type Deletion, dropBefore, EMPTIED, type Row, sinceOfWrite } from './row.ts';

export const DAY_MS = 86_400_000;

/** What one restore would bring back. */
export interface Trashed extends Deletion {
  /** The deletion that would stay, or ''. Those in between were made apart from the last, of the same content. */
  after: string;
  /** The `since` of a write that is to be kept with this content. */
  from: string;
  fields: Fields;
}

/** The deletion that the content under `deletion` followed. */
const before = (row: Row, { at, since }: Deletion) =>
  row.deletions.findLast((other) => other.at <= since && other.at < at);

const emptiedAt = (row: Row) => row.deletions.findLast(({ expires }) => expires === EMPTIED)?.at ?? '';

/** What a deletion at this time hides can no longer be restored, or '' if all can. */
export function goneAt(row: Row, now: number): string {
  let deletion = row.deletions.at(-1);
  while (deletion && deletion.expires > now) deletion = before(row, deletion);
  return newestOf([row.erasedAt, emptiedAt(row), deletion?.at ?? '']);
}

/** The last deletion, if it can be restored. It may hide nothing, since the record may have yet to arrive. */
export function lastRestorable(row: Row, now: number): (Deletion & { after: string }) | undefined {
  const last = row.deletions.at(-1);
  return last && last.expires > now ? { ...last, after: before(row, last)?.at ?? '' } : undefined;
}

export function trashedOf(row: Row, now: number): Trashed | undefined {
  const last = lastRestorable(row, now);
  if (!last) return undefined;
  const from = newestOf([last.after, goneAt(row, now)]);
  const isInside = ({ since }: { since: string }) => since >= from && since < last.at;
  const fields = fieldsAfter(undefined, row.setAt && row.setAt >= from ? row.layers.filter(isInside) : []);
  return Object.keys(fields).length > 0 || row.texts?.some(isInside) ? { ...last, from, fields } : undefined;
}

/** A restore carries these, so that it holds even where a compaction has dropped them meanwhile. */
export function contentOf(row: Row, { collection, id }: RecordKey, after: string): Write[] {
  const isInside = ({ since }: { since: string }) => since >= after;
  return [
    ...(row.setAt && row.setAt >= after ? [{ collection, id, at: row.setAt, set: {} }] : []),
    ...row.layers.filter(isInside).map((layer) => ({ collection, id, ...layer })),
    ...(row.texts ?? []).filter(isInside).map((text) => ({ collection, id, since: text.since, text: text.whole() })),
  ];
}

/** Whether a compaction has something to drop from the row, now or later. */
export function holdsTrash(row: Row): boolean {
  if (row.deletions.length === 0) return false;
  const emptied = emptiedAt(row);
  const isUnder = ({ since }: { since: string }) => since < emptied;
  return (
    row.deletions.some(({ expires }) => expires !== EMPTIED) ||
    row.layers.some(isUnder) ||
    (row.texts ?? []).some(isUnder)
  );
}

/** Drops what can no longer be restored at `now`, and returns whether there was any. The deletion itself stays. */
export function empty(row: Row, now: number): boolean {
  const at = goneAt(row, now);
  const sizeOf = () =>
    row.layers.length + (row.texts?.length ?? 0) + row.deletions.filter(({ expires }) => expires !== EMPTIED).length;
  const size = sizeOf();
  dropBefore(row, at);
  row.deletions = row.deletions.map((deletion) => (deletion.at === at ? { ...deletion, expires: EMPTIED } : deletion));
  return sizeOf() < size;
}

/** Whether a compaction has dropped the write from the row, or would. */
export function isEmptied(row: Row, timestamp: string, write: Write): boolean {
  const isContent = write.trash === undefined && write.restore === undefined;
  return !write.delete && (isContent ? sinceOfWrite(timestamp, write) : (write.at ?? timestamp)) < emptiedAt(row);
}
