import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Config, parseConfig } from '../config.ts';
import { randomSecret } from '../tenants/secrets.ts';

export const adminTokenPath = (folder: string) => resolve(folder, 'admin-token');

/** Where no token is set, an embedded database keeps one in its folder, so that the console works with no set-up. */
export function withFolderToken(config: Config): Config {
  if (config.SYNCLINE_ADMIN_TOKEN !== undefined) return config;
  const path = adminTokenPath(config.SYNCLINE_DATA_DIR);
  if (!existsSync(path)) writeFileSync(path, `${randomSecret()}\n`, { mode: 0o600, flush: true });
  try {
    const { SYNCLINE_ADMIN_TOKEN } = parseConfig({ SYNCLINE_ADMIN_TOKEN_FILE: path });
    return { ...config, SYNCLINE_ADMIN_TOKEN, SYNCLINE_ADMIN_TOKEN_FILE: path };
  } catch (cause) {
    throw new Error(`${path} holds no usable admin token. Delete it, and the next start makes a new one.`, { cause });
  }
}
