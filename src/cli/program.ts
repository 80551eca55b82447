import { Command, CommanderError } from 'commander';
import { packageVersion } from '../version.ts';
import { describeFailure } from './output.ts';

/** Each is loaded only when it is run, since loading them all takes longer than most of them do. */
const COMMANDS: Record<string, () => Promise<{ register(program: Command): void }>> = {
  serve: () => import('./serve.ts'),
  migrate: () => import('./migrate.ts'),
  distribute: () => import('./distribute.ts'),
  tenant: () => import('./tenant.ts'),
  key: () => import('./key.ts'),
  budget: () => import('./budget.ts'),
  device: () => import('./device.ts'),
  user: () => import('./user.ts'),
  group: () => import('./group.ts'),
  verify: () => import('./verify.ts'),
  trash: () => import('./trash.ts'),
  keyring: () => import('./keyring.ts'),
  purge: () => import('./purge.ts'),
  'export import': () => import('./archive.ts'),
  'import-actual': () => import('./import-actual.ts'),
  replay: () => import('./replay.ts'),
};

export async function runProgram(): Promise<void> {
  const program = new Command('syncline')
    .description('A sync service on PostgreSQL for apps that keep their data on the device.')
    .version(packageVersion())
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();

  const commands = Object.entries(COMMANDS);
  const named = commands.filter(([names]) => names.split(' ').includes(process.argv[2] ?? ''));
  for (const [, load] of named.length > 0 ? named : commands) (await load()).register(program);

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else {
      console.error(`syncline: ${describeFailure(error)}`);
      process.exitCode = 1;
    }
  }
}
