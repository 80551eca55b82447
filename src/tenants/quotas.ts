import type { TenantTransaction } from '../db/database.ts';
import { isWorkerDown } from '../db/errors.ts';
import { sql, type TenantQueries } from '../db/statements.ts';
import { describeBytes } from '../protocol/limits.ts';
import { Problem } from '../protocol/problem.ts';
import { createBriefCache } from './brief-cache.ts';
import type { Tenant } from './tenants.ts';

export const readUsedBytes = sql.oneOrNone('tenants/used-bytes', { tenantId: 'uuid' }, { bytes: 'bigint' });

/** A tenant's quota on bytes. */
export interface Quota {
  /** Counts `bytes` as used, if they fit. */
  take(bytes: number): Promise<boolean>;
  /** Like `take`, but sums the usage again before it refuses, so that a delete makes room at once. */
  require(bytes: number): Promise<void>;
}

function overQuota(bytes: number, maxBytes: number): Problem {
  const cause = `${bytes} more bytes would pass the tenant's quota of ${describeBytes(maxBytes)}.`;
  return new Problem('quota-exceeded', `${cause} Delete data, or have it raised.`, { quota: 'maxBytes' });
}

/** For a transaction that has locked the tenant and added `bytes`, and is to roll back if they do not fit. */
export async function requireWithinQuota(tx: TenantTransaction, { maxBytes }: Tenant, bytes: number): Promise<void> {
  if (maxBytes !== null && ((await readUsedBytes(tx))?.bytes ?? 0) > maxBytes) throw overQuota(bytes, maxBytes);
}

/** While one of Citus's workers is down no usage can be summed, and the groups on the others must go on syncing. */
function unlessWorkerDown(error: unknown): { bytes: number } {
  if (isWorkerDown(error)) return { bytes: Number.NEGATIVE_INFINITY };
  throw error;
}

/** Usage is summed from the groups and briefly cached, because one counter would make all a tenant's writes conflict. */
export function createQuotas(): (db: TenantQueries, tenant: Tenant) => Quota {
  const usages = createBriefCache<{ bytes: number }>();

  return (db, { id, maxBytes }) => {
    async function take(bytes: number): Promise<boolean> {
      if (maxBytes === null || bytes <= 0) return true;
      const usage = await usages.get(id, () => readUsedBytes(db).catch(unlessWorkerDown));
      if (!usage || usage.bytes + bytes > maxBytes) return false;
      usage.bytes += bytes;
      return true;
    }
    async function require(bytes: number): Promise<void> {
      if (await take(bytes)) return;
      usages.delete(id);
      if (await take(bytes)) return;
      throw overQuota(bytes, maxBytes ?? 0);
    }
    return { take, require };
  };
}
