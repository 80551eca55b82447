/** Attachments over HTTP, and what the rest of a group's life does to them. */
import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { uploadChunk } from '../../src/groups/files/attachment-chunks.ts';
import { requireAttachment } from '../../src/groups/files/attachments.ts';
import { createScopes } from '../../src/groups/scope.ts';
import { purge } from '../../src/maintenance/purge.ts';
import { restoreFromTrash } from '../../src/maintenance/trash.ts';
import { listTrash } from '../../src/maintenance/trash-list.ts';
import { KiB, MiB } from '../../src/protocol/limits.ts';
import { eraseTenant, requireTenant } from '../../src/tenants/tenants.ts';
import { exportBytes, importInto, pausing } from '../maintenance/archives.ts';
import { apiClient } from '../support/api.ts';
import { compact } from '../support/compactions.ts';
import { messages } from '../support/messages.ts';
import { startTestServer, useServer } from '../support/server.ts';

const world = useServer();

const CHUNK = 64 * KiB;
const PHOTO = randomBytes(2 * CHUNK + 100);
const chunkOf = (number) => PHOTO.subarray(number * CHUNK, (number + 1) * CHUNK);
const outcome = ({ status, body }) => (status < 300 ? status : `${status} ${body.code}`);
const getChunk = (app, number, id = 'photo') => app.get('notes', `/attachments/${id}/chunks/${number}`);
const remove = (app, id = 'photo') => app.request('DELETE', app.attachmentPath('notes', id));
const idsOf = async (app) => (await app.get('notes', '/attachments')).body.attachments.map(({ id }) => id);
const trashOf = (app) => listTrash(world.db.aboutTenant(app.id), { retentionDays: 30 });
const restoreLatest = async (app) => restoreFromTrash(world.db.aboutTenant(app.id), (await trashOf(app))[0].id);

async function hasPhoto(app) {
  const chunks = await Promise.all([0, 1, 2].map(async (number) => (await getChunk(app, number)).bytes));
  return Buffer.concat(chunks).equals(PHOTO);
}

async function withPhoto(settings = {}) {
  const app = await world.addTenant(settings);
  await app.attach('notes', 'photo', PHOTO, CHUNK);
  return app;
}

/** Returns a function that counts the chunks that are left of the attachments that a tenant has now. */
async function watchChunks(app) {
  const rows = await world.sql('SELECT id FROM files WHERE tenant_id = $1', [app.id]);
  const ids = rows.map(({ id }) => id);
  return async () => (await world.sql('SELECT number FROM file_chunks WHERE file_id IN ($1:csv)', [ids])).length;
}

