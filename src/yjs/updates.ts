import * as Y from 'yjs';

/** `Y.mergeUpdates` takes time with the square of their number. */
const MERGED_AT_ONCE = 32;

export function typed(updates: Uint8Array[]): string {
  const items = updates.flatMap((update) => Y.decodeUpdate(update).structs);
  return items
    .map((item) => (item instanceof Y.Item && item.content instanceof Y.ContentString ? item.content.str : ''))
    .join('');
}

/** Unlike `fold`, this needs none of the updates that came before. */
export function merge(updates: Uint8Array[]): Uint8Array {
  if (updates.length <= MERGED_AT_ONCE) return Y.mergeUpdates(updates);
  const merged: Uint8Array[] = [];
  for (let start = 0; start < updates.length; start += MERGED_AT_ONCE) {
    merged.push(Y.mergeUpdates(updates.slice(start, start + MERGED_AT_ONCE)));
  }
  return merge(merged);
}

/** Applies the updates as one remote change, and returns those that Yjs cannot read. */
export function applyAll(doc: Y.Doc, updates: readonly Uint8Array[], origin?: unknown): Uint8Array[] {
  const isUnreadable = (update: Uint8Array) => {
    try {
      Y.applyUpdate(doc, update, origin);
      return false;
    } catch {
      return true;
    }
  };
  return Y.transact(doc, () => updates.filter(isUnreadable), origin, false);
}

/** A document forgets what was deleted from it, and keeps updates that still wait for an earlier one. */
export function foldUpdates(updates: Uint8Array[]): Uint8Array[] {
  const doc = new Y.Doc();
  const unreadable = applyAll(doc, updates);
  return [Y.encodeStateAsUpdate(doc), ...unreadable];
}

/** Returns an update with what only `doc` holds, or `undefined` if there is nothing. */
export function beyond(doc: Y.Doc, saved: Y.Doc): Uint8Array | undefined {
  const update = Y.encodeStateAsUpdate(doc, Y.encodeStateVector(saved));
  return Y.snapshotContainsUpdate(Y.snapshot(saved), update) ? undefined : update;
}
