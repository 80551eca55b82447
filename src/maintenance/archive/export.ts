import { BUDGET } from '../../actual/budgets/budgets.ts';
import type { Database } from '../../db/database.ts';
import { awaitWorkers } from '../../db/schema/shards.ts';
import { listById } from '../../db/statements/list-by-id.ts';
import { type RowOf, sql, type TenantQueries } from '../../db/statements/statements.ts';
import { type Attachment, absent, attachmentsOfGroup } from '../../groups/files/attachments.ts';
import {
  countChunks,
  type Finding,
  inspectChunks,
  readChunk,
  recordFinding,
  type StoredFile,
} from '../../groups/files/chunks.ts';
import { findFile, readFile } from '../../groups/files/files.ts';
import type { Page } from '../../protocol/page.ts';
import { quote } from '../../protocol/problem.ts';
import { readByTimestamp } from '../../sync/read/read-by-timestamp.ts';
import type { Tenant } from '../../tenants/tenants.ts';
import { intoBatches } from '../many-groups.ts';
import { readAccess } from './access.ts';
import { appUsersOf, readSharing } from './app-users.ts';
import type { AppUserEntry, ArchiveProgress, AttachmentEntry, Entry, Moved, Tombstones } from './entries.ts';
import { readPeople } from './people.ts';
import { deletedAttachmentsOf, inFrames, logsOf } from './tombstones.ts';
import { readUsage } from './usage.ts';
import { writeArchive } from './write.ts';

interface ExportOptions {
  /** Adds the tenant's settings, password, keys and logins. Its users are there without that. */
  withAccess?: boolean | undefined;
  progress?: ArchiveProgress | undefined;
}

export interface Exported extends Moved {
  /** The moment that the archive shows. */
  createdAt: string;
  /** A sentence for each thing that the database has damaged. The archive holds all the rest. */
  damage: string[];
}

/** `damage` is complete once `chunks` has ended. */
export type Save = (chunks: AsyncIterable<Uint8Array>, damage: readonly string[]) => Promise<unknown>;

/** What an export gathers on its way. */
interface Tally {
  moved: Moved;
  damage: string[];
  findings: [Attachment, Finding][];
  progress: ArchiveProgress | undefined;
}

const listGroups = sql.many(
  'archives/list-groups',
  { tenantId: 'uuid', after: 'integer', limit: 'bigint' },
  {
    id: 'integer',
    name: 'text',
    hasKeyring: 'boolean',
    attachmentCount: 'bigint',
    hasDeletedAttachments: 'boolean',
    sharedLineage: 'uuid | null',
  },
);
const readKeyring = sql.many(
  'archives/read-keyring',
  { groupId: 'integer' },
  { version: 'integer', createdAt: 'timestamptz', keyring: 'bytea' },
);
const listBudgets = sql.many(
  'archives/list-budgets',
  { tenantId: 'uuid', after: 'text', limit: 'bigint' },
  { ...BUDGET, group: 'text | null', fileBytes: 'bigint | null' },
);

/** Hands `save` the archive of one moment of the tenant. Writes go on meanwhile, and are not in it. */
export async function exportTenant(
  db: Database,
  tenant: Pick<Tenant, 'id' | 'name'>,
  save: Save,
  { withAccess = false, progress }: ExportOptions = {},
): Promise<Exported> {
  const tally: Tally = { moved: { groups: 0, budgets: 0, messages: 0 }, damage: [], findings: [], progress };
  const { moved, damage } = tally;
  const createdAt = await db.aboutTenant(tenant.id).snapshot(async (snapshot) => {
    const requireUnmoved = await awaitWorkers(db, snapshot);
    const { groups, messages, bytes, at } = await readUsage(snapshot);
    const header = { tenant: tenant.name, createdAt: at.toISOString(), groups, messages, bytes };
    const access = withAccess ? await readAccess(snapshot) : undefined;
    const people = withAccess ? undefined : await readPeople(snapshot);
    progress?.start(header);
    async function* entries(): AsyncGenerator<Entry | Tombstones | AppUserEntry, void> {
      for await (const entry of appUsersOf(snapshot, damage)) {
        yield entry;
        if (entry.kind === 'account') moved.accounts = (moved.accounts ?? 0) + 1;
      }
      yield* groupsOf(snapshot, tally);
      yield* budgetsOf(snapshot, tally);
      yield* logsOf(snapshot);
      await requireUnmoved();
      if (moved.messages !== messages)
        damage.push(`The tenant has ${moved.messages} messages, and should have ${messages}.`);
    }
    await save(writeArchive({ header, access, people, entries: entries(), damage }), damage);
    return header.createdAt;
  });
  // This asks the devices for the damaged chunks. Best effort: a standby can be exported too, and takes no writes.
  for (const found of tally.findings) await recordFinding(db, ...found).catch(() => {});
  return { ...moved, createdAt, damage };
}

