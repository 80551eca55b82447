/** What an Actual data folder holds. Older ones lack tables and columns, so nearly everything is optional. */
import { join } from 'node:path';
import { z } from 'zod';
import { hasTable, type Sqlite, statIfPresent, withSqliteCopy } from './sqlite.ts';

const text = z.coerce.string().nullable().default(null);
const number = z.coerce.number().nullable().catch(null);

const budget = z.object({
  id: text,
  name: text,
  group_id: text,
  sync_version: z.coerce.number().pipe(z.int32()).nullable().catch(null),
  encrypt_meta: text,
  encrypt_keyid: text,
  encrypt_salt: text,
  encrypt_test: text,
  deleted: number,
  owner: text,
});
const user = z.object({
  id: z.coerce.string(),
  user_name: text,
  display_name: text,
  role: text,
  enabled: number,
  owner: number,
});
const session = z.object({ token: text, expires_at: number, user_id: text });
const auth = z.object({ method: text, extra_data: text, password: text, active: number });
const grant = z.object({ user_id: text, file_id: text });
const pref = z.object({ key: z.coerce.string(), value: text });

export type SourceBudget = z.infer<typeof budget>;
export type SourceUser = z.infer<typeof user>;

export interface Account {
  budgets: SourceBudget[];
  users: SourceUser[];
  sessions: z.infer<typeof session>[];
  passwordHash: string | null;
  grants: z.infer<typeof grant>[];
  /** The settings as JSON, if OpenID is switched on. */
  openId: string | null;
  prefs: Record<string, string | null>;
  secretCount: number;
}

export const filePath = (folder: string, id: string) => join(folder, 'user-files', `file-${id}.blob`);
export const groupPath = (folder: string, id: string) => join(folder, 'user-files', `group-${id}.sqlite`);

function toAccount(sqlite: Sqlite): Account {
  if (!hasTable(sqlite, 'files')) throw new Error('It has no table "files".');
  const rows = <Row>(table: string, schema: z.ZodType<Row>) =>
    hasTable(sqlite, table) ? z.array(schema).parse(sqlite.all(`SELECT * FROM ${table} ORDER BY rowid`)) : [];
  const methods = rows('auth', auth);
  const password = methods.find(({ method }) => method === null || method === 'password');
  return {
    budgets: rows('files', budget),
    users: rows('users', user),
    sessions: rows('sessions', session),
    passwordHash: password?.extra_data || password?.password || null,
    grants: rows('user_access', grant),
    openId: methods.find(({ method, active }) => method === 'openid' && active !== 0)?.extra_data ?? null,
    prefs: Object.fromEntries(rows('server_prefs', pref).map(({ key, value }) => [key, value])),
    secretCount: rows('secrets', z.object({})).length,
  };
}

export async function readAccount(folder: string): Promise<Account> {
  const path = join(folder, 'server-files', 'account.sqlite');
  if (!(await statIfPresent(path))) {
    throw new Error(`There is no ${path}. Name the folder that holds server-files and user-files.`);
  }
  return withSqliteCopy(path, toAccount).catch((cause: unknown) => {
    throw new Error(`${path} cannot be read.`, { cause });
  });
}
