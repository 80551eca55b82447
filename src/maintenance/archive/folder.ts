/** A folder with an archive of each tenant, with its access, and a list of them. */
import { createReadStream } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Database } from '../../db/database.ts';
import { MiB } from '../../protocol/limits.ts';
import { tenantName } from '../../tenants/settings.ts';
import { findTenant, listAllTenants } from '../../tenants/tenants.ts';
import { type Exported, exportTenant } from './export.ts';
import { type Imported, importArchive } from './import.ts';
import { saveWhole } from './save.ts';

const LIST_FILE = 'tenants.json';
const listSchema = z.object({ format: z.literal(1), tenants: z.array(tenantName) });

/** One tenant's failure does not stop the others. */
export type Outcome<Result> = { name: string } & ({ result: Result } | { error: unknown });

const archivePath = (folder: string, name: string) => join(folder, `${name}.syncline`);

const outcomeOf = <Result>(name: string, work: Promise<Result>): Promise<Outcome<Result>> =>
  work.then(
    (result) => ({ name, result }),
    (error: unknown) => ({ name, error }),
  );

export async function* exportFolder(
  db: Database,
  folder: string,
  signal: AbortSignal,
): AsyncGenerator<Outcome<Exported>, void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await rm(join(folder, LIST_FILE), { force: true });
  const tenants: string[] = [];
  for (const { name } of await listAllTenants(db)) {
    const tenant = await findTenant(db, name);
    if (!tenant) continue;
    tenants.push(name);
    const save = (chunks: AsyncIterable<Uint8Array>) => saveWhole(archivePath(folder, name), chunks, signal);
    yield await outcomeOf(name, exportTenant(db, tenant, save, { withAccess: true }));
    signal.throwIfAborted();
  }
  // The list comes last, so that an import can tell an unfinished folder, and skips the old archives of erased tenants.
  const list: z.infer<typeof listSchema> = { format: 1, tenants };
  await saveWhole(join(folder, LIST_FILE), [Buffer.from(`${JSON.stringify(list)}\n`)]);
}

export async function* importFolder(db: Database, folder: string): AsyncGenerator<Outcome<Imported>, void> {
  for (const name of await readList(folder)) {
    yield await outcomeOf(name, importFile(db, name, archivePath(folder, name)));
  }
}

async function importFile(db: Database, name: string, path: string): Promise<Imported> {
  const file = createReadStream(path, { highWaterMark: MiB });
  return importArchive(db, name, file, { withAccess: true }).finally(() => file.destroy());
}

async function readList(folder: string): Promise<string[]> {
  const path = join(folder, LIST_FILE);
  const text = await readFile(path, 'utf8').catch((cause: unknown) => {
    const remedy = 'Export again, or import its archives one by one with --with-access.';
    throw new Error(`${folder} is not the folder of a finished "export --all". ${remedy}`, { cause });
  });
  try {
    return listSchema.parse(JSON.parse(text)).tenants;
  } catch {
    throw new Error(`${path} is damaged, or comes from a later version of Syncline.`);
  }
}
