import { chownSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { findInstallations, unprivilegedAccount } from '../../../src/db/embedded/programs.ts';
import { freePort } from '../../support/ports.ts';
import { run, startProgram } from './programs.ts';

/** The same password in a URL. */
export const [PASSWORD, ESCAPED_PASSWORD] = ['s3cret/p@ss w%rd', 's3cret%2Fp%40ss%20w%25rd'];

/**
 * A PostgreSQL on a loopback port that asks for passwords. Each of `roles` owns a database of its own name, and is
 * no superuser. `rules` are lines of pg_hba.conf, and `tls` is `{ cert, key, ca }`.
 */
export async function startPostgres(folder, { roles, rules = ['host all all all scram-sha-256'], tls = {} }) {
  const [{ bin }] = findInstallations();
  const account = unprivilegedAccount();
  const own = (path) => account && chownSync(path, account.uid, account.gid);
  const options = { ...account, cwd: '/' };
  mkdirSync(folder, { mode: 0o700 });
  own(folder);
  await run(join(bin, 'initdb'), ['-D', folder, '-U', 'postgres', '-E', 'UTF8', '--locale=C', '--no-sync'], options);
  writeFileSync(join(folder, 'pg_hba.conf'), ['local all all trust', ...rules].join('\n'));

  const port = await freePort();
  const settings = [`--port=${port}`, '--listen_addresses=127.0.0.1', '-k', folder, `--ssl=${'cert' in tls}`];
  for (const [name, path] of Object.entries(tls)) {
    copyFileSync(path, join(folder, `tls.${name}`));
    own(join(folder, `tls.${name}`));
    settings.push(`--ssl_${name}_file=tls.${name}`);
  }
  const server = await startProgram(join(bin, 'postgres'), ['-D', folder, ...settings], port, {
    ...options,
    stopSignal: 'SIGINT',
  });
  const socketUrl = `postgres://postgres@localhost:${port}/postgres?host=${folder}`;
  const psql = join(bin, 'psql');
  const create = (role) =>
    `CREATE ROLE ${role} LOGIN CREATEDB PASSWORD '${PASSWORD}'; CREATE DATABASE ${role} OWNER ${role};`;
  await vi.waitFor(() => run(join(bin, 'pg_isready'), ['-d', socketUrl]), { timeout: 60_000 });
  await run(psql, ['-X', '-v', 'ON_ERROR_STOP=1', socketUrl], { input: roles.map(create).join('\n') });

  const url = (role, host = '127.0.0.1') => `postgresql://${role}:${ESCAPED_PASSWORD}@${host}:${port}/${role}`;
  return { port, psql, socketUrl, url, stop: server.stop };
}
