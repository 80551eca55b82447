import type { Database, TenantDatabase, TenantTransaction } from '../db/database.ts';
import { type Row, typed } from '../db/statements/columns.ts';
import { type Queries, type RowOf, sql } from '../db/statements/statements.ts';
import { Problem, quote } from '../protocol/problem.ts';
import { claimBankServer } from './bank-server.ts';
import { createKey } from './credentials/keys.ts';
import { endLoginsForNewPassword, endShutOutLogins, shortenLogins } from './login-rules.ts';
import { hashPassword } from './passwords.ts';
import {
  type BankSyncSettings,
  type JwtSettings,
  type LoginSettings,
  type NewTenant,
  type TenantChanges,
  tenantName,
} from './settings.ts';
import { KEPT_PER_QUOTA, type Kept } from './storage.ts';
import { forgetVisitor } from './visitors.ts';

export const QUOTA = {
  maxBytes: 'bigint | null',
  maxGroups: 'integer | null',
  maxBytesPerUser: 'bigint | null',
} as const;
const jwt = typed<JwtSettings | null>('jsonb');
const login = typed<LoginSettings | null>('jsonb');
/** Devices know a tenant by `accountId`, which it keeps when it moves to another database. */
export const TENANT = {
  id: 'uuid',
  accountId: 'uuid',
  name: 'text',
  suspended: 'boolean',
  ...QUOTA,
  jwt,
  lastErasureAt: 'timestamptz | null',
} as const;

const insert = sql.oneOrNone(
  'tenants/create',
  { name: 'text', passwordHash: 'text | null', openBootstrap: 'boolean', ...QUOTA, jwt, login },
  { id: 'uuid' },
);
const find = sql.oneOrNone('tenants/find', { name: 'text' }, TENANT);
const lock = sql.oneOrNone(
  'tenants/lock',
  { tenantId: 'uuid' },
  { maxGroups: 'integer | null', groupBound: 'bigint | null' },
);
const update = sql.none('tenants/update', { tenantId: 'uuid', changes: 'jsonb' });
export const eraseTenant = sql.none('tenants/erase', { tenantId: 'uuid' });
export const findBankSync = sql.one(
  'tenants/find-bank-sync',
  { tenantId: 'uuid' },
  { bankSync: typed<BankSyncSettings | null>('jsonb'), accountId: 'uuid' },
);
const describe = sql.many(
  'tenants/describe',
  { name: 'text | null', search: 'text', after: 'text', limit: 'bigint', keptPerQuota: 'integer' },
  {
    name: 'text',
    suspended: 'boolean',
    openBootstrap: 'boolean',
    hasPassword: 'boolean',
    jwt,
    login,
    bankSync: typed<{ url: string } | null>('json'),
    hasOpenId: 'boolean',
    quota: typed<Row<typeof QUOTA>>('json'),
    usage: typed<{ groups: number; messages: number; bytes: number }>('json'),
    kept: typed<Kept>('json'),
    lastSyncAt: 'timestamptz | null',
    createdAt: 'timestamptz',
  },
);

export type Tenant = Row<typeof TENANT>;
export type TenantDescription = RowOf<typeof describe>;

const noSuchTenant = (name: string) => new Problem('not-found', `No tenant is named ${quote(name)}.`);

export async function createTenant(
  db: Database,
  tenant: NewTenant,
  { withKey = true }: { withKey?: boolean | undefined } = {},
): Promise<{ name: string; apiKey: string | undefined }> {
  const { name, password, openBootstrap, quota, jwt, login, bankSync } = tenant;
  const { maxBytes, maxGroups, maxBytesPerUser } = quota ?? {};
  const passwordHash = password ? await hashPassword(password) : null;
  const settings = {
    name,
    passwordHash,
    openBootstrap: !!openBootstrap && !password,
    maxBytes,
    maxGroups,
    maxBytesPerUser,
    jwt,
    login,
  };
  const { id, apiKey } = await db.transaction(async (tx) => {
    const created = await insert(tx, settings);
    if (!created) throw new Problem('already-exists', `A tenant is already named ${quote(name)}. Choose another name.`);
    const key = withKey ? await createKey({ ...tx, tenantId: created.id }) : undefined;
    return { id: created.id, apiKey: key?.apiKey };
  });
  // The claim names the tenant, and so can only come once that exists.
  if (bankSync) {
    await updateTenant(db.aboutTenant(id), { bankSync }).catch(async (error: unknown) => {
      await eraseTenant(db.aboutTenant(id));
      throw error;
    });
  }
  return { name, apiKey };
}

