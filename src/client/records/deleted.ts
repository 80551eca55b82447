import { compare } from './conditions.ts';
import type { Fields } from './format.ts';
import type { Computation } from './queries.ts';
import { Ranking } from './ranking.ts';
import type { Deleted, Row } from './types.ts';
import { isSaved, sameOrFrozen, sorted, type View } from './view.ts';

const TIME_LENGTH = '2026-01-01T00:00:00.000Z'.length;

interface Entry {
  id: string;
  row: Row<Deleted<Fields>>;
  expires: number;
}

const lastDeletedFirst = (a: Entry, b: Entry) => compare(b.row.deletedAt, a.row.deletedAt) || compare(a.id, b.id);

/** A collection's trash, with the last deleted first. */
export function trashList(view: View, collection: string): Computation<Entry['row']> {
  let ranking = new Ranking([], lastDeletedFirst);
  let nextExpiry = Number.POSITIVE_INFINITY;

  function entryOf(id: string): Entry | undefined {
    const trashed = view.trashed({ collection, id });
    if (!trashed) return undefined;
    const deletedAt = isSaved(trashed.at) ? trashed.at.slice(0, TIME_LENGTH) : new Date(view.now()).toISOString();
    const row = sameOrFrozen(ranking.byId.get(id)?.row, { ...sorted(trashed.fields), id, deletedAt });
    return { id, row, expires: trashed.expires };
  }

  function scan(): Entry[] {
    const saved = view.table.collections.get(collection)?.idsWithTrash() ?? [];
    return [...new Set([...view.unsavedIds(collection), ...saved])].flatMap((id) => entryOf(id) ?? []);
  }

  return {
    watchesTrash: true,
    expiresIn: () => nextExpiry - view.now(),
    update(changed) {
      const now = view.now();
      const expired = ranking.items.filter(({ expires }) => expires <= now).map(({ id }) => id);
      if (!changed) ranking = new Ranking(scan(), lastDeletedFirst);
      else if (!ranking.update([...changed, ...expired], entryOf)) return false;
      nextExpiry = ranking.items.reduce((next, { expires }) => Math.min(next, expires), Number.POSITIVE_INFINITY);
      return true;
    },
    read: () => ranking.items.map(({ row }) => row),
  };
}
