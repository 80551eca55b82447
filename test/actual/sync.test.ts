import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { actualClient, addHousehold, encodeSync } from '../support/actual.ts';
import { isPglite } from '../support/database.ts';
import {
  byTimestamp,
  message,
  messages,
  referenceHash,
  referenceTrie,
  stamp,
  timestampsOf,
} from '../support/messages.ts';
import { startTestServer, useServer } from '../support/server.ts';

const world = useServer({ SYNCLINE_TRUST_PROXY: 'loopback' });
const FROM_AFAR = { 'x-forwarded-for': '192.0.2.7' };
const MiB = 1024 * 1024;

async function withBudget(settings = {}) {
  const device = await addHousehold(world, settings);
  return { device, budget: await device.createBudget() };
}

test('a sync returns what was stored before it, and the trie after it', async () => {
  const { device, budget } = await withBudget();
  const empty = await device.trySync(budget);
  expect(empty.body).toMatchObject({ messages: [], merkle: '{}' });
  expect(empty.headers.get('x-actual-sync-method')).toBe('simple');

  expect((await device.sync(budget, { messages: messages(5, 5) })).messages).toEqual([]);
  const changed = message(5, { content: 'b3RoZXI=' });
  const reply = await device.sync(budget, { messages: [...messages(5), changed] });
  expect(reply.messages).toEqual(messages(5, 5));
  expect(reply.merkle).toBe(JSON.stringify(referenceTrie(timestampsOf(messages(10)))));
});

test('since is compared as text, whatever it holds', async () => {
  const { device, budget } = await withBudget();
  const stored = [...messages(20), message(0, { timestamp: message(9).timestamp.replace('-0000-', '-00AB-') })];
  await device.sync(budget, { messages: stored });
  const ninth = message(9).timestamp;
  const spellings = [ninth, ninth.slice(0, 24), ninth.replace('-0000-', '-00aa-'), `${ninth}0`, message(19).timestamp];
  for (const since of [
    ...spellings,
    ninth.toUpperCase(),
    `${ninth.slice(0, -2)}é`,
    '0',
    '2025',
    '2025-02-30T00:00:00.000Z-0000-0000000000000000',
    'yesterday',
    '家',
  ]) {
    const expected = byTimestamp(stored).filter(({ timestamp }) => timestamp > since);
    expect((await device.sync(budget, { since })).messages, since).toEqual(expected);
  }
});

test('more than a page in one request is stored, and comes back whole and streamed', async () => {
  const { device, budget } = await withBudget();
  const sent = messages(41_000);
  await device.sync(budget, { messages: [message(40_500)] });
  const stored = await device.sync(budget, { messages: sent });
  expect(stored.messages).toEqual([message(40_500)]);
  expect(JSON.parse(stored.merkle).hash).toBe(referenceHash(timestampsOf(sent)));

  const { body, headers } = await device.trySync(budget, {}, FROM_AFAR);
  expect([headers.get('transfer-encoding'), headers.get('content-encoding')]).toEqual(['chunked', 'gzip']);
  expect(
    JSON.stringify(body.messages) ===
      JSON.stringify(sent.map(({ timestamp, isEncrypted, content }) => ({ timestamp, isEncrypted, content }))),
  ).toBe(true);
  expect(body.trie.hash).toBe(referenceHash(timestampsOf(sent)));
});

test('a bad message in a later page stores nothing, and is named', async () => {
  const { device, budget } = await withBudget();
  const ahead = stamp(Date.now() + 3_600_000);
  for (const [timestamp, reason] of [
    ['2025-02-30T00:00:00.000Z-0000-a', 'invalid-timestamp'],
    [ahead, 'clock-drift'],
  ]) {
    const { status, body } = await device.trySync(budget, {
      messages: [...messages(40_000), message(0, { timestamp })],
    });
    expect([status, body.reason]).toEqual([400, reason]);
    expect(body.details).toContain('messages[40000].timestamp');
  }
  expect((await device.sync(budget)).merkle).toBe('{}');
});

