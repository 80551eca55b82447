/** Actual's routes as one device sees them. The protobuf is that of Actual's own package. */
import { create, fromBinary, SyncRequestSchema, SyncResponseSchema, toBinary } from '@actual-app/crdt';

export const PASSWORD = 'correct horse battery';
export const BEGINNING = '1970-01-01T00:00:00.000Z-0000-0000000000000000';

/** Messages are in the JSON form of messages.ts. */
export function encodeSync({ messages = [], since = BEGINNING, ...ids }) {
  const envelopes = messages.map((message) => ({ ...message, content: Buffer.from(message.content, 'base64') }));
  return toBinary(SyncRequestSchema, create(SyncRequestSchema, { ...ids, since, messages: envelopes }));
}

export function decodeSync(bytes) {
  const { messages, merkle } = fromBinary(SyncResponseSchema, bytes);
  const plain = ({ timestamp, isEncrypted, content }) => ({
    timestamp,
    isEncrypted,
    content: Buffer.from(content).toString('base64'),
  });
  return { messages: messages.map(plain), merkle, trie: JSON.parse(merkle) };
}

export function actualClient(url, token = undefined) {
  /** `body` of the answer is parsed JSON, a decoded sync, or text. */
  async function request(method, path, body = undefined, headers = {}) {
    const given = Object.entries({ 'x-actual-token': token, ...headers }).filter(([, value]) => value !== undefined);
    const response = await fetch(url + path, { method, headers: given, body, duplex: 'half' });
    const bytes = Buffer.from(await response.arrayBuffer());
    const type = response.headers.get('content-type') ?? '';
    const parsed = /json/.test(type)
      ? JSON.parse(bytes)
      : /actual-sync/.test(type)
        ? decodeSync(bytes)
        : /^text/.test(type)
          ? bytes.toString()
          : undefined;
    return { status: response.status, headers: response.headers, bytes, body: parsed };
  }
  const get = (path, fileId = undefined) => request('GET', path, undefined, { 'x-actual-file-id': fileId });

  /** As the apps do, with the token only in the body. */
  const call = (path, fields = {}, headers = {}) =>
    request('POST', path, JSON.stringify({ token, ...fields }), {
      'content-type': 'application/json',
      'x-actual-token': undefined,
      ...headers,
    });

  const upload = ({ fileId, groupId = undefined }, file = 'snapshot', headers = {}) =>
    request('POST', '/sync/upload-user-file', file, {
      'content-type': 'application/encrypted-file',
      'x-actual-name': 'Household',
      'x-actual-format': '2',
      'x-actual-file-id': fileId,
      'x-actual-group-id': groupId,
      ...headers,
    });

  const sendSync = (body, headers = {}) =>
    request('POST', '/sync/sync', body, { 'content-type': 'application/actual-sync', ...headers });
  const trySync = (budget, fields = {}, headers = {}) => sendSync(encodeSync({ ...budget, ...fields }), headers);

  return {
    url,
    token,
    request,
    get,
    call,
    upload,
    sendSync,
    trySync,
    sync: async (budget, fields = {}, headers = {}) => bodyOf(await trySync(budget, fields, headers)),
    download: (fileId) => get('/sync/download-user-file', fileId),
    /** Resolves to `{ fileId, groupId }`. */
    async createBudget(fileId = 'budget-1', file = 'snapshot', headers = {}) {
      return { fileId, groupId: bodyOf(await upload({ fileId }, file, headers)).groupId };
    },
  };
}

function bodyOf({ status, bytes, body }) {
  if (status !== 200) throw new Error(`The server answered ${status}: ${bytes.toString().slice(0, 300)}`);
  return body;
}

/** A client with a token of its own. `route` is `login` or `bootstrap`. */
export async function logIn(url, password = PASSWORD, route = 'login') {
  return actualClient(url, bodyOf(await actualClient(url).call(`/account/${route}`, { password })).data.token);
}

/** A new tenant of `useServer()`, with a device that is logged in. */
export async function addHousehold(world, settings = {}) {
  const tenant = await world.addTenant({ password: PASSWORD, ...settings });
  return { tenant, ...(await logIn(`${world.url}/t/${tenant.name}`)) };
}
