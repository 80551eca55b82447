import { BUDGET, findBudget } from '../../actual/budgets.ts';
import type { Row } from '../../db/columns.ts';
import type { Database, TenantDatabase, TenantTransaction } from '../../db/database.ts';
import { sql, type TenantQueries } from '../../db/statements.ts';
import { Problem } from '../../protocol/problem.ts';
import { addAttachment, storeChunk } from '../../sync/attachments.ts';
import { findGroup } from '../../sync/groups.ts';
import { insertKeyring } from '../../sync/keyrings.ts';
import { createScopes, type TenantScope } from '../../sync/scope.ts';
import { alreadyExists, storeLog, withStaging } from '../../sync/staging.ts';
import { eraseTenant, lockTenant, requireTenant, reserveTenant } from '../../tenants/tenants.ts';
import { requireUnused, writeAccess } from './access.ts';
import type { Access, Archive, ArchiveProgress, AttachmentEntry, Entry, Moved } from './entries.ts';
import { readArchive } from './read.ts';
import { requireRoom } from './usage.ts';

export interface ImportOptions {
  /** Leaves out the groups and budgets that the tenant has, where they would otherwise refuse the import. */
  skipExisting?: boolean | undefined;
  /** Also takes the archive's settings, password, keys and logins, and creates the tenant if there is none. */
  withAccess?: boolean | undefined;
  progress?: ArchiveProgress | undefined;
}

export interface Imported extends Moved {
  skipped: number;
}

const addBudget = sql.count('archives/add-budget', { tenantId: 'uuid', ...BUDGET });

/** Adds all of an archive to the named tenant, or nothing. It never changes a tenant's data or password. */
export async function importArchive(
  db: Database,
  name: string,
  chunks: AsyncIterable<Uint8Array>,
  { withAccess = false, ...options }: ImportOptions = {},
): Promise<Imported> {
  const { access, ...archive } = await readArchive(chunks);
  if (!withAccess) return fillTenant(createScopes(db)(await requireTenant(db, name)), archive, options);
  if (!access) {
    throw new Problem(
      'invalid-request',
      'The archive was exported without access. Import only its data, or export it again.',
    );
  }

  const isNew = await reserveTenant(db, name);
  const scope = createScopes(db)(await requireTenant(db, name));
  try {
    await requireUnused(scope.db, access);
    return await fillTenant(scope, { ...archive, access }, options);
  } catch (error) {
    // Best effort: a tenant that stays is empty, and the next import takes it.
    if (isNew) await eraseIfUnused(scope.db, access).catch(() => {});
    throw error;
  }
}

function eraseIfUnused(db: TenantDatabase, access: Access): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx);
    await requireUnused(tx, access);
    await eraseTenant(tx);
  });
}

async function fillTenant(
  scope: TenantScope,
  { header, access, entries }: Archive,
  { skipExisting = false, progress }: ImportOptions,
): Promise<Imported> {
  // A tenant that moves keeps its own quota, even one that a restore has taken it past.
  if (!access && !skipExisting) await requireRoom(scope.db, header);
  progress?.start(header);

  const imported: Imported = { groups: 0, budgets: 0, messages: 0, skipped: 0 };
  const budgets: Row<typeof BUDGET>[] = [];

  return withStaging(scope.db, { isResumable: false }, async (staging) => {
    const fillLog = async (groupId: number, { pages }: Entry) => {
      imported.messages += await storeLog(scope, groupId, pages, progress?.add);
    };

    for await (const entry of entries) {
      if (await exists(scope.db, entry)) {
        if (!skipExisting) throw alreadyExists(entry.kind, entry.kind === 'group' ? entry.name : entry.budget.id);
        await skip(entry, progress);
        imported.skipped++;
      } else if (entry.kind === 'group') {
        const groupId = await staging.addGroup('app', entry.name);
        for (const version of entry.keyringVersions) await insertKeyring(scope.db, { groupId, ...version });
        for await (const attachment of entry.attachments) {
          await storeAttachment(scope.db, groupId, attachment);
          imported.attachments = (imported.attachments ?? 0) + 1;
        }
        await fillLog(groupId, entry);
        imported.groups++;
      } else {
        const { budget } = entry;
        const fileId = budget.fileBytes === null ? null : await staging.addFile(entry.file);
        const groupId = budget.group === null ? null : await staging.addGroup('budget', budget.group);
        if (groupId !== null) await fillLog(groupId, entry);
        imported.budgets = budgets.push({ ...budget, groupId, fileId });
      }
    }

    const finish = async (tx: TenantTransaction) => {
      for (const budget of budgets) if (!(await addBudget(tx, budget))) throw alreadyExists('budget', budget.id);
      await (access ? writeAccess(tx, access) : requireRoom(tx));
    };
    await staging.publish(finish, access && ((tx) => requireUnused(tx, access)));
    return imported;
  });
}

/** This check only makes an import fail early. Publishing checks again, under the tenant's lock. */
async function exists(db: TenantQueries, entry: Entry): Promise<boolean> {
  if (entry.kind === 'group') return (await findGroup(db, entry.name)) !== undefined;
  return (await findBudget(db, entry.budget)) !== undefined;
}

async function skip(entry: Entry, progress?: ArchiveProgress): Promise<void> {
  if (entry.kind === 'budget') for await (const _chunk of entry.file);
  else for await (const { chunks } of entry.attachments) for await (const _chunk of chunks);
  for await (const page of entry.pages) progress?.add(page.length);
}

async function storeAttachment(db: TenantDatabase, groupId: number, { id, chunks, ...size }: AttachmentEntry) {
  const attachment = await addAttachment(db, { groupId, name: id, ...size });
  let received = 0;
  for await (const data of chunks)
    received = await storeChunk(db, { ...attachment, received }, received, async () => data);
}
