import { fileURLToPath } from 'node:url';
import fastifyStatic from '@fastify/static';
import type { Database } from '../../db/database.ts';
import type { App, Services } from '../services.ts';
import { frontDoorRoutes } from './front-doors.ts';
import { html, pathToRoot, sendDocument } from './html.ts';
import { inviteRoutes } from './invite.ts';

/** What the build has bundled from src/browser. */
const bundled = (folder: string) => ({
  root: fileURLToPath(new URL(`../../../dist/browser/${folder}`, import.meta.url)),
  wildcard: false,
  decorateReply: false,
});

/** The pages for people. Actual's service worker lets /account/ and /admin/ through. */
export function pageRoutes(app: App, services: Services, db: Database): void {
  app.register(fastifyStatic, { ...bundled('household'), prefix: '/account/assets/' });
  app.register(async (scope: App) => frontDoorRoutes(scope, services));
  app.register(async (scope: App) => inviteRoutes(scope, services, db));

  app.register(fastifyStatic, { ...bundled('console'), prefix: '/admin/console/' });
  for (const path of ['/admin', '/admin/', '/admin/console']) {
    app.get(path, (request, reply) => reply.redirect(`${pathToRoot(request)}admin/console/`));
  }
  app.get('/admin/console/', (_request, reply) => {
    const body = html`<div id="console"></div>
      <noscript>The console needs JavaScript.</noscript>
      <script type="module" src="main.js"></script>`;
    return sendDocument(reply, 'Syncline console', 'main.css', body);
  });
}