/** Creates a tenant that nobody can reach yet, and resolves to false if the name is taken. */
export async function reserveTenant(db: Queries, name: string): Promise<boolean> {
  const { error } = tenantName.safeParse(name);
  if (error) throw new Problem('invalid-request', `A tenant's name ${error.issues[0]?.message}.`);
  const settings = {
    passwordHash: null,
    openBootstrap: false,
    maxBytes: null,
    maxGroups: null,
    maxBytesPerUser: null,
    jwt: null,
    login: null,
  };
  return (await insert(db, { name, ...settings })) !== undefined;
}

/** `name` may be any text. */
export async function findTenant(db: Queries, name: string): Promise<Tenant | undefined> {
  return tenantName.safeParse(name).success ? find(db, { name }) : undefined;
}

export async function requireTenant(db: Queries, name: string): Promise<Tenant> {
  const tenant = await findTenant(db, name);
  if (!tenant) throw noSuchTenant(name);
  return tenant;
}

export function requireActive(tenant: Tenant): Tenant {
  if (tenant.suspended) throw new Problem('forbidden', 'The tenant is suspended. Ask its operator.');
  return tenant;
}

/** The database, scoped to a tenant that an operator has named. */
export async function openTenant(db: Database, name: string): Promise<TenantDatabase> {
  return db.aboutTenant((await requireTenant(db, name)).id);
}

/** Makes changes to a tenant's groups, budgets and password take turns, with each other and with its erasure. */
export async function lockTenant(tx: TenantTransaction): Promise<RowOf<typeof lock>> {
  const tenant = await lock(tx);
  if (!tenant) throw new Problem('unauthorized', 'The tenant was erased.');
  return tenant;
}

export async function describeTenant(db: Database, name: string): Promise<TenantDescription> {
  const [description] = await describe(db.scans, {
    name,
    search: '',
    after: '',
    limit: 0,
    keptPerQuota: KEPT_PER_QUOTA,
  });
  if (!description) throw noSuchTenant(name);
  return description;
}

/** Lists those whose name holds `search`. */
export function listTenants(
  db: Database,
  page: { after: string; limit: number },
  search = '',
): Promise<TenantDescription[]> {
  return describe(db.scans, { name: null, search: search.trim().toLowerCase(), ...page, keptPerQuota: KEPT_PER_QUOTA });
}

export async function listAllTenants(db: Database): Promise<TenantDescription[]> {
  const tenants: TenantDescription[] = [];
  for (;;) {
    const page = await listTenants(db, { after: tenants.at(-1)?.name ?? '', limit: 1000 });
    if (page.length === 0) return tenants;
    tenants.push(...page);
  }
}

export async function updateTenant(db: TenantDatabase, changes: TenantChanges): Promise<void> {
  const { password, openBootstrap, suspended, quota, jwt, login, bankSync } = changes;
  if (bankSync) await claimBankServer(bankSync, (await findBankSync(db)).accountId);
  const passwordHash = password && (await hashPassword(password));
  const columns = {
    open_bootstrap: openBootstrap === null ? false : openBootstrap,
    suspended: suspended === null ? false : suspended,
    max_bytes: quota === null ? null : quota?.maxBytes,
    max_groups: quota === null ? null : quota?.maxGroups,
    max_bytes_per_user: quota === null ? null : quota?.maxBytesPerUser,
    jwt,
    login_settings: login,
    bank_sync: bankSync,
  };
  await db.transaction(async (tx) => {
    if (passwordHash !== undefined) await setPasswordHash(tx, passwordHash);
    await update(tx, { changes: columns });
    if (login !== undefined) await shortenLogins(tx, login ?? {});
    await endShutOutLogins(tx);
  });
}

/** Sets or removes the password by the operator's will. A new one logs every device out. */
export async function setPasswordHash(tx: TenantTransaction, hash: string | null): Promise<void> {
  await update(tx, { changes: { password_hash: hash } });
  await endLoginsForNewPassword(tx);
  await forgetVisitor(tx);
}
