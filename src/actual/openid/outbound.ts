/** Requests to tenants' identity providers, within the rule of addresses.ts and bounded in size. */
import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import type { CustomFetch } from 'openid-client';
import type { Dispatcher } from 'undici';
import { KiB } from '../../protocol/limits.ts';
import { isPublicAddress, reachOf } from './addresses.ts';

const MAX_REPLY_BYTES = 512 * KiB;

export class AddressRefused extends Error {
  constructor(host: string) {
    super(`${host} is not a public HTTPS address. Whoever runs this server can list it in SYNCLINE_OPENID_ALLOW.`);
  }
}

export interface Outbound {
  fetch: CustomFetch;
  /** Refuses now what `fetch` would refuse later. */
  check(url: string): Promise<void>;
}

async function resolvePublic(hostname: string) {
  const addresses = await lookup(hostname, { all: true });
  if (!addresses.every(({ address }) => isPublicAddress(address))) throw new AddressRefused(hostname);
  return addresses;
}

// The socket gets the very addresses that were checked, so a name cannot resolve to another in between.
const lookupPublic: LookupFunction = (hostname, _options, done) =>
  void resolvePublic(hostname).then(
    (addresses) => done(null, addresses),
    (error: Error) => done(error, []),
  );

/** Most servers never need undici, which takes 4 MB. */
async function loadUndici() {
  const { Agent, request } = await import('undici');
  const agents = {
    any: new Agent({ maxResponseSize: MAX_REPLY_BYTES }),
    // With autoSelectFamily, the look-up is asked for a list.
    public: new Agent({ maxResponseSize: MAX_REPLY_BYTES, autoSelectFamily: true, connect: { lookup: lookupPublic } }),
  };
  return { request, agents };
}

export function createOutbound(allowed: readonly string[]): Outbound {
  let loading: ReturnType<typeof loadUndici> | undefined;

  function requireReach(url: URL) {
    const reach = reachOf(url, allowed);
    if (reach === 'none') throw new AddressRefused(`${url.protocol}//${url.host}`);
    return reach;
  }

  return {
    async fetch(url, { method, headers, body, signal }) {
      const reach = requireReach(new URL(url));
      loading ??= loadUndici();
      const { request, agents } = await loading;
      // Unlike fetch, this follows no redirect and inflates nothing, so the limit on bytes holds.
      const reply = await request(url, {
        dispatcher: agents[reach],
        method: method as Dispatcher.HttpMethod,
        headers,
        body: body?.toString(),
        signal,
      });
      const bytes = await reply.body.arrayBuffer();
      const type = String(reply.headers['content-type']);
      return new Response(bytes.byteLength ? bytes : null, {
        status: reply.statusCode,
        headers: { 'content-type': type },
      });
    },
    async check(text) {
      const url = new URL(text);
      if (requireReach(url) === 'public') await resolvePublic(url.hostname.replace(/^\[|\]$/g, ''));
    },
  };
}
