import { BUDGET, findBudget } from '../../actual/budgets/budgets.ts';
import type { Database, TenantTransaction } from '../../db/database.ts';
import type { Row } from '../../db/statements/columns.ts';
import { sql } from '../../db/statements/statements.ts';
import { createScopes, type TenantScope } from '../../groups/scope.ts';
import { alreadyExists, storeLog, withStaging } from '../../groups/staging.ts';
import { Problem } from '../../protocol/problem.ts';
import { requireTenant, type Tenant } from '../../tenants/tenants.ts';
import { shutVisitorsOut } from '../../tenants/visitors.ts';
import { requireNoTwin, writeAccess, writeQuotaAndPrefs } from './access.ts';
import { receiveAppUsers, wasErased } from './app-users.ts';
import type { Archive, ArchiveProgress, Entry, Header, Moved } from './entries.ts';
import { type Check, withNewTenant } from './new-tenant.ts';
import { addPeople, guardUnknownOwners, requireFitting } from './people.ts';
import { readArchive } from './read.ts';
import { receiveGroups } from './receive-groups.ts';
import { receiveTombstones } from './tombstones.ts';
import { requireRoom } from './usage.ts';

export interface ImportOptions {
  /** Leaves out the groups and budgets that the tenant has, where they would otherwise refuse the import. */
  skipExisting?: boolean | undefined;
  /** Makes the tenant, and refuses a name that is taken. */
  create?: boolean | undefined;
  /** Makes the tenant too, with the archive's settings, password, keys and logins. */
  withAccess?: boolean | undefined;
  /** A tenant of that name that has never been used counts as new, whoever was invited to it. */
  takesUnused?: boolean | undefined;
  /** Lets the tenant's password open budgets whose owners the archive does not name. */
  shareBudgets?: boolean | undefined;
  /** Is called before anything changes, and may refuse the archive by throwing. */
  onHeader?: (header: Header) => void;
  progress?: ArchiveProgress | undefined;
}

export interface Imported extends Moved {
  skipped: number;
  /** Whose archive it was, and of which moment. */
  source: Pick<Header, 'tenant' | 'createdAt'>;
  /** What the operator must know or do. */
  warnings: string[];
}

/** What an import does to the tenant itself. Each step runs in the transaction that shows the data. */
interface Terms {
  /** Also runs before the data is read, so that a refusal is quick. */
  check: Check;
  /** Runs before the budgets of these ids are added, and resolves to warnings. */
  admit(tx: TenantTransaction, budgetIds: string[]): Promise<string[]>;
  /** A tenant that is made from an archive has that quota, even if a restore had taken it past it. */
  isNew: boolean;
}

const addBudget = sql.count('archives/add-budget', { tenantId: 'uuid', ...BUDGET });

/** Adds all of an archive to the named tenant, or nothing. It never changes a tenant's data or password. */
export async function importArchive(
  db: Database,
  name: string,
  chunks: AsyncIterable<Uint8Array>,
  options: ImportOptions = {},
): Promise<Imported> {
  const archive = await readArchive(chunks);
  options.onHeader?.(archive.header);
  const { withAccess, create, takesUnused = false } = options;
  const terms = withAccess ? termsWithAccess(archive) : termsWithoutAccess(archive, options);
  const fill = (tenant: Tenant, all: Terms) => fillTenant(createScopes(db)(tenant), archive, all, options);
  if (!withAccess && !create) return fill(await requireTenant(db, name), { ...terms, isNew: false });

  return withNewTenant(db, { name, takesUnused }, (tenant, requireFree) =>
    fill(tenant, {
      isNew: true,
      check: (queries) => requireFree(queries).then(() => terms.check(queries)),
      async admit(tx, budgetIds) {
        if (archive.access) await writeQuotaAndPrefs(tx, archive.access);
        return terms.admit(tx, budgetIds);
      },
    }),
  );
}

function termsWithAccess({ header, access }: Archive): Omit<Terms, 'isNew'> {
  if (!access) {
    const detail = 'The archive was exported without access. Import only its data, or export it again.';
    throw new Problem('invalid-request', detail);
  }
  return { check: (db) => requireNoTwin(db, access), admit: (tx) => writeAccess(tx, header, access).then(() => []) };
}

