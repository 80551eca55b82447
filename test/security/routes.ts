/** Every route that the router holds, and a well-formed request for any of them. */
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { PROBLEM_STATUS } from '../../src/protocol/problem.ts';
import { encodeSync } from '../support/actual.ts';
import { startTestServer } from '../support/server.ts';
import { openSocket } from '../support/socket.ts';

/** Fastify announces each new instance on this channel, before it has any route. */
const CHANNEL = 'fastify.initialization';

export async function listRoutes(db) {
  const routes = [];
  const collect = ({ fastify }) =>
    fastify.addHook('onRoute', ({ method, url }) => {
      for (const one of [method].flat()) routes.push({ method: one, url, name: `${one} ${url}` });
    });
  subscribe(CHANNEL, collect);
  const server = await startTestServer(db).finally(() => unsubscribe(CHANNEL, collect));
  await server.stop();
  return routes;
}

const pathOf = ({ url }) => url.replace('/t/:tenant', '');

export const isAdmin = ({ url }) => url.startsWith('/v1/admin/');
export const isV1 = (route) => pathOf(route).startsWith('/v1/');
export const takesPassword = (route) => /^\/(account\/(login|bootstrap)|openid\/config)$/.test(pathOf(route));

/** Any route that is not named here must refuse a stranger. */
export const isPublic = (route) =>
  route.method === 'OPTIONS' ||
  /^\/(healthz|readyz|openapi\.json|docs(\/.*)?|info|health|mode)$/.test(pathOf(route)) ||
  /^(\/?|\/\*|\/admin(\/|\/console.*)?|\/account\/(invite|openid|assets\/.*))$/.test(pathOf(route)) ||
  /^\/(admin\/owner-created\/?|openid\/callback.*|gocardless\/link|enablebanking\/auth_callback)$/.test(
    pathOf(route),
  ) ||
  /^\/account\/(needs-bootstrap|login-methods)$/.test(pathOf(route));

function bodyFor(route, secret, { tenant, budget, messages, password, cursor, archive }) {
  const path = pathOf(route);
  const json = (fields) => ['application/json', JSON.stringify(fields)];
  const chunkData = Buffer.from(messages[0].content, 'base64');
  if (path === '/sync/sync') return ['application/actual-sync', encodeSync({ ...budget, messages })];
  if (path === '/sync/upload-user-file') return ['application/encrypted-file', chunkData];
  if (path === '/v1/tokens') return json({ groups: ['*'], access: 'write' });
  if (path.endsWith('/keyring')) return json({ replaces: 0, keyring: messages[0].content });
  if (path.endsWith('/keyring/restore')) return json({ version: 1, replaces: 1 });
  if (path.endsWith('/:attachment')) return json({ bytes: chunkData.length, chunkBytes: chunkData.length });
  if (path.endsWith('/:chunk')) return ['application/octet-stream', chunkData];
  if (path.endsWith('/compactions')) return json({ cursor });
  if (path.endsWith('/commit')) return json({ cursor, count: 1 });
  if (path === '/v1/admin/tenants') return json({ name: `${tenant}-2`, password });
  if (path.endsWith('/rollback')) return json({ to: new Date() });
  if (path.endsWith('/invites')) return json({ expiresIn: 60 });
  if (path.endsWith('/archive')) return ['application/octet-stream', archive ?? chunkData];
  if (path.endsWith('/openid/secret')) return json({ clientSecret: password });
  if (isAdmin(route)) return json({ password });
  if (isV1(route)) return json({ messages });
  const key = { keyId: 'key', keySalt: 'salt', testContent: 'test' };
  return json({ token: secret, password, ...budget, ...key, name: 'Renamed', prefs: { theme: 'dark' } });
}

/** The answer to one watch, with the status that a request would get for it. */
async function callSocket(base, query, group, secret, alter) {
  const socket = await openSocket(base, { query }).catch(({ status, text }) => ({ refusal: { status, text } }));
  if (socket.refusal) return socket.refusal;
  const answer = socket.next(1);
  socket.ws.send(alter(JSON.stringify({ type: 'watch', id: 1, group, token: secret })));
  const frame = await answer;
  socket.ws.terminate();
  return { status: frame.type === 'change' ? 200 : (PROBLEM_STATUS[frame.code] ?? 400), text: JSON.stringify(frame) };
}

/**
 * Calls `route` on `target`, which names a tenant and what it owns, with `secret` wherever a route may look
 * for one. Of an event stream, it reads the first event, and of a socket, the first frame.
 */
export async function callRoute(url, route, secret, target, { query = '', alter = (body) => body } = {}) {
  const ids = { keys: target.keyId, budgets: target.budget.fileId, devices: target.deviceId, trash: target.trashId };
  const id = ids[/(\w+)\/:id/.exec(route.url)?.[1]] ?? target.keyId;
  const parameters = {
    user: 'ada',
    chunk: 0,
    last: 'status',
    named: target.tenant,
    ...target,
    name: target.tenant,
    id,
  };
  const path = route.url.replace(/^\*$/, '/').replace(/:(\w+)/g, (_, name) => {
    if (parameters[name] === undefined) throw new Error(`Give callRoute a value for :${name} in ${route.name}.`);
    return parameters[name];
  });
  if (path.endsWith('/v1/live'))
    return callSocket(url + path.replace('/v1/live', ''), query, target.group, secret, alter);
  const [type, body] = ['POST', 'PUT', 'PATCH'].includes(route.method) ? bodyFor(route, secret, target) : [];
  const headers = {
    authorization: `Bearer ${secret}`,
    'x-actual-token': secret,
    'x-actual-file-id': target.budget.fileId,
    'x-actual-group-id': target.budget.groupId,
    'x-actual-name': 'Uploaded',
    'x-actual-format': '2',
    ...(type && { 'content-type': type }),
  };
  const response = await fetch(url + path + query, { method: route.method, headers, body: body && alter(body) });
  const isStream = response.headers.get('content-type') === 'text/event-stream';
  let text = '';
  for await (const chunk of response.body ?? []) {
    text += Buffer.from(chunk).toString('latin1');
    // A chunk may hold half an event, or several.
    if (isStream && text.includes('\n\n')) return { status: response.status, text: text.split('\n\n')[0] };
  }
  return { status: response.status, text };
}
