import { checkArgument, hasCode, type Report, refuseUnknown } from '../errors.ts';
import { OF_RECORDS } from '../internals.ts';
import { callSafely, Listeners } from '../listeners.ts';
import { type Replica, replicaInternals } from '../replica.ts';
import { planOf } from './conditions.ts';
import { trashList } from './deleted.ts';
import { Draft } from './draft.ts';
import { Follower } from './follower.ts';
import { copyOf, type Fields, type Json, keyOf, type RecordKey, type Write } from './format.ts';
import { hasOutgrown } from './growth.ts';
import { editLost, LostEdits } from './lost-edits.ts';
import type { RecordModel } from './model.ts';
import { encodeBatch, joinLists } from './parts.ts';
import { createQueries } from './queries.ts';
import { selection } from './selection.ts';
import { totals, totalsPlanOf } from './totals.ts';
import { DAY_MS } from './trash.ts';
import type { Batch, Records, RecordsOptions, SchemaOf, TotalsOptions, Untyped } from './types.ts';
import { type Edit, sorted, View } from './view.ts';

const MAX_TRASH_DAYS = 36_500;

/** What `syncline/yjs` and undo need of records. */
export interface RecordsInternals {
  replica: Replica;
  model: RecordModel;
  view: View;
  report: Report;
  /** Each is called with a save's edits, just before they show. */
  observers: Set<(edits: readonly Edit[], saving: Promise<unknown>) => void>;
}

export async function openRecords<Schema extends SchemaOf<Schema> = Untyped>(
  replica: Replica,
  { onError = console.error, autoCompact = true, trashDays = 30, text, ...unknown }: RecordsOptions = {},
): Promise<Records<Schema>> {
  const internals = replicaInternals(replica);
  checkArgument(internals !== undefined, 'openRecords needs the replica that openReplica resolves to.');
  refuseUnknown('openRecords', unknown);
  checkArgument(typeof onError === 'function', 'onError must be a function.');
  checkArgument(typeof autoCompact === 'boolean', 'autoCompact must be true or false.');
  checkArgument(
    Number.isFinite(trashDays) && trashDays >= 0 && trashDays <= MAX_TRASH_DAYS,
    `trashDays must be a number from 0 to ${MAX_TRASH_DAYS}.`,
  );
  checkArgument(text === undefined || typeof text?.fold === 'function', 'text must be yjsText, from syncline/yjs.');
  const { device: log, model, append, scheduler } = internals;
  const { compact, follow } = scheduler;
  model.text ??= text;
  const report: Report = (error) => callSafely(() => onError(error), console.error);
  const listeners = new Listeners<[RecordKey[]]>(report);
  const follower: Follower = new Follower(log, {
    // Folding forgets what was deleted from a text, which an app that keeps all history may want.
    textMerging: () => (autoCompact ? model.text : undefined),
    report,
    onChanges(changes) {
      lostEdits.noteChanges(changes);
      announce(changes, view.sift(changes));
    },
    isSyncing: () => replica.status.progress !== undefined,
  });
  const view = new View(follower, () => log.clock.now());
  const queries = createQueries(report);
  const lostEdits = new LostEdits(log, view);
  const observers: RecordsInternals['observers'] = new Set();

  /** `records` are those of the `written` ones that may now show otherwise. */
  function announce(written: readonly RecordKey[], records = written): void {
    queries.noteChanges(written, records);
    if (records.length === 0 || listeners.size === 0) return;
    const distinct = new Map(records.map(({ collection, id }) => [keyOf({ collection, id }), { collection, id }]));
    listeners.call([...distinct.values()]);
  }

  async function save(fill: (draft: Draft) => unknown): Promise<void> {
    const draft = new Draft(view, Math.round(trashDays * DAY_MS));
    const result = fill(draft) as Promise<unknown> | undefined;
    draft.isOpen = false;
    // Its later writes fail too, and would say the same.
    result?.catch?.(() => {});
    checkArgument(result?.then === undefined, 'The function of a batch must not be async. Nothing was written.');
    reportLost(draft.lost.map((write) => [write]));
    const drafted = [...draft.records.values()];
    const lists = draft.lists();
    if (drafted.length === 0) return;
    const hasText = lists.some((list) => list.some((write) => write.text));
    const saving = append(encodeBatch(...lists), hasText ? undefined : joinLists);
    for (const observe of observers) observe(drafted, saving);
    for (const one of drafted) view.show(one);
    announce(drafted);
    try {
      await saving;
    } catch (error) {
      if (hasCode(error, 'store-failed')) report(error);
      throw error;
    } finally {
      announce(
        drafted,
        drafted.filter((one) => view.settle(one)),
      );
    }
  }

  function get(collection: string, id: string, field?: string): Json | undefined {
    const fields = view.fields({ collection, id });
    if (!fields || field === undefined) return fields && copyOf(sorted(fields));
    return Object.hasOwn(fields, field) ? copyOf(fields[field]) : undefined;
  }

  const reportLost = (byRecord: Write[][]) => {
    for (const writes of byRecord) report(editLost(writes, model.text));
  };

  await follower.open();
  const uploaded = follow({
    beforeUpload: () => lostEdits.noteUnsent(),
    async afterSync(hasSucceeded) {
      if (hasSucceeded) await follower.afterSync();
      reportLost(await lostEdits.afterSync(hasSucceeded));
    },
    wantsCompaction: async (signal) => autoCompact && hasOutgrown(log, follower, model.text, signal),
    close: (isWiped) => follower.close(isWiped),
  });

  reportLost(await lostEdits.among(uploaded));

  const records: Records & { [OF_RECORDS](): RecordsInternals } = {
    set: (collection: string, id: string, fields: Partial<Fields> | string, value?: Json) =>
      save((draft) => draft.set(collection, id, fields as Fields | string, value)),
    update: (collection, id, fields) => save((draft) => draft.update(collection, id, fields as Fields)),
    delete: (...call) => save((draft) => draft.delete(...call)),
    create: (collection, id, defaults) => save((draft) => draft.create(collection, id, defaults)),
    restore: (collection, id) => save((draft) => draft.restore(collection, id)),
    erase: (collection, id) => save((draft) => draft.erase(collection, id)),
    async batch(fill) {
      checkArgument(typeof fill === 'function', 'batch takes a function, such as (batch) => batch.set(…).');
      await save((draft) => fill(draft as Batch));
    },
    get: get as Records['get'],
    list: (collection) =>
      [...view.ids(collection)].sort().flatMap((id) => {
        const fields = get(collection, id) as Fields | undefined;
        return fields ? [{ ...fields, id }] : [];
      }),
    query(collection, options = {}) {
      const plan = planOf(options);
      return queries.live(collection, plan.key, () => selection(view, collection, plan), plan.window);
    },
    totals: ((collection: string, options: TotalsOptions = {}) => {
      const plan = totalsPlanOf(options);
      return queries.live(collection, plan.key, () => totals(view, collection, plan));
    }) as Records['totals'],
    deleted: (collection) => queries.live(collection, 'deleted ', () => trashList(view, collection)),
    collections: () => view.collections(),
    subscribe: (listener) => listeners.add(listener),
    compact,
    [OF_RECORDS]: () => ({ replica, model, view, report, observers }),
  };
  return records as Records as Records<Schema>;
}