test('invariant 5: a reply and its trie agree while other devices write', async () => {
  const { device, budget } = await withBudget();
  await device.sync(budget, { messages: messages(3000, 10_000) });
  const write = async (writer) => {
    for (let round = 0; round < 6; round++) {
      const sent = messages(5, writer * 100 + round * 5);
      const reply = await device.sync(budget, { messages: sent });
      expect(referenceHash(timestampsOf([...reply.messages, ...sent]))).toBe(reply.trie.hash);
    }
  };
  await Promise.all([0, 1, 2, 3].map(write));
});

test("devices that are up to date and write at once still get each other's messages", async () => {
  const { device, budget } = await withBudget();
  const sent = messages(8);
  const replies = await Promise.all(sent.map((own) => device.sync(budget, { messages: [own] })));
  replies.forEach((reply, index) => {
    expect(referenceHash(timestampsOf([...reply.messages, sent[index]]))).toBe(reply.trie.hash);
  });
});

test('a reply is compressed only where the client accepts it and it pays', async () => {
  const { device, budget } = await withBudget();
  const encodingOf = async (target, accepted = 'gzip, br') =>
    (await device.trySync(target, {}, { ...FROM_AFAR, 'accept-encoding': accepted })).headers.get('content-encoding');
  await device.sync(budget, { messages: messages(3) });
  expect(await encodingOf(budget)).toBe(null);
  await device.sync(budget, { messages: messages(500) });
  expect(await encodingOf(budget)).toBe('gzip');
  expect((await device.trySync(budget)).headers.get('content-encoding')).toBe(null);
  expect(await encodingOf(budget, 'identity')).toBe(null);
  expect(await encodingOf(budget, 'gzip;q=0, br')).toBe(null);

  const noise = await device.createBudget('noise');
  await device.sync(noise, { messages: [message(0, { content: randomBytes(MiB).toString('base64') })] });
  expect(await encodingOf(noise)).toBe(null);
});

test('a message may be 32 MiB, and no more', async () => {
  const { device, budget } = await withBudget();
  const sized = (bytes) => message(0, { content: Buffer.alloc(bytes, 'note').toString('base64') });
  expect(await device.trySync(budget, { messages: [sized(32 * MiB + 1)] })).toMatchObject({
    status: 413,
    body: { reason: 'message-too-large' },
  });
  // PGlite's socket takes time in the square of a statement's size, and half a minute for this one.
  const largest = sized((isPglite ? 5 : 32) * MiB);
  await device.sync(budget, { messages: [largest] });
  expect((await device.sync(budget)).messages[0].content === largest.content).toBe(true);
});

test('bad bodies get a 4xx with a reason, and gzip is accepted', async () => {
  const { device, budget } = await withBudget();
  const good = encodeSync({ ...budget, messages: messages(3) });
  const gzip = { 'content-encoding': 'gzip' };
  const cases = [
    [good.subarray(0, -3), {}, 400, 'invalid-request'],
    [good, { 'content-type': 'application/json' }, 415, 'unsupported-media-type'],
    [new Uint8Array(0), {}, 422, 'unprocessable-entity'],
    [good, { 'x-actual-token': 'wrong' }, 401, 'unauthorized'],
    [Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(MiB)))), gzip, 413, 'body-too-large'],
  ];
  for (const [body, headers, status, reason] of cases) {
    expect(await device.sendSync(body, headers)).toMatchObject({ status, body: { status: 'error', reason } });
  }
  expect((await device.sendSync(gzipSync(good), gzip)).body.messages).toEqual([]);
  expect((await device.sync(budget)).messages).toEqual(messages(3));
});

test("a budget's state is checked in Actual's order and words", async () => {
  const { device, budget } = await withBudget();
  const refusalOf = async (target, fields = {}) => {
    const { status, body } = await device.trySync(target, fields);
    return `${status} ${body}`;
  };
  const old = await device.createBudget('old', 'snapshot', { 'x-actual-format': '1' });
  expect(await refusalOf({ fileId: '../x' })).toBe('400 invalid fileId');
  expect(await refusalOf({ fileId: 'unknown' })).toBe('400 file-not-found');
  expect(await refusalOf(old)).toBe('400 file-old-version');
  expect(await refusalOf(budget, { groupId: 'other', keyId: 'k' })).toBe('400 file-has-reset');
  expect(await refusalOf(budget, { keyId: 'k' })).toBe('400 file-has-new-key');
  await device.call('/sync/user-create-key', { ...budget, keyId: 'k', keySalt: 's', testContent: 't' });
  expect(await refusalOf(budget, { groupId: 'other' })).toBe('400 file-key-mismatch');
  await device.call('/sync/reset-user-file', budget);
  expect(await refusalOf(budget)).toBe('400 file-needs-upload');
});

