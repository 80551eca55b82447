/** Wires one server's parts together on an open database, and starts them. */
import { lookup } from 'node:dns/promises';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server as TlsServer } from 'node:tls';
import { trackDevices } from '../actual/accounts/devices.ts';
import { createLogins } from '../actual/accounts/logins.ts';
import { createOutbound } from '../actual/openid/outbound.ts';
import type { Config } from '../config.ts';
import type { Database } from '../db/database.ts';
import { createScopes } from '../groups/scope.ts';
import { createTails } from '../groups/tails.ts';
import { buildApp } from '../http/app.ts';
import { createMemoryBudget } from '../http/limits/memory-budget.ts';
import { createSockets } from '../http/live/socket/sockets.ts';
import { createStreams } from '../http/live/streams/streams.ts';
import { ownUrl } from '../http/request/own-url.ts';
import type { App, Services } from '../http/services.ts';
import type { Logger } from '../log.ts';
import { MiB } from '../protocol/limits.ts';
import { createFeed } from '../sync/feed/feed.ts';
import { createCredentials } from '../tenants/credentials/credentials.ts';
import { followRenewals, readCertificate } from './certificate.ts';
import { prepareDrain } from './drain.ts';
import { serveMetrics } from './metrics/index.ts';
import { schedulePurges } from './purge-schedule.ts';

export interface Listening {
  url: string;
  /** Turns unready, closes event streams and sockets, and finishes the requests in flight. The database stays open. */
  stop(): Promise<void>;
}

export async function listen(config: Config, log: Logger, database: Database): Promise<Listening> {
  const db = database.onPrimary();
  const certificate = await readCertificate(config);
  const stopping = new AbortController();
  const feed = createFeed(db, log);
  const openScope = createScopes(db, feed);
  const services: Services = {
    config,
    log,
    openScope,
    credentials: createCredentials(db, log),
    logins: createLogins(db),
    devices: trackDevices(db, log, stopping.signal),
    outbound: createOutbound(config.SYNCLINE_OPENID_ALLOW),
    memory: createMemoryBudget(config.SYNCLINE_BUFFER_MIB * MiB),
    streams: createStreams(db, feed, createTails(feed, openScope), config.SYNCLINE_MAX_STREAMS, stopping.signal),
    sockets: createSockets(config.SYNCLINE_MAX_STREAMS, stopping.signal),
    stopping: stopping.signal,
  };

  const metrics = await serveMetrics(services, db);
  try {
    const app = await buildApp(services, db, {
      certificate,
      onExchange: metrics?.record,
      onRefusal: metrics?.recordRefusal,
    });
    const drain = prepareDrain(app.server, stopping.signal);
    await openPort(app, config);
    if (certificate && app.server instanceof TlsServer) void followRenewals(app.server, certificate, services);
    const purges = schedulePurges(services, db);
    await purges.started;
    return {
      url: ownUrl(config, app.server.address() as AddressInfo),
      async stop() {
        stopping.abort();
        // A load balancer sends requests until it learns that this server is unready.
        await sleep(config.SYNCLINE_UNREADY_SECONDS * 1000);
        const cutOff = await drain(config.SYNCLINE_DRAIN_SECONDS * 1000);
        if (cutOff > 0) log.warn({ requests: cutOff }, 'cut off unfinished requests');
        metrics?.close();
        await Promise.all([app.close(), feed.close(), services.devices.save(), purges.stopped]);
      },
    };
  } catch (error) {
    metrics?.close();
    throw error;
  }
}

async function openPort(app: App, { SYNCLINE_HOST: host, SYNCLINE_PORT: port }: Config): Promise<void> {
  try {
    // Given "localhost", Fastify would add a second server, which nothing here renews or drains.
    await app.listen({ host: (await lookup(host, { verbatim: false })).address, port });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).syscall === undefined) throw cause;
    throw new Error(`Cannot listen on SYNCLINE_HOST ${host}, SYNCLINE_PORT ${port}.`, { cause });
  }
}