/** Resolves once it has the first page, which is all of a small log. */
async function openLog(snapshot: TenantQueries, groupId: number, { moved, progress }: Tally) {
  const source = readByTimestamp(snapshot, { groupId });
  let next = await source.next();
  async function* pages(): AsyncGenerator<Page, void> {
    for (; !next.done; next = await source.next()) {
      yield next.value;
      moved.messages += next.value.length;
      progress?.add(next.value.length);
    }
  }
  return pages();
}

async function* groupsOf(snapshot: TenantQueries, tally: Tally): AsyncGenerator<Entry | Tombstones, void> {
  const { moved } = tally;
  async function open(group: RowOf<typeof listGroups>) {
    const { id, name, attachmentCount, sharedLineage } = group;
    const keyringVersions = group.hasKeyring ? await readKeyring(snapshot, { groupId: id }) : [];
    const attachments = attachmentCount > 0 ? attachmentsOf(snapshot, name, tally) : [];
    const sharing = sharedLineage === null ? undefined : await readSharing(snapshot, sharedLineage);
    const pages = await openLog(snapshot, id, tally);
    const entry: Entry = { kind: 'group', name, sharing, keyringVersions, attachmentCount, attachments, pages };
    return { ...group, entry };
  }

  for await (const listed of inFrames(listById(0, (page) => listGroups(snapshot, page)))) {
    for (const batch of await intoBatches(snapshot, listed)) {
      for (const { id, name, attachmentCount, hasDeletedAttachments, entry } of await Promise.all(batch.map(open))) {
        yield entry;
        if (hasDeletedAttachments) yield* deletedAttachmentsOf(snapshot, id, name);
        moved.groups++;
        if (attachmentCount > 0) moved.attachments = (moved.attachments ?? 0) + attachmentCount;
      }
    }
  }
}

/** A budget whose file is damaged goes without one, and its devices sync on. */
async function* budgetsOf(snapshot: TenantQueries, tally: Tally): AsyncGenerator<Entry, void> {
  for await (const { groupId, fileId, ...budget } of listById('', (page) => listBudgets(snapshot, page))) {
    const file = await findFile(snapshot, { id: fileId });
    const found = file && (await findFault(snapshot, file));
    if (found) {
      const whose = `the budget ${quote(budget.name)} (${budget.id})`;
      tally.damage.push(`The file of ${whose} is left out, since its chunk ${found.chunk} is ${found.fault}.`);
      budget.fileBytes = null;
    }
    const pages = groupId === null ? [] : await openLog(snapshot, groupId, tally);
    yield { kind: 'budget', budget, file: file && !found ? readFile(snapshot, file) : [], pages };
    tally.moved.budgets++;
  }
}

async function findFault(snapshot: TenantQueries, file: StoredFile): Promise<Finding | undefined> {
  for await (const finding of inspectChunks(snapshot, file)) if (finding.fault) return finding;
  return undefined;
}

/** Leaves out unfinished uploads, whose devices still have them. */
async function* attachmentsOf(
  snapshot: TenantQueries,
  group: string,
  tally: Tally,
): AsyncGenerator<AttachmentEntry, void> {
  async function* chunksOf(attachment: Attachment) {
    for (let number = 0; number < attachment.received; number++) {
      const found = await readChunk(snapshot, attachment, number);
      if (!found) throw absent(attachment.name);
      const { data, finding } = found;
      if (finding.fault) {
        const whose = `the attachment ${quote(attachment.name)} of the group ${quote(group)}`;
        tally.damage.push(`Chunk ${number} of ${whose} is ${finding.fault}.`);
        tally.findings.push([attachment, finding]);
      }
      yield finding.fault ? { checksum: finding.checksum } : data;
    }
  }

  for await (const attachment of attachmentsOfGroup(snapshot, group)) {
    const { name: id, bytes, chunkBytes, received } = attachment;
    if (received === countChunks(attachment)) yield { id, bytes, chunkBytes, chunks: chunksOf(attachment) };
  }
}
