/** Attachments between devices, on the real server. */
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { DATA_BYTES } from '../../src/client/attachments/format.ts';
import { generateKey, memoryStore } from '../../src/client/index.ts';
import { MiB } from '../../src/protocol/limits.ts';
import { loseReply, watchedNetwork } from './network.ts';
import { asleep, noNetwork, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
const offline = { fetch: noNetwork, retries: 0 };

const BYTES = randomBytes(2 * DATA_BYTES + 1000);
const PHOTO = new Blob([BYTES], { type: 'image/png' });
const blobOf = (size) => new Blob([randomBytes(size)]);
const holds = async (blob, bytes = BYTES) => Buffer.from(await blob.arrayBuffer()).equals(bytes);
const sentChunks = ({ requests }) =>
  requests.filter(({ method, route }) => method === 'PUT' && /^\d+$/.test(route)).map(({ route }) => Number(route));
const codeOf = (promise) =>
  promise.then(
    () => 'ok',
    ({ code }) => code,
  );

async function upload(replica, blob = PHOTO) {
  const id = await replica.attachments.put(blob);
  await replica.sync();
  return id;
}

test.each([
  ['a passphrase', () => ({ passphrase: 'correct horse' })],
  ['a key', () => ({ key: generateKey() })],
  ['no key', () => ({})],
])('with %s, one that is added offline reaches another device, which keeps it for offline use', async (_, secretOf) => {
  const [group, secret, ours, theirs] = [tenant.newGroup(), secretOf(), memoryStore(), memoryStore()];
  await (await group.open({ ...secret, store: ours })).close();
  const away = await group.open({ ...secret, store: ours, ...offline });
  const id = await away.attachments.put(PHOTO);
  expect([away.status.pending, await holds(await away.attachments.get(id))]).toEqual([1, true]);
  await away.close();

  const back = await group.open({ ...secret, store: ours });
  await back.sync();
  expect(back.status.pending).toBe(0);
  expect((await tenant.api.get(group.name, `/attachments/${id}/chunks/0`)).bytes.includes('image/png')).toBe(false);

  const other = await group.open({ ...secret, store: theirs, token: await group.token('read') });
  const blob = await other.attachments.get(id);
  expect([blob.type, await holds(blob)]).toEqual(['image/png', true]);
  expect(await holds(await (await group.open({ ...secret, store: theirs, ...offline })).attachments.get(id))).toBe(
    true,
  );
});

test.each([0, 1, DATA_BYTES, DATA_BYTES + 1])('one of %d bytes arrives whole', async (size) => {
  const [group, bytes] = [tenant.newGroup(), BYTES.subarray(0, size)];
  const id = await upload(await group.open(), new Blob([bytes]));
  expect(await holds(await (await group.open()).attachments.get(id), bytes)).toBe(true);
});

test('a range fetches only its chunks, and a stream yields the same bytes', async () => {
  const [group, network] = [tenant.newGroup(), watchedNetwork()];
  const id = await upload(await group.open());
  const { attachments } = await group.open({ fetch: network.fetch });
  await attachments.get(id, { start: DATA_BYTES, end: 2 * DATA_BYTES });
  expect(network.requests.map(({ route }) => route)).toEqual(['1']);

  for (const [start, end] of [[5, 5], [DATA_BYTES - 1, DATA_BYTES + 1], [7], [0, 9 * MiB], [9 * MiB]]) {
    expect(await holds(await attachments.get(id, { start, end }), BYTES.subarray(start, end))).toBe(true);
    const streamed = await buffer(attachments.stream(id, { start, end }));
    expect(streamed.equals(BYTES.subarray(start, end))).toBe(true);
  }
  expect(await codeOf(attachments.get(id, { start: 2, end: 1 }))).toBe('invalid-argument');
});

test('a stream asks for one chunk ahead, and gives that up when its reader leaves', async () => {
  const group = tenant.newGroup();
  const id = await upload(await group.open());
  const signals = [];
  function stallAfterFirst(url, init) {
    signals.push(init.signal);
    return url.endsWith('/0') ? fetch(url, init) : new Promise(() => {});
  }
  const { attachments } = await group.open({ fetch: stallAfterFirst, timeoutMs: 3_600_000 });
  for await (const bytes of attachments.stream(id)) {
    expect(BYTES.subarray(0, DATA_BYTES).equals(bytes)).toBe(true);
    await expect.poll(() => signals).toHaveLength(2);
    break;
  }
  expect(signals.filter(({ aborted }) => aborted)).toHaveLength(1);
});

test('a stream that was paused through an outage asks again for the chunk that it could not read ahead', async () => {
  const group = tenant.newGroup();
  const id = await upload(await group.open());
  let failures = 0;
  const failOnce = (url, init) => (url.endsWith('/1') && failures++ === 0 ? noNetwork() : fetch(url, init));
  const { attachments } = await group.open({ fetch: failOnce, retries: 0 });
  const stream = attachments.stream(id)[Symbol.asyncIterator]();
  const { value: first } = await stream.next();
  expect(failures).toBe(1);
  expect(Buffer.concat([first, await buffer(stream)]).equals(BYTES)).toBe(true);
});

test('a chunk that was only read ahead is not cached', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const id = await upload(await group.open());
  let readAhead;
  async function secondFirst(url, init) {
    if (url.endsWith('/0')) await expect.poll(() => readAhead).toBeDefined();
    if (!url.endsWith('/1')) return fetch(url, init);
    const reply = await fetch(url, init);
    readAhead = new Response(await reply.arrayBuffer(), reply);
    return readAhead;
  }
  const { attachments } = await group.open({ store, fetch: secondFirst });
  for await (const _bytes of attachments.stream(id)) break;
  expect((await store.chunks.list()).filter((name) => name.startsWith(id))).toEqual([`${id}.0`]);
});

