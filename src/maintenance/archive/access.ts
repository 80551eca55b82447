/** What lets a tenant's devices carry on after a move: its settings, password, keys, users and logins. */

import { findOpenId, saveOpenId } from '../../actual/openid/settings.ts';
import { addGrant, listGrants } from '../../actual/sharing.ts';
import { insertUser, listUsers } from '../../actual/users.ts';
import { typed } from '../../db/columns.ts';
import type { TenantTransaction } from '../../db/database.ts';
import { sql, type TenantQueries } from '../../db/statements.ts';
import { Problem } from '../../protocol/problem.ts';
import type { BankSyncSettings, JwtSettings, LoginSettings } from '../../tenants/settings.ts';
import type { Access } from './entries.ts';

const TENANT_ID = { tenantId: 'uuid' } as const;
const SETTINGS = {
  accountId: 'uuid',
  passwordHash: 'text | null',
  openBootstrap: 'boolean',
  suspended: 'boolean',
  maxBytes: 'bigint | null',
  maxGroups: 'integer | null',
  jwt: typed<JwtSettings | null>('jsonb'),
  login: typed<LoginSettings | null>('jsonb'),
  bankSync: typed<BankSyncSettings | null>('jsonb'),
  createdAt: 'timestamptz',
  prefs: 'text | null',
} as const;
const KEY = { id: 'uuid', keyHash: 'bytea', prefix: 'text', signingSecret: 'bytea', createdAt: 'timestamptz' } as const;
const LOGIN = {
  tokenHash: 'bytea',
  passwordMark: 'bytea | null',
  isImported: 'boolean',
  expiresAt: 'timestamptz | null',
  createdAt: 'timestamptz',
  lastSeenAt: 'timestamptz | null',
  lastSyncAt: 'timestamptz | null',
  userAgent: 'text | null',
  userId: 'text | null',
} as const;

const readSettings = sql.one('access/read-settings', TENANT_ID, SETTINGS);
const writeSettings = sql.none('access/write-settings', { ...TENANT_ID, ...SETTINGS });
const listKeys = sql.many('access/list-keys', TENANT_ID, KEY);
const addKey = sql.count('access/add-key', { ...TENANT_ID, ...KEY });
const listLogins = sql.many('access/list-logins', TENANT_ID, LOGIN);
const addLogin = sql.none('access/add-login', { ...TENANT_ID, ...LOGIN });
const checkUse = sql.one('access/is-in-use', { ...TENANT_ID, accountId: 'uuid' }, { isInUse: 'boolean' });

const MAKE_A_COPY = 'Make a copy without access under a new name, or erase that tenant first.';

export async function readAccess(db: TenantQueries): Promise<Access> {
  return {
    settings: { ...(await readSettings(db)), openId: (await findOpenId(db)) ?? null },
    keys: await listKeys(db),
    users: await listUsers(db),
    grants: await listGrants(db),
    logins: await listLogins(db),
  };
}

/** A tenant in use would lose its own password, and open its data to the archive's keys and logins. */
export async function requireUnused(db: TenantQueries, { settings }: Access): Promise<void> {
  if (!(await checkUse(db, settings)).isInUse) return;
  throw new Problem('already-exists', `The tenant already has data or access of its own. ${MAKE_A_COPY}`);
}

export async function writeAccess(
  tx: TenantTransaction,
  { settings, keys, users, grants, logins }: Access,
): Promise<void> {
  await writeSettings(tx, settings);
  if (settings.openId) await saveOpenId(tx, settings.openId);
  for (const user of users) await insertUser(tx, user);
  for (const grant of grants) await addGrant(tx, grant);
  for (const login of logins) await addLogin(tx, login);
  for (const key of keys) {
    if (await addKey(tx, key)) continue;
    throw new Problem('already-exists', `Another tenant here has the archive's key ${key.prefix}…. ${MAKE_A_COPY}`);
  }
}
