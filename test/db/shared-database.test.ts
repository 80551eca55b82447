/** Syncline in a database that another program uses too. */
import { randomBytes } from 'node:crypto';
import { expect, inject, onTestFinished } from 'vitest';
import { connectDatabase } from '../../src/db/database.ts';
import { findExposure, migrate, requireMigrated } from '../../src/db/migrations.ts';
import { logIn, PASSWORD } from '../support/actual.ts';
import { apiClient } from '../support/api.ts';
import { runSql } from '../support/cluster.ts';
import { createTestDatabase, postgresTest } from '../support/database.ts';
import { openEvents } from '../support/events.ts';
import { messages } from '../support/messages.ts';
import { spawnServer } from '../support/processes.ts';
import { addTenant, startTestServer } from '../support/server.ts';

const FOREIGN = {
  'a table migrations': 'CREATE TABLE migrations (id serial, name text)',
  'a table groups': 'CREATE TABLE groups (title text)',
  'a table group_states': 'CREATE TABLE group_states (title text)',
  'a view files': 'CREATE VIEW files AS SELECT 1 AS one',
  'a type trash': "CREATE TYPE trash AS ENUM ('paper')",
  'a function password_mark': "CREATE FUNCTION password_mark(text) RETURNS bytea RETURN '\\x00'::bytea",
};

/** `connect` logs in as the tests' own role, with the path in the URL. `addRole` makes one with no privileges. */
async function startDatabase({ migrated = false } = {}) {
  const database = await createTestDatabase({ migrated });
  const [pools, roles] = [[], []];
  onTestFinished(async () => {
    await Promise.all(pools.map((db) => db.close()));
    await database.drop();
    for (const role of roles) await runSql(inject('postgres').url, `DROP ROLE ${role}`);
  });
  function open(parameters) {
    const query = Object.entries(parameters).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    const url = `${database.url}${database.url.includes('?') ? '&' : '?'}${query.join('&')}`;
    pools.push(connectDatabase({ url, poolSize: 4 }));
    return pools.at(-1);
  }
  async function addRole() {
    const name = `role_${randomBytes(4).toString('hex')}`;
    await database.sql(`CREATE ROLE ${name} LOGIN PASSWORD '${name}'`);
    roles.push(name);
    return { name, connect: () => open({ user: name, password: name }) };
  }
  const tablesIn = (schema) =>
    database.sql('SELECT tablename FROM pg_tables WHERE schemaname = $1 ORDER BY 1', [schema]);
  return { ...database, addRole, tablesIn, connect: (path) => open({ options: `-c search_path=${path}` }) };
}

for (const [what, create] of Object.entries(FOREIGN)) {
  postgresTest(`beside ${what} nothing is installed, and the error gives the remedy`, async () => {
    const { db, sql, tablesIn } = await startDatabase();
    await sql(create);
    const before = await tablesIn('public');
    await expect(migrate(db)).rejects.toThrow(
      new RegExp(`"${what.split(' ')[2]}" already exists.*CREATE SCHEMA.*search_path`),
    );
    expect(await tablesIn('public')).toEqual(before);
  });
}

for (const [place, path] of [
  ['role', 'syncline'],
  ['role', 'syncline,public'],
  ['URL', 'syncline,public'],
]) {
  postgresTest(`servers work in a schema of their own, with the path ${path} set on the ${place}`, async () => {
    const { url, sql, addRole, connect, tablesIn } = await startDatabase();
    await sql(Object.values(FOREIGN).join(';'));
    const before = await tablesIn('public');
    const role = await addRole();
    await sql(`CREATE SCHEMA syncline AUTHORIZATION ${role.name};
      ALTER ROLE ${role.name} IN DATABASE ${new URL(url).pathname.slice(1)} SET search_path = ${path}`);
    const db = place === 'role' ? role.connect() : connect(path);
    expect(await migrate(db)).not.toEqual([]);
    expect(await migrate(db)).toEqual([]);
    expect(await findExposure(db)).toBeUndefined();

    const [one, two] = [await startTestServer(db), await startTestServer(db)];
    onTestFinished(() => Promise.all([one.stop(), two.stop()]));
    const tenant = await addTenant(db, one.url, { password: PASSWORD });
    const stream = await openEvents(apiClient(two.url, tenant.bearer), 'notes');
    for (const count of [1, 2]) await stream.reaches(await tenant.sync('notes', { messages: messages(count) }));

    // Only the trigger on budgets tells the first server that the key it has cached is no longer the budget's.
    const device = await logIn(`${one.url}/t/${tenant.name}`);
    const budget = await device.createBudget();
    await device.sync(budget, { messages: messages(1) });
    const key = { fileId: budget.fileId, keyId: 'new', keySalt: 'salt', testContent: 'test' };
    await (await logIn(`${two.url}/t/${tenant.name}`)).call('/sync/user-create-key', key);
    expect((await device.trySync(budget, { messages: messages(2) })).body).toBe('file-key-mismatch');

    expect(await tablesIn('public')).toEqual(before);
    expect(await sql('SELECT FROM public.migrations')).toEqual([]);
  });
}