describe.each([
  ['a key', { key: generateKey() }],
  ['no key', {}],
])('with %s, a chunk is an error and never wrong bytes if it was', (_, secret) => {
  const attachment = (name) => `(SELECT file_id FROM attachments WHERE name = ${name})`;
  const chunk = (number, name = '$1') => `file_id = ${attachment(name)} AND number = ${number}`;
  const replaceWith = (data) => `UPDATE file_chunks SET data = ${data} WHERE ${chunk(1)}`;

  test.each([
    ['changed', replaceWith('set_byte(data, 500, get_byte(data, 500) # 1)'), 'undecryptable'],
    ['cut off', replaceWith('substring(data FOR 1000)'), 'attachment-damaged'],
    ['emptied', replaceWith("''"), 'attachment-damaged'],
    ['swapped for its neighbour', replaceWith(`(SELECT data FROM file_chunks WHERE ${chunk(0)})`), 'undecryptable'],
    ["swapped for another's", replaceWith(`(SELECT data FROM file_chunks WHERE ${chunk(1, '$2')})`), 'undecryptable'],
    ['lost', `DELETE FROM file_chunks WHERE ${chunk(1)}`, 'attachment-damaged'],
    [
      'left out of the count',
      'UPDATE files SET bytes = 2 * chunk_bytes FROM attachments WHERE file_id = id AND name = $1',
      'not-found',
    ],
  ])('%s', async (_, damage, code) => {
    const group = tenant.newGroup();
    const writer = await group.open(secret);
    const ids = [await upload(writer), await upload(writer, new Blob([randomBytes(PHOTO.size)], PHOTO))];
    await tenant.world.sql(damage, ids);
    // Without its checksums the server hands out whatever has the right size, as a hostile one would.
    await tenant.world.sql(`DELETE FROM chunk_checksums WHERE ${chunk(1)}`, ids);
    expect(await codeOf((await group.open(secret)).attachments.get(ids[0]))).toBe(code);
  });
});

