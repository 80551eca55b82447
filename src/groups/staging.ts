/** Groups and files that an import, a rollback or a compaction fills while they are hidden, and then shows in one transaction. */

import type { TenantDatabase, TenantTransaction } from '../db/database.ts';
import { sql } from '../db/statements/statements.ts';
import type { Page } from '../protocol/page.ts';
import { Problem, quote } from '../protocol/problem.ts';
import type { GroupKind } from '../sync/state.ts';
import { storePage } from '../sync/write/write-queue.ts';
import { lockTenant } from '../tenants/tenants.ts';
import { discardFiles, type Pieces, storeFile } from './files/files.ts';
import { moveGroupBound } from './groups.ts';
import type { TenantScope } from './scope.ts';

type Step<Result> = (tx: TenantTransaction) => Promise<Result>;

export interface Staging {
  /** What refers to this ends with the import. */
  importId: string;
  /** Resolves to the id of a hidden group that takes writes. */
  addGroup(kind: GroupKind, name: string): Promise<number>;
  /** The same for several of an app's groups, in one commit. It resumes none. */
  addAppGroups(names: string[]): Promise<number[]>;
  addFile(pieces: Pieces): Promise<string>;
  /**
   * Shows the groups, in one transaction with `finish`, which adds the budgets that the files and groups belong to.
   * `first` runs in it before they show.
   */
  publish<Result>(finish: Step<Result>, first?: Step<void>): Promise<Result>;
}

const GROUP = { importId: 'uuid', kind: 'text', name: 'text' } as const;
const startImport = sql.one(
  'staging/start-import',
  { tenantId: 'uuid', isResumable: 'boolean', replacedLogId: 'integer | null' },
  { id: 'uuid' },
);
const touchImport = sql.none('staging/touch-import', { importId: 'uuid', fileIds: 'uuid[]' });
export const endImport = sql.oneOrNone('staging/end-import', { importId: 'uuid' }, { id: 'uuid' });
const stageGroup = sql.oneOrNone('staging/stage-group', GROUP, { id: 'integer' });
const resumeGroup = sql.oneOrNone('staging/resume-group', { ...GROUP, tenantId: 'uuid' }, { id: 'integer' });
const clearNames = sql.oneOrNone('staging/clear-names', { tenantId: 'uuid', groupIds: 'integer[]' }, { name: 'text' });
const showGroups = sql.many('staging/show-groups', { importId: 'uuid' }, { id: 'integer' });

// The purge ends an import that has not been touched for an hour.
const TOUCH_EVERY_MS = 60_000;

const ended = () =>
  new Problem('unavailable', 'The import stood still for an hour, another took over, or its tenant was erased.');

export function alreadyExists(label: 'group' | 'budget', name: string): Problem {
  const detail = `The tenant already has the ${label} ${quote(name)}. Delete it, use another tenant, or add --skip-existing.`;
  return new Problem('already-exists', detail);
}

/** Stages an empty log that is to replace a group's, and resolves to its import's id. It outlasts this process. */
export async function stageReplacement(tx: TenantTransaction, name: string, replacedLogId: number): Promise<string> {
  const { id: importId } = await startImport(tx, { isResumable: false, replacedLogId });
  await stageGroup(tx, { importId, kind: 'app', name });
  return importId;
}

/**
 * What `work` has not published when it ends, or when this process dies, is left to the purge. With `isResumable`,
 * such groups are kept for 30 days, and the next such import that adds a group of the same name carries on with it.
 */
export async function withStaging<Result>(
  db: TenantDatabase,
  { isResumable }: { isResumable: boolean },
  work: (staging: Staging) => Promise<Result>,
): Promise<Result> {
  const { id: importId } = await startImport(db, { isResumable, replacedLogId: null });
  const groupIds: number[] = [];
  const fileIds: string[] = [];
  // Failures are ignored here and below, since the next touch, or the purge, makes up for them.
  const timer = setInterval(() => touchImport(db, { importId, fileIds }).catch(() => {}), TOUCH_EVERY_MS);

  function keep(group: { id: number } | undefined): number {
    if (!group) throw ended();
    groupIds.push(group.id);
    return group.id;
  }

  try {
    return await work({
      importId,
      async addGroup(kind, name) {
        const wanted = { importId, kind, name };
        return keep((isResumable && (await resumeGroup(db, wanted))) || (await stageGroup(db, wanted)));
      },
      async addAppGroups(names) {
        return (await db.batch(...names.map((name) => stageGroup.query({ importId, kind: 'app', name })))).map(keep);
      },
      async addFile(pieces) {
        const { id } = await storeFile(db, pieces);
        fileIds.push(id);
        return id;
      },
      publish: (finish, first) =>
        db.transaction(async (tx) => {
          await lockTenant(tx);
          await first?.(tx);
          const taken = await clearNames(tx, { groupIds });
          if (taken) throw alreadyExists('group', taken.name);
          const shown = await showGroups(tx, { importId });
          if (!(await endImport(tx, { importId })) || shown.length < groupIds.length) throw ended();
          await moveGroupBound(tx, { by: shown.length });
          return finish(tx);
        }),
    });
  } catch (error) {
    if (!isResumable) await endImport(db, { importId }).catch(() => {});
    await discardFiles(db, fileIds);
    throw error;
  } finally {
    clearInterval(timer);
  }
}

/** Fills a group, and resolves to how many messages were new to it. PostgreSQL stores one page while the next is read. */
export async function storeLog(
  scope: TenantScope,
  groupId: number,
  pages: AsyncIterable<Page> | Iterable<Page>,
  onStored?: (messages: number) => void,
): Promise<number> {
  let count = 0;
  let storing: Promise<void> = Promise.resolve();
  try {
    for await (const page of pages) {
      await storing;
      storing = storePage(scope, { id: groupId }, page).then(({ inserted }) => {
        count += inserted;
        onStored?.(page.length);
      });
      // It may fail before it is awaited, which must not crash the process.
      storing.catch(() => {});
    }
  } finally {
    await storing;
  }
  return count;
}
