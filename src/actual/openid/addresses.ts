/** Where a tenant's admin, who is not the operator, may make the server connect to. */
import ipaddr from 'ipaddr.js';

const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');

/** An IPv6 address that wraps an IPv4 one is never public: the wrapped one could be private. */
export function isPublicAddress(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.parse(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_UNICAST));
}

/**
 * `allowed` lists the operator's hosts, each with or without a port.
 *
 *   any       it is one of those, and may have any address
 *   public    the addresses that its name resolves to must be public
 *   none      it must not be fetched
 */
export function reachOf(url: URL, allowed: readonly string[]): 'any' | 'public' | 'none' {
  const isHttps = url.protocol === 'https:';
  if ((!isHttps && url.protocol !== 'http:') || url.username || url.password) return 'none';
  const port = url.port || (isHttps ? 443 : 80);
  if (allowed.includes(url.hostname) || allowed.includes(`${url.hostname}:${port}`)) return 'any';
  // No name is looked up for an address, so it is judged here.
  const literal = url.hostname.replace(/^\[|\]$/g, '');
  return isHttps && (!ipaddr.isValid(literal) || isPublicAddress(literal)) ? 'public' : 'none';
}
