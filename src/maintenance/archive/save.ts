import { randomBytes } from 'node:crypto';
import { lstat, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Pieces } from '../../sync/files.ts';

/** The path holds all of `chunks`, durably and for its owner alone, or else stays as it was. */
export async function saveWhole(path: string, chunks: Pieces, signal?: AbortSignal): Promise<void> {
  // A rename would put the archive in the place of a device or a link.
  const existing = await lstat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw new Error(`${path} is not a regular file. Name a file to write.`);

  const partial = `${path}.${randomBytes(4).toString('hex')}.partial`;
  const file = await open(partial, 'wx', 0o600);
  try {
    await writeFile(file, chunks, signal && { signal });
    await file.sync();
    await file.close();
    await rename(partial, path);
  } catch (error) {
    await file.close();
    await rm(partial, { force: true });
    throw error;
  }

  // Windows cannot sync a folder.
  if (process.platform === 'win32') return;
  const folder = await open(dirname(path));
  await folder.sync().finally(() => folder.close());
}