test('over quota, new messages are refused while reads and repeats work', async () => {
  const { device, budget } = await withBudget({ quota: { maxBytes: 700 } });
  await device.sync(budget, { messages: messages(10) });
  expect(await device.trySync(budget, { messages: messages(10, 10) })).toMatchObject({
    status: 403,
    body: { reason: 'quota-exceeded' },
  });
  expect((await device.sync(budget, { messages: messages(10) })).messages).toEqual(messages(10));
});

test('invariant 6: two tenants use one file id and see nothing of each other', async () => {
  const [one, other] = [await addHousehold(world), await addHousehold(world)];
  const ones = await one.createBudget('same', 'first');
  await one.sync(ones, { messages: messages(3) });
  expect((await other.get('/sync/list-user-files')).body.data).toEqual([]);
  expect((await other.trySync(ones)).body).toBe('file-not-found');

  const others = await other.createBudget('same', 'second');
  expect((await other.trySync(ones)).body).toBe('file-has-reset');
  expect((await other.sync(others)).messages).toEqual([]);
  expect((await other.trySync(others, {}, { 'x-actual-token': one.token })).status).toBe(401);
  await other.call('/sync/delete-user-file', others);
  expect((await one.download('same')).bytes.toString()).toBe('first');
  expect((await one.sync(ones)).messages).toEqual(messages(3));
  expect((await one.tenant.request('GET', '/v1/groups')).body.groups).toEqual([]);
  expect((await one.tenant.sync(ones.groupId)).count).toBe(0);
});

test('a failure in mid-stream breaks the connection, and is logged', async () => {
  const { device, budget } = await withBudget();
  await device.sync(budget, { messages: messages(9000) });
  await world.sql("INSERT INTO messages SELECT id, 1, false, '\\xff', '' FROM groups WHERE name = $1", [
    budget.groupId,
  ]);
  for (const accepted of ['identity', 'gzip']) {
    // If no byte has left yet, the failure can still be an answer.
    const outcome = await device.trySync(budget, {}, { ...FROM_AFAR, 'accept-encoding': accepted }).then(
      ({ body }) => body.reason,
      ({ message }) => message,
    );
    expect(outcome).toMatch(/^(terminated|internal-error)$/);
  }
  const failures = () =>
    world.logs.filter(({ tenant, code, err }) => tenant === device.tenant.name && code === 'internal-error' && err);
  await expect.poll(failures).toHaveLength(2);
});

test('invariant 7: a server that has cached a budget sees at once what another one changes', async () => {
  const { device, budget } = await withBudget();
  const other = await startTestServer(world.db);
  onTestFinished(other.stop);
  const elsewhere = actualClient(`${other.url}/t/${device.tenant.name}`, device.token);
  await device.sync(budget, { messages: [message(0)] });

  await elsewhere.upload(budget, 'a newer snapshot');
  expect((await device.sync(budget, { messages: [message(1)] })).messages).toEqual([message(0)]);

  await elsewhere.call('/sync/user-create-key', {
    fileId: budget.fileId,
    keyId: 'new',
    keySalt: 's',
    testContent: 't',
  });
  expect((await device.trySync(budget, { messages: [message(2)] })).body).toBe('file-key-mismatch');
  const stored = 'SELECT count(*) FROM messages JOIN groups ON id = group_id WHERE name = $1';
  expect(await world.sql(stored, [budget.groupId])).toEqual([{ count: 2 }]);

  const second = await device.createBudget('second');
  await device.sync(second);
  await elsewhere.call('/sync/reset-user-file', { fileId: second.fileId });
  expect((await device.trySync(second)).body).toBe('file-needs-upload');
});
