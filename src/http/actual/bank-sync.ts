/** Bank sync is forwarded to the tenant's own stock server. Syncline checks the caller, and that server trusts Syncline. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import type { Need } from '../../actual/accounts/access.ts';
import { withoutPort } from '../../actual/accounts/subscribers.ts';
import { isActualId } from '../../actual/budgets/budgets.ts';
import { jsonRefusal, Refusal } from '../../actual/refusal.ts';
import { upToEntries } from '../../cache-size.ts';
import type { TenantDatabase } from '../../db/database.ts';
import { bankServerFailure, openBankServer } from '../../tenants/bank-server.ts';
import { findBankSync } from '../../tenants/tenants.ts';
import { notFound } from '../errors/errors.ts';
import { html, sendPage } from '../pages/html.ts';
import type { App, Services } from '../services.ts';
import { authorize, type Fields, limitVisitor, ok, readCall, visitorOf } from './access.ts';

export const BANK_PROVIDERS = ['gocardless', 'simplefin', 'pluggyai', 'enablebanking', 'akahu'];
export const BANK_CALLBACK = '/enablebanking/auth_callback';

/** One route polls for five minutes. */
const ANSWER_TIMEOUT_MS = 330_000;
const DESKTOP_ORIGIN = 'app://actual';

const NOT_OFFERED = {
  error_code: 'bank-sync-not-offered',
  error_type: 'Bank sync is not set up for your household. Ask whoever runs this server.',
};

const notAdmin = () => jsonRefusal(403, 'not-admin', 'You have to be admin to manage global secrets');
const budgetDenied = () => jsonRefusal(403, 'file-access-denied', "You don't have permissions over this file");

/** The stock server's session is an admin's, so it would allow anything. */
function needOf(path: string, budgetId: unknown): Need | undefined {
  // This one stores a global secret, whatever budget it names.
  if (path === '/enablebanking/configure') return 'admin';
  const isSecret = path.startsWith('/secret');
  if (budgetId === undefined) return isSecret ? 'admin' : undefined;
  if (!isActualId(budgetId)) throw jsonRefusal(400, 'invalid-file-id', 'invalid fileId');
  return { budgetId, to: isSecret ? 'manage' : 'use' };
}

/** The web app asks each provider for its status, and shows an error for any that does not answer. */
function answerWithoutServer({ method, trace }: FastifyRequest, path: string) {
  if (path.startsWith('/secret')) {
    if (method === 'GET') throw new Refusal(404, 'key not found');
  } else if (path.endsWith('/status')) {
    return ok(path.startsWith('/pluggyai') ? { configured: false, source: null } : { configured: false });
  }
  if (path !== '/enablebanking/configure') throw jsonRefusal(403, NOT_OFFERED.error_code, NOT_OFFERED.error_type);
  // Only this provider's dialog shows a server's words, and only those in a reply that succeeds.
  trace.code = NOT_OFFERED.error_code;
  return ok({ data: NOT_OFFERED });
}

function headersFor({ headers, ip, protocol, host }: FastifyRequest, token: string) {
  return {
    'x-actual-token': token,
    'content-type': 'application/json',
    'x-actual-file-id': headers['x-actual-file-id'],
    // A bank sends the user back to this origin. For the desktop app, the stock server would name its own host.
    origin: headers.origin === DESKTOP_ORIGIN ? `${protocol}://${host}` : headers.origin,
    // Some banks allow more requests while they are told that the user is present.
    'user-agent': headers['user-agent'],
    'x-forwarded-for': withoutPort(ip),
  };
}

export function bankSyncRoutes(app: App, services: Services): void {
  const tokens = new LRUCache<string, string>(upToEntries(10_000));

  /** It holds no connection to the database while it waits. */
  async function forward(
    request: FastifyRequest,
    reply: FastifyReply,
    db: TenantDatabase,
    path: string,
    body?: Fields,
  ) {
    const { bankSync, accountId } = await findBankSync(db);
    if (!bankSync) return answerWithoutServer(request, path);
    const key = JSON.stringify([accountId, bankSync]);
    const token = await openBankServer(bankSync, accountId, tokens.get(key));
    tokens.set(key, token);

    // Most servers never need undici, which takes 4 MB.
    const { request: send } = await import('undici');
    const answer = await send(bankSync.url + path, {
      method: request.method as Dispatcher.HttpMethod,
      headers: headersFor(request, token),
      body: request.method === 'GET' ? null : JSON.stringify(body),
      headersTimeout: ANSWER_TIMEOUT_MS,
      signal: request.abandoned,
    }).catch((cause: unknown) => {
      throw bankServerFailure('did not answer', cause);
    });
    if (answer.statusCode === 401) {
      await answer.body.dump();
      // The app would take this for the end of its own login.
      throw bankServerFailure('has ended its session');
    }
    // Its pages must not get at what the web app and the console keep under this origin.
    reply.code(answer.statusCode).header('content-security-policy', 'sandbox allow-scripts');
    return reply.type(String(answer.headers['content-type'] ?? 'text/plain')).send(answer.body);
  }

  function addRoute(method: 'GET' | 'POST' | 'DELETE', base: string, segment?: RegExp): void {
    async function handler(request: FastifyRequest, reply: FastifyReply) {
      const call = await readCall(request, services);
      // The stock server ignores case and a final slash, so only one spelling of a path may pass the checks below.
      const { last = '' } = request.params as { last?: string };
      if (segment && !segment.test(last)) throw notFound();
      const path = segment ? `${base}/${last}` : base;
      const need = needOf(path, request.headers['x-actual-file-id']);
      if (need) await authorize(call, need, need === 'admin' ? notAdmin : budgetDenied);
      const { token: _callers, ...body } = call.fields;
      return forward(request, reply, call.db, path, body);
    }
    app.route({ method, url: segment ? `${base}/:last` : base, exposeHeadRoute: false, handler });
  }

  for (const provider of BANK_PROVIDERS) addRoute('POST', `/${provider}`, /^[a-z\d_-]+$/);
  addRoute('POST', '/secret');
  for (const method of ['GET', 'DELETE'] as const) addRoute(method, '/secret', /^\w+$/);

  // A bank sends the user back to the root of the app's host, which says nothing of their tenant. This page needs none.
  app.get('/gocardless/link', (_request, reply) =>
    sendPage(reply, 'Back from your bank', html`<p>Close this window, and go on in Actual.</p>`),
  );

  // At that root the web app answers this one itself, so that no household's code reaches the host's tenant.
  if (app.prefix === '' && services.config.SYNCLINE_WEB_ROOT !== undefined) return;
  app.get(BANK_CALLBACK, { exposeHeadRoute: false }, async (request, reply) => {
    const db = await visitorOf(request, services);
    await limitVisitor(request, db);
    return forward(request, reply, db, BANK_CALLBACK + new URL(request.url, 'http://host').search);
  });
}