describe('a chunk that the server has found damaged', () => {
  async function withDamage(change) {
    const [group, key, network] = [tenant.newGroup(), generateKey(), watchedNetwork()];
    const holder = await group.open({ key, fetch: network.fetch, retries: 0, token: await group.token('write') });
    const id = await upload(holder);
    const where = 'WHERE file_id = (SELECT file_id FROM attachments WHERE name = $1) AND number = 1';
    await tenant.world.sql(`${change} ${where}`, [id]);
    const other = await group.open({ key });
    expect(await codeOf(other.attachments.get(id))).toBe('attachment-damaged');
    network.requests.length = 0;
    return { holder, other, network, id };
  }

  test.each(['UPDATE file_chunks SET data = set_byte(data, 9, get_byte(data, 9) # 1)', 'DELETE FROM file_chunks'])(
    'after %s is repaired by the next sync of a device that holds it',
    async (change) => {
      const { holder, other, network, id } = await withDamage(change);
      await other.sync();
      await holder.sync();
      expect([sentChunks(network), await holds(await other.attachments.get(id))]).toEqual([[1], true]);
      network.requests.length = 0;
      await holder.sync();
      expect(network.requests.map(({ route }) => route)).toEqual(['sync', 'attachments']);
    },
  );

  test('fails no sync when its repair is cut off, and is sent again', async () => {
    const { holder, other, network, id } = await withDamage('DELETE FROM file_chunks');
    network.fault = (request, send) => (request.method === 'PUT' ? noNetwork() : send());
    await holder.sync();
    network.fault = undefined;
    await holder.sync();
    expect(await holds(await other.attachments.get(id))).toBe(true);
  });
});

test('another key, or a token for another group, gets nothing', async () => {
  const [group, key] = [tenant.newGroup(), generateKey()];
  const id = await upload(await group.open({ key }));
  const get = async (options) => codeOf((await group.open(options)).attachments.get(id));
  expect(await get({ key: generateKey() })).toBe('undecryptable');
  expect(await get({ key, token: await tenant.newGroup().token('manage') })).toBe('forbidden');
});

test('an upload that is cut off resumes after a restart, and sends nothing again that arrived', async () => {
  const [group, store, network, progress] = [tenant.newGroup(), memoryStore(), watchedNetwork(), []];
  const first = await group.open({ store, fetch: network.fetch, retries: 0 });
  const id = await first.attachments.put(PHOTO, { onProgress: (step) => progress.push(step) });
  network.fault = (request, send) => (request.route === '1' ? loseReply(request, send) : send());
  expect(await codeOf(first.sync())).toBe('offline');
  expect(progress.at(-1)).toEqual({ saved: PHOTO.size, uploaded: DATA_BYTES, total: PHOTO.size });
  await first.close();

  network.fault = undefined;
  await (await group.open({ store, fetch: network.fetch })).sync();
  expect(sentChunks(network)).toEqual([0, 1, 2]);
  expect(await holds(await (await group.open()).attachments.get(id))).toBe(true);
});

test('one over the quota is refused before its bytes are sent, shows in the status, and holds up nothing', async () => {
  const [group, network] = [tenant.newGroup(), watchedNetwork()];
  const api = await tenant.world.addTenant({ quota: { maxBytes: 3 * MiB } });
  let time = Date.now();
  const replica = await group.open({ token: api.bearer, fetch: network.fetch, now: () => time });
  const earlier = await upload(replica);
  const [large, small] = [await replica.attachments.put(PHOTO), await replica.attachments.put(blobOf(10))];
  await write(replica, 'a message');
  network.requests.length = 0;

  expect(await codeOf(replica.sync())).toBe('quota-exceeded');
  await replica.sync();
  expect(replica.status).toMatchObject({ pending: 1, refusedAttachments: [{ id: large, code: 'quota-exceeded' }] });
  expect(sentChunks(network)).toEqual([0]);
  expect((await api.get(group.name, `/attachments/${small}`)).body.received).toBe(1);
  expect((await api.pullAll(group.name)).count).toBe(1);

  await replica.attachments.delete(earlier);
  time += 31_000;
  await replica.sync();
  expect(replica.status).toMatchObject({ pending: 0, refusedAttachments: [] });
});

