import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { requireLineage } from '../../src/groups/resolve/lineage.ts';
import { createScopes } from '../../src/groups/scope.ts';
import { withStaging } from '../../src/groups/staging.ts';
import { compact } from '../support/compactions.ts';
import { message } from '../support/messages.ts';
import { useServer } from '../support/server.ts';

const world = useServer();
const HEADER = 'syncline-lineage';

const CREATORS = {
  'a sync': ['POST', 'sync', { messages: [message(1)] }],
  'a keyring': ['PUT', 'keyring', { replaces: 0, keyring: 'a2V5' }],
  'an attachment': ['PUT', 'attachments/photo', { bytes: 1, chunkBytes: 1 }],
};
const REQUESTS = {
  ...CREATORS,
  'a poll': ['POST', 'sync', {}],
  'a read of the keyring': ['GET', 'keyring'],
  'a read of the trie': ['GET', 'merkle'],
  'the deletion of an attachment': ['DELETE', 'attachments/photo'],
};

const send = (api, [method, path, body], lineage) =>
  api.request(method, `/v1/groups/g/${path}`, body, lineage && { [HEADER]: lineage });
const lineageFrom = async (reply) => (await reply).headers.get(HEADER);

test.each(Object.entries(CREATORS))(
  '%s that creates a group names its lineage, which a compaction keeps',
  async (_, create) => {
    const api = await world.addTenant();
    expect(await lineageFrom(api.trySync('g'))).toBeNull();
    const lineage = await lineageFrom(send(api, create));
    expect(lineage).toMatch(/^[\da-f-]{36}$/);
    await compact(api, 'g', [message(2)]);
    const reply = await send(api, CREATORS['a sync'], lineage);
    expect([reply.status, reply.headers.get(HEADER)]).toEqual([200, lineage]);
  },
);

describe.each(Object.entries(REQUESTS))('%s that names a deleted group', (_, request) => {
  async function deletedGroup() {
    const api = await world.addTenant();
    const lineage = await lineageFrom(api.trySync('g', { messages: [message(0)] }));
    await api.request('DELETE', '/v1/groups/g');
    return { api, lineage };
  }

  test('does not bring it back', async () => {
    const { api, lineage } = await deletedGroup();
    expect((await send(api, request, lineage)).body.code).toBe('group-deleted');
    expect((await api.get('g')).status).toBe(404);
  });

  test('does not reach a new group of that name', async () => {
    const { api, lineage } = await deletedGroup();
    await api.sync('g', { messages: [message(5)] });
    expect((await send(api, request, lineage)).body.code).toBe('group-deleted');
    expect((await api.get('g')).body.count).toBe(1);
  });
});

test('a lineage that the server has lost passes, and one that is no id is refused', async () => {
  const api = await world.addTenant();
  expect((await send(api, CREATORS['a sync'], randomUUID())).body.inserted).toBe(1);
  expect((await send(api, CREATORS['a sync'], "1' OR '1")).body).toMatchObject({
    code: 'invalid-request',
    detail: expect.stringContaining(HEADER),
  });
});

test('a lineage that the server has lost does not bring back a group that was deleted since', async () => {
  const api = await world.addTenant();
  await api.sync('g', { messages: [message(0)] });
  await api.request('DELETE', '/v1/groups/g');
  expect((await send(api, CREATORS['a sync'], randomUUID())).body.code).toBe('group-deleted');
});

test('a group that another device puts back and compacts, just after it was found missing, does not pass for deleted', async () => {
  const api = await world.addTenant();
  await api.sync('g', { messages: [message(0)] });
  await compact(api, 'g', [message(1)]);
  const scope = { ...createScopes(world.db)(api), lineage: { named: randomUUID() } };
  await expect(requireLineage(scope, 'g', undefined)).resolves.toBeUndefined();

  await api.request('DELETE', '/v1/groups/g');
  await expect(requireLineage(scope, 'g', undefined)).rejects.toMatchObject({ code: 'group-deleted' });
});

test('a group that an import is filling, or has given up, does not pass for deleted', async () => {
  const api = await world.addTenant();
  const poll = async () => (await send(api, REQUESTS['a poll'], randomUUID())).status;
  const failing = withStaging(createScopes(world.db)(api).db, { isResumable: false }, async ({ addGroup }) => {
    await addGroup('app', 'g');
    expect(await poll()).toBe(200);
    throw new Error('The archive is cut off.');
  });
  await expect(failing).rejects.toThrow('cut off');
  expect(await poll()).toBe(200);
});
