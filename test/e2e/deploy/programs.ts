/** Other people's programs, on loopback and in folders of their own. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, vi } from 'vitest';
import { isListening } from '../../support/ports.ts';

export const CHECKOUT = fileURLToPath(new URL('../../../', import.meta.url));

/** Removed after the file's tests. Servers that drop root's rights can enter it. */
export function useFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'syncline-deploy-'));
  chmodSync(folder, 0o755);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function tryRun(program, args, { input = '', ...options } = {}) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    execFile(program, args, { maxBuffer: 2 ** 26, ...options }, done)
      .stdin.on('error', () => {})
      .end(input);
  });
}

/** Resolves to the program's output, and rejects if it fails. */
export async function run(program, args, options = {}) {
  const { code, stdout, stderr } = await tryRun(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Starts a server and waits until `port` accepts connections. */
export async function startProgram(program, args, port, { stopSignal = 'SIGTERM', ...options } = {}) {
  const child = spawn(program, args, options);
  await once(child, 'spawn');
  const exited = once(child, 'close');
  const started = {
    output: '',
    async stop() {
      child.kill(stopSignal);
      await exited;
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      started.output += chunk;
    });
  }
  await vi.waitUntil(() => child.exitCode !== null || isListening(port), { timeout: 120_000 }).catch(started.stop);
  if (child.exitCode !== null || child.signalCode !== null)
    throw new Error(`${program} did not start: ${started.output}`);
  return started;
}