describe('an upload', () => {
  test('says where to resume, takes its chunks in order, and is read only once it is whole', async () => {
    const app = await world.addTenant();
    const declare = async () => (await app.declare('notes', 'photo', PHOTO.length, CHUNK)).body;
    const put = async (number, data = chunkOf(number)) => outcome(await app.putChunk('notes', 'photo', number, data));
    expect(await put(0)).toBe('404 no-attachment');
    expect(await declare()).toEqual({ id: 'photo', bytes: PHOTO.length, chunkBytes: CHUNK, received: 0 });
    expect([await put(0), await put(2)]).toEqual([200, '409 attachment-incomplete']);
    expect([await put(1, chunkOf(2)), await put(3, chunkOf(2))]).toEqual(['400 invalid-request', '404 not-found']);
    expect(await put(1, Buffer.alloc(MiB + 1))).toBe('413 body-too-large');
    expect(outcome(await getChunk(app, 0))).toBe('409 attachment-incomplete');

    expect((await declare()).received).toBe(1);
    expect([await put(1), await put(2)]).toEqual([200, 200]);
    expect(await hasPhoto(app)).toBe(true);
  });

  test('never replaces what is stored', async () => {
    const app = await withPhoto();
    expect((await app.putChunk('notes', 'photo', 0, chunkOf(1))).body.received).toBe(3);
    expect(outcome(await app.declare('notes', 'photo', 10))).toBe('409 already-exists');
    expect(await hasPhoto(app)).toBe(true);
  });

  test.each([
    ['photo', 1026 * MiB, MiB, '413 attachment-too-large'],
    ['photo', 0, 0, '400 invalid-request'],
    ['photo', 1.5, 2, '400 invalid-request'],
    ['photo', 2 * MiB, MiB + 1, '400 invalid-request'],
    ['photo', MiB, 1, '400 invalid-request'],
    ['photo.html', 1, 1, '400 invalid-request'],
  ])('of %s with %d bytes in chunks of %d gets %s, and makes no group', async (id, bytes, chunkBytes, expected) => {
    const app = await world.addTenant();
    expect(outcome(await app.declare('notes', id, bytes, chunkBytes))).toBe(expected);
    expect((await app.get('notes')).status).toBe(404);
  });

  test('that sends nothing holds nobody up, and is refused at once if it could not fit', async () => {
    const app = await world.addTenant({ quota: { maxBytes: MiB } });
    expect(outcome(await app.declare('notes', 'huge', MiB, CHUNK))).toBe('403 quota-exceeded');
    expect(outcome(await app.declare('notes', 'idle', MiB - 200, CHUNK))).toBe(200);

    await app.sync('other', { messages: messages(5) });
    await app.attach('other', 'photo', PHOTO, CHUNK);
    expect(outcome(await app.putChunk('notes', 'idle', 0, chunkOf(0)))).toBe('403 quota-exceeded');
  });

  test('keeps to the quota in a race on two servers, in which one finishes, and frees its room when deleted', async () => {
    const second = await startTestServer(world.db);
    onTestFinished(second.stop);
    const app = await world.addTenant({ quota: { maxBytes: MiB } });
    const uploaders = Object.entries({ a: app, b: apiClient(second.url, app.bearer), c: app });
    for (const [id] of uploaders) await app.declare('notes', id, 10 * CHUNK, CHUNK);
    let outcomes;
    for (let number = 0; number < 10; number++) {
      const replies = uploaders.map(([id, client]) => client.putChunk('notes', id, number, chunkOf(0)));
      outcomes = (await Promise.all(replies)).map(outcome);
    }
    expect(outcomes.filter((status) => status === 200)).toHaveLength(1);
    const { usage } = (await world.admin.request('GET', `/v1/admin/tenants/${app.name}`)).body;
    expect(usage.bytes).toBeLessThanOrEqual(MiB);

    for (const [index, [id]] of uploaders.entries()) if (outcomes[index] !== 200) await remove(app, id);
    expect([outcome(await app.declare('notes', 'd', 5 * CHUNK)), await trashOf(app)]).toEqual([200, []]);
  });

  test('that stalls for a day is purged, and can begin again', async () => {
    const app = await withPhoto();
    await app.declare('notes', 'stalled', PHOTO.length, CHUNK);
    await app.putChunk('notes', 'stalled', 0, chunkOf(0));
    const chunksLeft = await watchChunks(app);
    await purge(world.db, 30);
    expect(await chunksLeft()).toBe(4);

    await world.sql("UPDATE files SET touched_at = now() - interval '25 hours'");
    await purge(world.db, 30);
    expect([await chunksLeft(), await idsOf(app)]).toEqual([3, ['photo']]);
    expect((await app.declare('notes', 'stalled', PHOTO.length, CHUNK)).body.received).toBe(0);
  });
});

test('a chunk is never served as a page', async () => {
  const app = await world.addTenant();
  await app.attach('notes', 'page', Buffer.from('<!doctype html><h1>Hello</h1>'));
  expect(Object.fromEntries((await getChunk(app, 0, 'page')).headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': 'attachment',
    'content-security-policy': 'sandbox',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  });
});

test.each([
  ['other', 'manage', [403, 403, 403, 403, 403]],
  ['notes', 'read', [200, 200, 403, 403, 403]],
  ['notes', 'write', [200, 200, 200, 200, 403]],
  ['notes', 'manage', [200, 200, 200, 200, 204]],
])('a token for %s with %s may list, read, declare, upload and delete: %j', async (group, access, expected) => {
  const app = await withPhoto();
  const { token } = (await app.request('POST', '/v1/tokens', { groups: [group], access })).body;
  const user = apiClient(world.url, token);
  const replies = [
    await user.get('notes', '/attachments'),
    await getChunk(user, 0),
    await user.declare('notes', 'photo', PHOTO.length, CHUNK),
    await user.putChunk('notes', 'photo', 0, chunkOf(0)),
    await remove(user),
  ];
  expect(replies.map(({ status }) => status)).toEqual(expected);
  expect(outcome(await app.get('other', '/attachments/photo/chunks/0'))).toBe('404 no-attachment');
});

