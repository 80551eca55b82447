import type { tenant } from '../../../http/admin/tenants.ts';
import type { Reply } from '../api.ts';
import { formatBytes } from '../parts.tsx';

export type Tenant = Reply<typeof tenant>;

export function describeState({ suspended, hasPassword, hasOpenId, openBootstrap }: Tenant): string {
  if (suspended) return 'Suspended';
  if (hasOpenId) return 'Active, with OpenID';
  if (hasPassword) return 'Active';
  return openBootstrap ? 'Open to its first visitor' : 'No password';
}

export function describeStorage({ usage, quota }: Tenant): string {
  return formatBytes(usage.bytes) + (quota.maxBytes === null ? '' : ` of ${formatBytes(quota.maxBytes)}`);
}
