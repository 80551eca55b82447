import type { Database } from '../../db/database.ts';
import { type Row, typed } from '../../db/statements/columns.ts';
import { listById, NIL_UUID } from '../../db/statements/list-by-id.ts';
import { type Queries, type RowOf, sql } from '../../db/statements/statements.ts';
import { quote } from '../../protocol/problem.ts';
import type { GroupKind } from '../../sync/state.ts';
import { GroupChanged } from '../../sync/state.ts';
import { intoBatches, MAX_BATCH_GROUPS } from '../many-groups.ts';
import { checkGroup, compareWithRows, type Difference } from './check.ts';
import { checkAttachments, checkBudgetFile } from './chunks.ts';
import { checkAccount, checkMembers, readSharedChain, repairAccount, repairMembers } from './members.ts';
import { repairGroup } from './repair.ts';
import { readState } from './stored.ts';

export interface VerifyOptions {
  /** Every tenant, if left out. */
  tenantId?: string | undefined;
  repair?: boolean | undefined;
  onMessages?: (count: number) => void;
}

const LABEL = { tenant: 'text', kind: typed<GroupKind>('text'), name: 'text' } as const;
const listGroups = sql.many(
  'verify/list-groups',
  { onlyTenantId: 'uuid | null', after: 'integer', limit: 'bigint' },
  { id: 'integer', tenantId: 'uuid', isShared: 'boolean', hasAttachments: 'boolean', ...LABEL },
);
const listAccounts = sql.many(
  'verify/list-accounts',
  { onlyTenantId: 'uuid | null', afterTenantId: 'uuid', afterUser: 'text', limit: 'bigint' },
  { tenantId: 'uuid', tenant: 'text', name: 'text' },
);
/** How many messages `verify` should expect, for its progress. */
export const countLiveMessages = sql.one('verify/count-messages', { onlyTenantId: 'uuid | null' }, { count: 'bigint' });

export interface DifferingGroup extends Omit<Row<typeof LABEL>, 'kind'> {
  /** An account's name is its user's. */
  kind: GroupKind | 'account';
  differences: Difference[];
  /** Whether a second check, after the repair, found none. */
  repaired: boolean;
}

const SOUND = { differences: [], repaired: true };

export interface VerifyReport {
  groups: number;
  messages: number;
  differing: DifferingGroup[];
}

/**
 * Checks every live group against its rows, its chunks against their checksums, and accounts and members against their
 * keyrings. Safe while devices write.
 */
export async function verify(db: Database, options: VerifyOptions = {}): Promise<VerifyReport> {
  const report: VerifyReport = { groups: 0, messages: 0, differing: await verifyAccounts(db, options) };
  for await (const { group, soundCheck, mayHaveMembers } of lookAtGroups(db, options)) {
    const { id, tenantId, tenant, kind, name, hasAttachments } = group;
    try {
      const check = soundCheck ?? (await checkGroup(db, id));
      if (!check) continue;
      const { count, differences } = check;
      report.groups++;
      report.messages += count;
      const isLogSound = differences.length === 0;
      const isLogRepaired = !isLogSound && options.repair === true && (await repairAndCheck(db, id, differences));
      const tenantDb = db.aboutTenant(tenantId);
      const damage = [
        ...(hasAttachments ? await checkAttachments(tenantDb, name) : []),
        ...(kind === 'budget' ? await checkBudgetFile(tenantDb, id) : []),
      ];
      const members = mayHaveMembers
        ? await checkAndRepair(
            () => checkMembers(tenantDb, name),
            () => repairMembers(tenantDb, name),
            options,
          )
        : SOUND;
      const all = [...differences, ...damage, ...members.differences];
      const repaired = (isLogSound || isLogRepaired) && damage.length === 0 && members.repaired;
      if (all.length > 0) report.differing.push({ tenant, kind, name, differences: all, repaired });
    } catch (cause) {
      throw new Error(`Stopped at the group ${quote(name)} of the tenant ${tenant}.`, { cause });
    }
  }
  return report;
}

interface Look {
  group: RowOf<typeof listGroups>;
  /** Absent unless the log was found sound. What looks like damage may be a delete, or on Citus a shard's move. */
  soundCheck?: Awaited<ReturnType<typeof checkGroup>>;
  mayHaveMembers: boolean;
}

/** Most groups are small and sound, and need no more than this first look, for which they share snapshots. */
async function* lookAtGroups(db: Database, { tenantId: onlyTenantId, onMessages }: VerifyOptions) {
  async function lookAt(snapshot: Queries, group: Look['group']): Promise<Look> {
    const state = await readState(snapshot, { groupId: group.id });
    const check = await compareWithRows(snapshot, group.id, state, onMessages);
    const mayHaveMembers = group.isShared || (await readSharedChain(snapshot, group)) !== undefined;
    return { group, soundCheck: check.differences.length === 0 ? check : undefined, mayHaveMembers };
  }

  const listAfter = (queries: Queries, after: number) =>
    listGroups(queries, { onlyTenantId, after, limit: MAX_BATCH_GROUPS });

  /** The listing is of the same moment, so a log that a compaction has replaced by then is followed by its successor. */
  async function lookAtNext(snapshot: Queries, after: number): Promise<Look[]> {
    const [batch = []] = await intoBatches(snapshot, await listAfter(snapshot, after));
    return Promise.all(batch.map((group) => lookAt(snapshot, group)));
  }

  async function nextLooks(after: number): Promise<Look[]> {
    try {
      return await db.snapshot((snapshot) => lookAtNext(snapshot, after));
    } catch {
      // Each group is then checked alone. That names the one at fault, and repairs those before it.
      return (await listAfter(db.scans, after)).map((group) => ({ group, mayHaveMembers: true }));
    }
  }

  for (let after: number | undefined = 0; after !== undefined; ) {
    const looks = await nextLooks(after);
    yield* looks;
    after = looks.at(-1)?.group.id;
  }
}

async function verifyAccounts(db: Database, options: VerifyOptions): Promise<DifferingGroup[]> {
  const differing: DifferingGroup[] = [];
  const accounts = listById({ afterTenantId: NIL_UUID, afterUser: '' }, async ({ after, limit }) =>
    (await listAccounts(db, { ...after, limit, onlyTenantId: options.tenantId })).map((row) => ({
      ...row,
      id: { afterTenantId: row.tenantId, afterUser: row.name },
    })),
  );
  for await (const { tenantId, tenant, name } of accounts) {
    const tenantDb = db.aboutTenant(tenantId);
    const found = await checkAndRepair(
      () => checkAccount(tenantDb, name),
      () => repairAccount(tenantDb, name),
      options,
    );
    if (found !== SOUND) differing.push({ tenant, kind: 'account', name, ...found });
  }
  return differing;
}

async function checkAndRepair(check: () => Promise<Difference[]>, repair: () => Promise<void>, options: VerifyOptions) {
  // On Citus a reader may see half of a commit, so one look proves nothing.
  const differences = (await check()).length > 0 ? await check() : [];
  if (differences.length === 0) return SOUND;
  return { differences, repaired: options.repair === true && (await repair().then(check)).length === 0 };
}

async function repairAndCheck(db: Database, groupId: number, differences: readonly Difference[]): Promise<boolean> {
  try {
    await repairGroup(db, groupId, differences);
  } catch (error) {
    if (error instanceof GroupChanged) return false;
    throw error;
  }
  return (await checkGroup(db, groupId))?.differences.length === 0;
}
