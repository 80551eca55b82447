/** Undo and redo. Each is a new write that reverses a step, so it syncs like any other. */
import { checkArgument } from '../errors.ts';
import { internalsOf, OF_RECORDS } from '../internals.ts';
import { Listeners } from '../listeners.ts';
import { areSame, type Fields, type Json, type RecordKey } from './format.ts';
import type { RecordsInternals } from './records.ts';
import { deletedAt } from './row.ts';
import type { Batch, Records } from './types.ts';
import type { Edit, View } from './view.ts';

const MAX_STEPS = 1000;

export interface Undo {
  /** Reverses this program's last write or batch, and leaves alone the fields that have changed since. */
  undo(): Promise<void>;
  redo(): Promise<void>;
  readonly canUndo: boolean;
  readonly canRedo: boolean;
  /** Calls `listener` when `canUndo` or `canRedo` may have changed. Returns a function that unsubscribes. */
  subscribe(listener: () => unknown): () => void;
  /** Forgets the steps, and records no more. */
  close(): void;
}

interface Change extends RecordKey {
  /** What the step found, in the trash if `wasRestored`. */
  before: Fields | undefined;
  wasRestored: boolean;
  /** What the step left, in the trash if `isTrashed`. */
  after: Fields | undefined;
  isTrashed: boolean;
  deletedAt: string;
}

type Step = Change[];

/** Call it before the edit shows. An erasure is for good, and defaults are not the user's doing, so neither is a change. */
function changeOf(view: View, edit: Edit): Change | undefined {
  const { collection, id, writes } = edit;
  const before = view.fields(edit);
  const shown = view.fields(edit, writes);
  if (writes.some((write) => write.delete) || writes.every(({ create }) => create) || areSame(before, shown))
    return undefined;
  const isTrashed = !shown && writes.some(({ trash }) => trash !== undefined);
  const after = isTrashed ? view.trashed(edit, writes)?.fields : shown;
  const wasRestored = !before && writes.some(({ restore }) => restore !== undefined);
  const found = wasRestored ? view.trashed(edit)?.fields : (before ?? writes.find(({ create }) => create)?.set);
  return { collection, id, before: found, wasRestored, after, isTrashed, deletedAt: deletedAt(view.table.row(edit)) };
}

function reverse(view: View, batch: Batch, change: Change, ownExpiries: Set<number>): void {
  const { collection, id, before, wasRestored, after = {}, isTrashed } = change;
  let now = view.fields(change);
  if (isTrashed) {
    const trashed = view.trashed(change);
    if (
      trashed &&
      view.merged(change).deletions.some((deletion) => ownExpiries.has(deletion.expires) && deletion.at > trashed.after)
    ) {
      batch.restore(collection, id);
      now = { ...trashed.fields, ...now };
    }
  } else if (!change.after && !now && before && change.deletedAt === deletedAt(view.merged(change))) {
    // The step removed the record's last field.
    batch.set(collection, id, before);
  }
  if (!now) return;
  if (!before) {
    // A new record that someone else has changed stays whole.
    if (areSame(now, after)) batch.delete(collection, id);
    return;
  }
  const json = (fields: Fields | undefined, field: string) =>
    fields && Object.hasOwn(fields, field) ? JSON.stringify(fields[field]) : undefined;
  const isMine = (field: string) =>
    json(before, field) !== json(after, field) && json(now, field) === json(after, field);
  const fields = Object.keys({ ...before, ...after }).filter(isMine);
  const earlier = fields.flatMap((field) => (json(before, field) ? [[field, before?.[field] as Json] as const] : []));
  if (earlier.length > 0) batch.update(collection, id, Object.fromEntries(earlier));
  for (const field of fields) if (!json(before, field)) batch.delete(collection, id, field);
  if (wasRestored && areSame(now, after)) batch.delete(collection, id);
}

/** Records the writes that are made through `db` from now on. */
export function createUndo<Schema>(db: Records<Schema>): Undo {
  const internals = internalsOf<RecordsInternals>(db, OF_RECORDS);
  checkArgument(internals !== undefined, 'createUndo needs what openRecords returned.');
  const { view, observers, report } = internals;
  const done: Step[] = [];
  const undone: Step[] = [];
  const listeners = new Listeners<[]>(report);
  /** These tell this program's deletions from those of others. */
  const ownExpiries = new Set<number>();
  /** Where the step that is being written goes, if it reverses another. */
  let target: Step[] | undefined;

  function record(edits: readonly Edit[], saving: Promise<unknown>): void {
    const [steps, step] = [target ?? done, edits.flatMap((edit) => changeOf(view, edit) ?? [])];
    for (const { writes } of edits) for (const { trash } of writes) if (trash !== undefined) ownExpiries.add(trash);
    if (!target && step.length > 0) undone.length = 0;
    target = undefined;
    if (step.length === 0) return;
    if (steps.push(step) > MAX_STEPS) steps.shift();
    // The write shows only once this has returned.
    void Promise.resolve().then(() => listeners.call());
    saving.catch(() => {
      if (steps.includes(step)) steps.splice(steps.indexOf(step), 1);
      listeners.call();
    });
  }

  async function take(from: Step[], to: Step[]): Promise<void> {
    const step = from.pop();
    if (!step) return;
    target = to;
    const saving = (db as unknown as Records).batch((batch) => {
      for (const change of step) reverse(view, batch, change, ownExpiries);
    });
    target = undefined;
    listeners.call();
    try {
      await saving;
    } catch (error) {
      from.push(step);
      listeners.call();
      throw error;
    }
  }

  observers.add(record);
  return {
    undo: () => take(done, undone),
    redo: () => take(undone, done),
    get canUndo() {
      return done.length > 0;
    },
    get canRedo() {
      return undone.length > 0;
    },
    subscribe: (listener) => listeners.add(listener),
    close() {
      observers.delete(record);
      done.length = undone.length = 0;
    },
  };
}