function termsWithoutAccess({ people }: Archive, { shareBudgets }: ImportOptions): Omit<Terms, 'isNew'> {
  return {
    async check(db) {
      if (typeof people === 'object') await requireFitting(db, people);
    },
    async admit(tx, budgetIds) {
      if (budgetIds.length > 0) await shutVisitorsOut(tx);
      if (typeof people === 'object') return addPeople(tx, people, budgetIds);
      return people === 'unknown' && budgetIds.length > 0 && !shareBudgets ? guardUnknownOwners(tx) : [];
    },
  };
}

async function fillTenant(
  scope: TenantScope,
  { header, entries, damage }: Archive,
  terms: Terms,
  { skipExisting = false, progress }: ImportOptions,
): Promise<Imported> {
  await terms.check(scope.db);
  if (!terms.isNew && !skipExisting) await requireRoom(scope.db, header);
  progress?.start(header);

  const source = { tenant: header.tenant, createdAt: header.createdAt };
  const imported: Imported = { groups: 0, budgets: 0, messages: 0, skipped: 0, source, warnings: [] };
  const budgets: Row<typeof BUDGET>[] = [];
  const groupIds = new Map<string, number>();
  const tombstones = receiveTombstones(scope.db, groupIds);

  return withStaging(scope.db, { isResumable: false }, async (staging) => {
    const { warnings } = imported;
    const appUsers = receiveAppUsers(scope.db, {
      importId: staging.importId,
      exportedAt: new Date(header.createdAt),
      skipExisting,
      warnings,
    });
    async function leaveOut(entry: Entry): Promise<void> {
      await skip(entry, progress);
      imported.skipped++;
    }
    /** Looking for names that are taken only makes an import fail early. Publishing looks again, under the tenant's lock. */
    async function onTaken(entry: Entry): Promise<void> {
      if (!skipExisting) throw alreadyExists(entry.kind, entry.kind === 'group' ? entry.name : entry.budget.id);
      await leaveOut(entry);
    }
    const groups = receiveGroups(scope, staging, {
      progress,
      onTaken,
      onStored({ name, sharing, attachmentCount }, groupId, messages) {
        groupIds.set(name, groupId);
        if (sharing) appUsers.share(groupId, sharing);
        if (attachmentCount > 0) imported.attachments = (imported.attachments ?? 0) + attachmentCount;
        imported.messages += messages;
        imported.groups++;
      },
    });

    for await (const entry of entries) {
      // What follows groups may refer to them.
      if (entry.kind !== 'group') await groups.flush();
      if (entry.kind === 'logs' || entry.kind === 'deleted-attachments') {
        await tombstones.add(entry);
      } else if (entry.kind === 'erasures' || entry.kind === 'account') {
        await appUsers.add(entry);
        if (entry.kind === 'account') imported.accounts = (imported.accounts ?? 0) + 1;
      } else if (entry.kind === 'group') {
        await ((await wasErased(scope.db, entry.sharing)) ? leaveOut(entry) : groups.add(entry));
      } else if (await findBudget(scope.db, entry.budget)) {
        await onTaken(entry);
      } else {
        const { budget } = entry;
        const fileId = budget.fileBytes === null ? null : await staging.addFile(entry.file);
        const groupId = budget.group === null ? null : await staging.addGroup('budget', budget.group);
        if (groupId !== null) imported.messages += await storeLog(scope, groupId, entry.pages, progress?.add);
        imported.budgets = budgets.push({ ...budget, groupId, fileId });
      }
    }
    await groups.flush();

    const finish = async (tx: TenantTransaction) => {
      const budgetIds = budgets.map(({ id }) => id);
      warnings.push(...(await terms.admit(tx, budgetIds)));
      for (const budget of budgets) if (!(await addBudget(tx, budget))) throw alreadyExists('budget', budget.id);
      await tombstones.publish(tx);
      if (!terms.isNew) await requireRoom(tx);
    };
    await staging.publish(finish, (tx) => terms.check(tx).then(() => appUsers.publish(tx)));
    // The import was judged as if old copies had given way. Best effort: the next write makes up for a failure.
    await scope.quota.reclaim().catch(() => {});
    warnings.push(...damage.map((sentence) => `The export found damage. ${sentence}`));
    return imported;
  });
}

async function skip(entry: Entry, progress?: ArchiveProgress): Promise<void> {
  if (entry.kind === 'budget') for await (const _chunk of entry.file);
  else for await (const { chunks } of entry.attachments) for await (const _chunk of chunks);
  for await (const page of entry.pages) progress?.add(page.length);
}