describe('an attachment', () => {
  test('goes to the trash once, comes back from it, and is purged with its entry', async () => {
    const app = await withPhoto();
    const chunksLeft = await watchChunks(app);
    expect([await remove(app), await remove(app)].map(outcome)).toEqual([204, 204]);
    expect(await trashOf(app)).toMatchObject([{ kind: 'deleted-attachment', name: 'notes/photo' }]);
    expect([outcome(await getChunk(app, 0)), await idsOf(app)]).toEqual(['410 attachment-deleted', []]);
    expect(outcome(await app.declare('notes', 'photo', PHOTO.length, CHUNK))).toBe('410 attachment-deleted');

    await purge(world.db, 30);
    await restoreLatest(app);
    expect(await hasPhoto(app)).toBe(true);

    await remove(app);
    await purge(world.db, 0);
    expect(await chunksLeft()).toBe(0);
  });

  test('makes a group of a name with no messages, and shares its deletion, restore and purge', async () => {
    const app = await withPhoto();
    const chunksLeft = await watchChunks(app);
    expect((await app.request('GET', '/v1/groups')).body.groups).toMatchObject([{ name: 'notes', count: 0 }]);
    await app.request('DELETE', app.groupPath('notes'));
    expect(outcome(await getChunk(app, 0))).toBe('404 no-attachment');

    await purge(world.db, 30);
    await restoreLatest(app);
    expect(await hasPhoto(app)).toBe(true);

    await app.request('DELETE', app.groupPath('notes'));
    await app.sync('notes', { messages: messages(1) });
    expect(await idsOf(app)).toEqual([]);
    await purge(world.db, 0);
    expect(await chunksLeft()).toBe(0);
  });

  test('outlives compactions, and the purge of the logs that they replaced', async () => {
    const app = await withPhoto();
    await app.sync('notes', { messages: messages(5) });
    await compact(app, 'notes', messages(2, 100));
    await compact(app, 'notes', messages(1, 200));
    await purge(world.db, 0);
    expect(await hasPhoto(app)).toBe(true);
  });

  test('is erased with its tenant, whose neighbour keeps its own', async () => {
    const [app, neighbour] = [await withPhoto(), await withPhoto()];
    const chunksLeft = await watchChunks(app);
    await eraseTenant(world.db.aboutTenant(app.id));
    await purge(world.db, 30);
    expect([await chunksLeft(), await hasPhoto(neighbour)]).toEqual([0, true]);
  });
});

describe('an archive', () => {
  test('carries the whole attachments, and neither deleted nor unfinished ones', async () => {
    const [app, copy] = [await withPhoto(), await world.addTenant()];
    await app.attach('notes', 'deleted', chunkOf(0));
    await remove(app, 'deleted');
    await app.declare('notes', 'unfinished', 10);
    const archive = await exportBytes(world.db, app);

    const source = pausing(archive, () => purge(world.db, 0));
    expect(await importInto(world.db, copy, source)).toMatchObject({ groups: 1, attachments: 1 });
    expect([await idsOf(copy), await hasPhoto(copy)]).toEqual([['photo'], true]);
    expect(await importInto(world.db, copy, archive, { skipExisting: true })).toMatchObject({ groups: 0, skipped: 1 });
  });

  test('is refused where its attachments pass the quota', async () => {
    const small = await world.addTenant({ quota: { maxBytes: CHUNK } });
    const importing = importInto(world.db, small, await exportBytes(world.db, await withPhoto()));
    await expect(importing).rejects.toMatchObject({ code: 'quota-exceeded' });
    expect(await idsOf(small)).toEqual([]);
  });
});

test('a chunk that arrives as its attachment is deleted is refused', async () => {
  const app = await world.addTenant();
  await app.declare('notes', 'photo', 5);
  const scope = createScopes(world.db)(await requireTenant(world.db, app.name));
  const readData = () => app.request('DELETE', app.attachmentPath('notes', 'photo')).then(() => Buffer.from('photo'));
  const uploading = uploadChunk(scope, await requireAttachment(scope.db, 'notes', 'photo'), 0, readData, {});
  await expect(uploading).rejects.toMatchObject({ code: 'no-attachment' });
});

test("a purge takes the attachments that two others left, as each finished one of a group's last logs", async () => {
  const app = await world.addTenant();
  await app.attach('notes', 'photo', Buffer.from('photo'));
  const countChunks = await watchChunks(app);
  await world.sql('UPDATE groups SET deleted_at = now(), purged_at = now() WHERE tenant_id = $1', [app.id]);
  await purge(world.db, 30);
  expect(await countChunks()).toBe(0);
});