postgresTest('a path that names no existing schema is refused with the remedy', async () => {
  const { connect } = await startDatabase();
  await expect(migrate(connect('missing'))).rejects.toThrow(/\(missing\) names no schema.*CREATE SCHEMA/);
});

postgresTest('an installation is upgraded where it is, although an empty schema comes first on the path', async () => {
  const { sql, connect, tablesIn } = await startDatabase({ migrated: true });
  await sql(`CREATE SCHEMA "First"; DROP TABLE failed_logins, logins, prefs; DROP FUNCTION password_mark CASCADE;
    DELETE FROM migrations WHERE name = '0004_actual_logins'`);
  expect(await migrate(connect('"First",public'))).toEqual(['0004_actual_logins']);
  expect(await tablesIn('First')).toEqual([]);
});

postgresTest('an installation that the path misses or hides is named', async () => {
  const { sql, connect } = await startDatabase({ migrated: true });
  await sql('CREATE SCHEMA a CREATE TABLE migrations (); CREATE SCHEMA b CREATE TABLE groups ()');
  for (const path of ['missing', 'a,public', 'b,public']) {
    for (const start of [migrate, requireMigrated])
      await expect(start(connect(path))).rejects.toThrow("Syncline's tables are in the schema public");
  }
});

postgresTest('one role makes a second installation in an empty schema, and is told of the first', async () => {
  const { sql, connect, tablesIn } = await startDatabase({ migrated: true });
  await sql('CREATE SCHEMA second');
  const [db, warnings] = [connect('second'), []];
  await expect(requireMigrated(db)).rejects.toThrow("Syncline's tables are in the schema public");
  await migrate(db, (warning) => warnings.push(warning));
  expect(warnings).toEqual([expect.stringMatching(/made in the schema second.*are in the schema public/)]);
  expect(await tablesIn('second')).toEqual(await tablesIn('public'));
});

postgresTest('a second installation in one database works under a role of its own', async () => {
  const { db, sql, addRole, tablesIn } = await startDatabase({ migrated: true });
  const role = await addRole();
  await sql(`CREATE SCHEMA second AUTHORIZATION ${role.name}; ALTER ROLE ${role.name} SET search_path = second`);
  await migrate(role.connect());
  expect(await tablesIn('second')).toEqual(await tablesIn('public'));
  await requireMigrated(db);
});

postgresTest('a server warns of other roles that can read its tables, with a statement that ends it', async () => {
  const { url, db, sql, addRole } = await startDatabase();
  const anon = await addRole();
  await sql(`ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO ${anon.name};
    CREATE TABLE posts (title text)`);
  const server = await spawnServer({ DATABASE_URL: url });
  await server.stop();
  const asAnon = (text) => anon.connect().withConnection(5000, ({ script }) => script(text));
  await asAnon('SELECT signing_secret FROM api_keys');

  const revoke = (warning) => sql(/"(REVOKE .*)"/.exec(warning)[1]);
  const warnings = server.logs.filter(({ level }) => level === 40).map(({ msg }) => msg);
  expect(warnings).toEqual([expect.stringContaining(`signing secrets: ${anon.name}.`)]);
  await revoke(warnings[0]);
  const readable = `SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND has_table_privilege(oid, 'SELECT')
    AND relname NOT LIKE 'citus%'`;
  expect(await asAnon(readable)).toEqual([{ relname: 'posts' }]);

  await sql('GRANT SELECT ON api_keys TO PUBLIC');
  await revoke(await findExposure(db));
  expect(await findExposure(db)).toBeUndefined();
});
