import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Database } from '../db/database.ts';
import type { ArchiveProgress, Moved } from '../maintenance/archive/entries.ts';
import { type Exported, exportTenant } from '../maintenance/archive/export.ts';
import { exportFolder, importFolder, type Outcome } from '../maintenance/archive/folder.ts';
import { importArchive } from '../maintenance/archive/import.ts';
import { saveWhole } from '../maintenance/archive/save.ts';
import { MiB } from '../protocol/limits.ts';
import { Problem } from '../protocol/problem.ts';
import { addCommand } from './arguments.ts';
import { withDatabase, withTenant } from './database.ts';
import { count, describeFailure, type ProgressBar, progressBar, report } from './output.ts';
import { keepOldHeapSmall } from './small-heap.ts';

const PIPE = '-';

/** A terminal would be garbled by an archive, or would wait for one to be typed. */
const pathOrPipe = (stream: 'stdin' | 'stdout') => (path: string) => {
  if (path !== PIPE || !process[stream].isTTY) return path;
  throw new InvalidArgumentError(`An archive is binary, and ${stream} is a terminal. Use a pipe, or name a file.`);
};

interface ArchiveOptions {
  tenant?: string;
  all?: boolean;
  withAccess?: boolean;
  skipExisting?: boolean;
  json?: boolean;
}

export function register(program: Command): void {
  const subcommand = (name: string, description: string, stream: 'stdin' | 'stdout') =>
    addCommand(program, name, description)
      .argument('<path>', `the archive, or - for ${stream}; with --all, a folder`, pathOrPipe(stream))
      .option('--tenant <name>', "the tenant's name")
      .option('--with-access', "also the tenant's settings, password, keys and logins")
      .addOption(new Option('--all', 'every tenant, with its access').conflicts('tenant'))
      .hook('preAction', requireTarget)
      .hook('preAction', keepOldHeapSmall);

  subcommand('export', "write a tenant's groups and budgets to an archive", 'stdout').action(runExport);
  subcommand('import', 'add all of an archive to a tenant, or nothing', 'stdin')
    .option(
      '--skip-existing',
      'leave out the groups and budgets, or with --all the tenants, that would refuse the import',
    )
    .action(runImport);
}

function requireTarget(command: Command): void {
  const { tenant, all } = command.opts<ArchiveOptions>();
  if (tenant === undefined && !all) command.error("error: option '--tenant <name>' or '--all' not specified");
  if (all && command.args[0] === PIPE) command.error('error: --all takes a folder, not a pipe');
}

async function runExport(path: string, { tenant: name, ...options }: ArchiveOptions): Promise<void> {
  // On a signal the export is aborted, and not killed, so that it removes its partial file.
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort(new Error(`got ${signal}`)));
  if (name === undefined) {
    return withDatabase((db) => reportEach('Exported', exportFolder(db, path, stop.signal), options));
  }

  const isPipe = path === PIPE;
  const save = (chunks: AsyncIterable<Uint8Array>) =>
    isPipe ? pipeline(chunks, process.stdout, { signal: stop.signal }) : saveWhole(path, chunks, stop.signal);
  const exported = await withTenant(name, (db, tenant) =>
    withProgress('export', (progress) => exportTenant(db, tenant, save, { ...options, progress })),
  );
  const { expectedMessages: _expected, ...moved } = exported;
  const text = `Exported to ${isPipe ? 'stdout' : path}. ${describeMoved(moved)}`;
  report(options, moved, text, isPipe ? console.error : console.log);
  const shortfall = describeShortfall(exported);
  if (shortfall) throw new Error(shortfall);
}

async function runImport(path: string, { tenant: name, ...options }: ArchiveOptions): Promise<void> {
  if (name === undefined) {
    return withDatabase((db) => reportEach('Imported', importFolder(db, path), options), { mayCreate: true });
  }

  const file = path === PIPE ? undefined : await open(path);
  // After a refusal, an open pipe would keep the process waiting for its writer.
  const close = () => (file ? file.close() : process.stdin.destroy());
  const fill = (db: Database) =>
    withProgress('import', (progress) => {
      const chunks = file?.createReadStream({ highWaterMark: MiB, autoClose: false }) ?? process.stdin;
      return importArchive(db, name, chunks, { ...options, progress });
    });
  const imported = await withDatabase(fill, { mayCreate: options.withAccess }).finally(close);
  const skipped = imported.skipped > 0 ? ` Skipped: ${count(imported.skipped)}.` : '';
  report(options, imported, `Imported into ${name}. ${describeMoved(imported)}${skipped}`);
}

/** Says how each tenant went, and fails at the end if any did. */
async function reportEach(verb: string, outcomes: AsyncIterable<Outcome<Moved>>, options: ArchiveOptions) {
  const tenants: ({ name: string } & Moved)[] = [];
  const [skipped, failed]: [string[], string[]] = [[], []];
  for await (const { name, ...outcome } of outcomes) {
    const isTaken = 'error' in outcome && outcome.error instanceof Problem && outcome.error.code === 'already-exists';
    const failure = 'error' in outcome ? describeFailure(outcome.error) : describeShortfall(outcome.result);
    if ('result' in outcome) tenants.push({ name, ...outcome.result });
    if (failure) (isTaken && options.skipExisting ? skipped : failed).push(name);
    console.error(`${name}: ${'result' in outcome && !failure ? describeMoved(outcome.result) : failure}`);
  }
  const totals = `${verb} tenants: ${count(tenants.length)}. Skipped: ${count(skipped.length)}.`;
  report(options, { tenants, skipped, failed }, totals);
  if (failed.length > 0) throw new Error(`These tenants failed: ${failed.join(', ')}.`);
}

function describeShortfall({ messages, expectedMessages = messages }: Moved & Partial<Exported>): string | undefined {
  if (expectedMessages === messages) return undefined;
  return `The archive has every row, but the tenant should have ${count(expectedMessages)}. Run "syncline verify".`;
}

function describeMoved({ groups, budgets, messages, attachments }: Moved): string {
  const always = `Groups: ${count(groups)}. Budgets: ${count(budgets)}. Messages: ${count(messages)}.`;
  return attachments ? `${always} Attachments: ${count(attachments)}.` : always;
}

function withProgress<Result>(label: string, work: (progress: ArchiveProgress) => Promise<Result>): Promise<Result> {
  let bar: ProgressBar | undefined;
  return work({
    start({ messages }) {
      bar = progressBar(label, messages);
    },
    add: (messages) => bar?.add(messages),
  }).finally(() => bar?.stop());
}
