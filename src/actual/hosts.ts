export const DEFAULT_TENANT = 'default';

/** The tenant that is served at the root of a host. `domain` is SYNCLINE_BASE_DOMAIN. */
export function tenantOfHost(hostname: string, domain: string | undefined): string {
  if (domain === undefined) return DEFAULT_TENANT;
  const host = hostname.toLowerCase().replace(/\.$/, '');
  return host.endsWith(`.${domain}`) ? host.slice(0, -domain.length - 1) : DEFAULT_TENANT;
}
