/** Turns a tenant's OpenID on and off. Either ends every login. */
import type { TenantDatabase } from '../../db/database.ts';
import { sql } from '../../db/statements.ts';
import { lockTenant } from '../../tenants/tenants.ts';
import { endLogins } from '../users.ts';
import type { Outbound } from './outbound.ts';
import { checkProvider, describeFailure } from './provider.ts';
import { misconfigured, type OpenId, saveOpenId } from './settings.ts';

const remove = sql.none('openid/delete', { tenantId: 'uuid' });

export async function enableOpenId(db: TenantDatabase, openId: OpenId, outbound: Outbound): Promise<void> {
  await checkProvider(openId, outbound).catch((error: unknown) => {
    throw misconfigured(describeFailure(error));
  });
  await db.transaction(async (tx) => {
    await lockTenant(tx);
    await saveOpenId(tx, openId);
    await endLogins(tx, { userId: null });
  });
}

/** Deletes the named users, with their access. Every budget is then open to whoever has the password. */
export function disableOpenId(db: TenantDatabase): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx);
    await endLogins(tx, { userId: null });
    await remove(tx);
  });
}
