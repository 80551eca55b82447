import type { FastifyRequest } from 'fastify';
import { DEFAULT_TENANT } from '../../actual/hosts.ts';
import { packageVersion } from '../../version.ts';
import type { App, Services } from '../services.ts';
import { tenantNameOf, visitorOf } from './access.ts';

export function generalRoutes(app: App, services: Services): void {
  const build = { name: 'syncline', description: 'Syncline, serving Actual Budget', version: packageVersion() };

  // At the root these answer without the database, since probes use them and `default` need not exist.
  const onRequest = async (request: FastifyRequest) => {
    if (tenantNameOf(request, services) !== DEFAULT_TENANT) await visitorOf(request, services);
  };
  app.get('/info', { onRequest }, async () => ({ build }));
  app.get('/health', { onRequest }, async () => ({ status: 'UP' }));
  app.get('/mode', { onRequest }, async (_request, reply) => {
    reply.type('text/html; charset=utf-8');
    return 'development';
  });
}
