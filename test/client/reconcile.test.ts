import { expect, test } from 'vitest';
import { memoryStore } from '../../src/client/index.ts';
import { joinBytes } from '../../src/protocol/bytes.ts';
import { fixed32Field, stringField, varintField } from '../../src/protocol/protobuf.ts';
import { compact } from '../support/compactions.ts';
import { watchedNetwork } from './network.ts';
import { HOUR_MS, numbered, texts, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
const storedTexts = async (group) => (await group.stored()).map(({ content }) => String(content)).sort();

test('uploads exactly what a restored server lost, whoever wrote it, though the log has grown since', async () => {
  const [group, network] = [tenant.newGroup(), watchedNetwork()];
  await group.fill(['old']);
  const restore = await group.backUp();
  await group.fill(['lost, of a device that is gone']);
  const replica = await group.open({ fetch: network.fetch });
  await write(replica, 'lost, its own');
  await replica.sync();
  await restore();
  await group.fill(numbered(3, 'new'));

  network.requests.length = 0;
  await replica.sync();
  expect(network.uploaded()).toBe(2);
  expect(await storedTexts(group)).toEqual([
    'lost, its own',
    'lost, of a device that is gone',
    ...numbered(3, 'new'),
    'old',
  ]);
  expect((await texts(replica)).sort()).toEqual(await storedTexts(group));
});

test('after a crash in the middle of that, the next sync finds what is left to upload', async () => {
  const [group, store, network] = [tenant.newGroup(), memoryStore(), watchedNetwork()];
  await group.fill(numbered(100), { now: () => Date.now() - 24 * HOUR_MS });
  const restore = await group.backUp();
  const crashing = await group.open({ store, fetch: network.fetch, retries: 0 });
  await write(crashing, 'lost');
  await crashing.sync();
  await restore();
  network.fault = ({ messages }, send) => (messages > 0 ? Promise.reject(new TypeError('fetch failed')) : send());
  await expect(crashing.sync()).rejects.toMatchObject({ code: 'offline' });

  const afterwards = watchedNetwork();
  await (await group.open({ store, fetch: afterwards.fetch })).sync();
  expect([afterwards.uploaded(), (await group.stored()).length]).toEqual([1, 101]);
});

test('downloads again what a damaged store has lost', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  await group.fill(numbered(4));
  await (await group.open({ store, pageSize: 2 })).sync();
  (await store.read(1)).entries[0].fill(0);
  const replica = await group.open({ store });
  expect([await texts(replica), replica.errors]).toMatchObject([['m2', 'm3'], [{ code: 'store-damaged' }]]);
  await replica.sync();
  expect(await texts(replica)).toEqual(numbered(4));
});

test('keeps a deleted group’s data, across a restart, and uploads it only when asked', async () => {
  const [group, store] = [tenant.newGroup(), memoryStore()];
  const first = await group.open({ store });
  await write(first, 'sent');
  await first.sync();
  await group.delete();
  await write(first, 'unsent');
  const second = await group.open({ store });
  for (const replica of [first, second]) {
    await expect(replica.sync()).rejects.toMatchObject({ code: 'group-deleted', status: 410 });
  }
  expect([await texts(second), second.status.pending, await group.stored()]).toEqual([['sent', 'unsent'], 1, []]);
  await second.sync({ reupload: true });
  await first.sync();
  expect(await storedTexts(group)).toEqual(['sent', 'unsent']);
});

/** A replica that has 'new' to send. Another device compacts just before each of its requests, until `compactions.left` runs out. */
async function interruptedBy(compactions) {
  const [group, network] = [tenant.newGroup(), watchedNetwork()];
  await group.fill(['old']);
  const replica = await group.open({ fetch: network.fetch });
  await replica.sync();
  const snapshot = (await tenant.api.pullAll(group.name)).messages;
  await write(replica, 'new');
  network.fault = async ({ cursor }, send) => {
    if (cursor && compactions.left-- > 0) await compact(tenant.api, group.name, snapshot);
    return send();
  };
  return { group, network, replica };
}

test('a sync outlasts ten compactions by another device, each just before one of its requests', async () => {
  const compactions = { left: 10 };
  const { group, replica } = await interruptedBy(compactions);
  await replica.sync();
  expect([compactions.left < 0, await storedTexts(group)]).toEqual([true, ['new', 'old']]);
});

test('a sync that is interrupted without end rejects with the cause, and the next one succeeds', async () => {
  const { group, network, replica } = await interruptedBy({ left: Infinity });
  await expect(replica.sync()).rejects.toMatchObject({ code: 'log-replaced' });
  expect(network.requests.length).toBeLessThan(50);
  network.fault = undefined;
  await replica.sync();
  expect(await storedTexts(group)).toEqual(['new', 'old']);
});

// In protobuf the last of two equal fields wins, so a real reply is altered by adding to it.
test.each([
  ['a hash that never matches', 'out-of-sync', () => [fixed32Field(7, 1)]],
  ['a count that never matches', 'out-of-sync', () => [varintField(6, 99)]],
  ['more to come, and no message', 'out-of-sync', () => [varintField(3, 1), ...stringField(2, crypto.randomUUID())]],
  ['a wrong number stored', 'bad-reply', () => [varintField(4, 99)]],
])('gives up on replies with %s', async (_, code, extraFields) => {
  const [group, network] = [tenant.newGroup(), watchedNetwork()];
  const replica = await group.open({ fetch: network.fetch, retries: 1 });
  await write(replica, 'kept');
  network.fault = async ({ route }, send) => {
    const reply = await send();
    if (route !== 'sync' || !reply.ok) return reply;
    const body = joinBytes([new Uint8Array(await reply.arrayBuffer()), ...extraFields()]);
    return new Response(body, { headers: { 'content-type': reply.headers.get('content-type') } });
  };
  await expect(replica.sync()).rejects.toMatchObject({ code });
  expect(network.requests.length).toBeLessThan(6);
  network.fault = undefined;
  await replica.sync();
  expect([await storedTexts(group), replica.status.lastError]).toEqual([['kept'], undefined]);
});
