/** Actual's own server, on loopback. The benchmark uses it too. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from '../support/ports.ts';

export const actualPackage = (path) => fileURLToPath(new URL(`node_modules/@actual-app/${path}`, import.meta.url));

/** `halt` ends the process and keeps its data in `folder`. `stop` also removes that. */
export async function startActualServer(settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'actual-server-'));
  const port = await freePort();
  const place = { ACTUAL_DATA_DIR: folder, ACTUAL_HOSTNAME: '127.0.0.1', ACTUAL_PORT: String(port) };
  const child = spawn(process.execPath, [actualPackage('sync-server/build/app.js')], {
    cwd: folder,
    env: { ...process.env, NODE_ENV: 'production', ...place, ...settings },
  });
  const exited = once(child, 'close');
  const halt = async () => {
    child.kill();
    await exited;
  };
  const stop = () => halt().then(() => rmSync(folder, { recursive: true, force: true }));

  await new Promise((resolve, reject) => {
    let output = '';
    const onOutput = (chunk) => {
      output = (output + chunk).slice(-4000);
      if (output.includes('Listening on')) resolve(undefined);
    };
    child.stdout.on('data', onOutput);
    child.stderr.on('data', onOutput);
    exited.then(() => reject(new Error(`Actual's server, which needs Node 22 or later, exited: ${output}`)), reject);
  }).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url: `http://127.0.0.1:${port}`, folder, process: child, halt, stop };
}