test('what put cannot take is refused at once', async () => {
  const replica = await tenant.newGroup().open();
  const huge = new Blob(Array(1025).fill(blobOf(MiB)));
  expect(await codeOf(replica.attachments.put(huge))).toBe('attachment-too-large');
  expect(await codeOf(replica.attachments.put('text'))).toBe('invalid-argument');
  const released = await tenant.newGroup().open({ store: asleep(memoryStore()) });
  await expect(released.attachments.put(PHOTO)).rejects.toThrow('This store cannot hold attachments');
  expect([replica.status.pending, released.status.pending]).toEqual([0, 0]);
});

test('the store evicts the least recently used, and never an unsent one', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const replica = await group.open({ store, attachmentCacheBytes: 250 });
  const [a, b] = [await upload(replica, blobOf(100)), await upload(replica, blobOf(100))];
  await replica.attachments.get(a);
  const c = await upload(replica, blobOf(100));
  const unsent = await replica.attachments.put(blobOf(1000));
  await replica.attachments.get(c);

  const tab = await group.open({ store, attachmentCacheBytes: 250, ...offline });
  const codes = await Promise.all([a, b, c, unsent].map((id) => codeOf(tab.attachments.get(id))));
  expect(codes).toEqual(['ok', 'offline', 'ok', 'ok']);
});

test('deleting takes a sent one from the server, and withdraws an unsent one even offline', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const replica = await group.open();
  const sent = await upload(replica);
  await replica.attachments.delete(sent);
  expect(await codeOf(replica.attachments.get(sent))).toBe('attachment-deleted');

  const away = await group.open({ store, ...offline });
  await away.attachments.delete(await away.attachments.put(PHOTO));
  expect([away.status.pending, await store.chunks.list()]).toEqual([0, []]);
});

test('a chunk that arrives after its attachment was deleted is not kept', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const id = await upload(await group.open(), blobOf(100));
  const replica = await group.open({
    store,
    async fetch(url, request) {
      const reply = await fetch(url, request);
      if (reply.ok && url.endsWith('/chunks/0')) await replica.attachments.delete(id);
      return reply;
    },
  });
  await replica.attachments.get(id);
  expect([await store.chunks.list(), await codeOf(replica.attachments.get(id))]).toEqual([[], 'attachment-deleted']);
});

test('two tabs upload one attachment between them', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const tabs = [await group.open({ store }), await group.open({ store })];
  const id = await tabs[0].attachments.put(PHOTO);
  await Promise.all(tabs.map((tab) => tab.sync()));
  await expect.poll(() => tabs.map(({ status }) => status.pending)).toEqual([0, 0]);
  expect(await holds(await (await group.open()).attachments.get(id))).toBe(true);
});

test('a server that was restored from a backup gets back an attachment that a device still holds', async () => {
  const group = tenant.newGroup();
  await group.fill(['before']);
  const restore = await group.backUp();
  const replica = await group.open();
  await write(replica, 'names the photo');
  const id = await upload(replica);
  await restore();
  await tenant.world.sql('DELETE FROM attachments WHERE name = $1', [id]);

  await replica.sync();
  expect(await holds(await (await group.open()).attachments.get(id))).toBe(true);
});

test.each([
  ['text/html', 'application/octet-stream'],
  ['image/svg+xml', 'application/octet-stream'],
  ['image/png', 'image/png'],
  ['application/vnd.openxmlformats-officedocument.wordprocessingml.document', undefined],
])('one of the type %s comes back with a type that runs no script', async (type, expected = type) => {
  const { attachments } = await tenant.newGroup().open();
  expect((await attachments.get(await attachments.put(new Blob(['<script>'], { type })))).type).toBe(expected);
});
