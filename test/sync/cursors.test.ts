import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deleteGroup, findGroup } from '../../src/groups/groups.ts';
import { createScopes } from '../../src/groups/scope.ts';
import { syncGroup } from '../../src/groups/sync.ts';
import { Page } from '../../src/protocol/page.ts';
import { NO_ARRIVALS } from '../../src/sync/arrivals.ts';
import { START } from '../../src/sync/cursor.ts';
import { pull } from '../../src/sync/read/pull.ts';
import { GroupChanged } from '../../src/sync/state.ts';
import { MAX_SMALL_WRITE_BYTES } from '../../src/sync/write/insert.ts';
import {
  byTimestamp,
  EPOCH,
  message,
  messages,
  referenceHash,
  referenceTrie,
  stamp,
  timestampsOf,
} from '../support/messages.ts';
import { useServer } from '../support/server.ts';

const world = useServer();
const MiB = 1024 * 1024;
const sized = (index, bytes) => message(index, { content: Buffer.alloc(bytes, index).toString('base64') });

test('what one device sends comes down whole on another', async () => {
  const device = await world.addTenant();
  const sent = messages(9000);
  const hash = referenceHash(timestampsOf(sent));

  const reply = await device.sync('notes', { messages: sent });
  expect(reply).toMatchObject({ messages: [], hasMore: false, inserted: 9000, duplicates: 0, count: 9000, hash });
  expect(await device.pullAll('notes')).toMatchObject({ messages: sent, count: 9000, hash });
  expect((await device.sync('notes', { cursor: reply.cursor })).messages).toEqual([]);
});

test('invariant 4: a message that arrives late with an old timestamp reaches a device that was up to date', async () => {
  const device = await world.addTenant();
  const { cursor } = await device.sync('notes', { messages: messages(5, 100) });
  await device.sync('notes', { messages: [message(1), message(200)] });

  expect((await device.sync('notes', { cursor })).messages).toEqual([message(1), message(200)]);
  expect((await device.pullAll('notes')).messages).toEqual([...messages(5, 100), message(1), message(200)]);
});

test('a group reads as empty until its first message, with a cursor that stays good', async () => {
  const device = await world.addTenant();
  const empty = await device.sync('notes');
  expect(empty).toMatchObject({ messages: [], hasMore: false, count: 0, hash: 0 });
  expect((await device.get('notes')).status).toBe(404);
  expect((await device.get('notes', '/merkle')).bytes.toString()).toBe('{}');

  await device.sync('notes', { messages: messages(2) });
  expect((await device.sync('notes', { cursor: empty.cursor })).messages).toEqual(messages(2));
});

test('a limit of 0 only stores, and its cursor passes nothing that the device has not seen', async () => {
  const device = await world.addTenant();
  await device.sync('notes', { messages: messages(3) });

  const stored = await device.sync('notes', { messages: [message(10)], limit: 0 });
  expect(stored).toMatchObject({ messages: [], hasMore: true, inserted: 1 });
  const caughtUp = await device.pullAll('notes', { cursor: stored.cursor });
  expect(caughtUp.messages).toEqual([...messages(3), message(10)]);

  const next = await device.sync('notes', { messages: [message(11)], cursor: caughtUp.cursor, limit: 0 });
  expect(next.hasMore).toBe(false);
  expect((await device.sync('notes', { cursor: next.cursor })).messages).toEqual([]);
});

test('a reply holds at most 40,000 messages', async () => {
  const device = await world.addTenant();
  await device.sync('notes', { messages: messages(40_000) });
  await device.sync('notes', { messages: messages(1, 40_000), limit: 0 });

  const first = await device.sync('notes');
  expect([first.messages.length, first.hasMore]).toEqual([40_000, true]);
  expect(await device.sync('notes', { cursor: first.cursor })).toMatchObject({
    messages: [message(40_000)],
    hasMore: false,
  });
});

test('a reply holds at most 8 MiB of content, but always one message', async () => {
  const device = await world.addTenant();
  const sent = [sized(0, 4 * MiB), sized(1, 4 * MiB), sized(2, 1), sized(3, 16 * MiB), sized(4, 0), sized(5, 1)];
  for (const one of sent) await device.sync('notes', { messages: [one], limit: 0 });

  const pages = [];
  for (let reply = { hasMore: true }; reply.hasMore; ) {
    reply = await device.sync('notes', { cursor: reply.cursor });
    pages.push(reply.messages.map((got) => sent.findIndex(({ content }) => content === got.content)));
  }
  expect(pages).toEqual([[0, 1], [2], [3], [4, 5]]);
});

test('invariants 1, 4 and 5: any run of syncs behaves as a plain list in order of arrival would', async () => {
  const device = await world.addTenant();
  const step = fc.record({
    who: fc.integer({ min: 0, max: 2 }),
    sent: fc.array(fc.record({ minute: fc.nat(90), node: fc.constantFrom('a219e7a71cc18912', 'Phone') }), {
      maxLength: 25,
      size: 'max',
    }),
    limit: fc.option(fc.nat(12)),
    firstSize: fc.constantFrom(0, 20, MAX_SMALL_WRITE_BYTES),
  });
  let run = 0;

  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 14, size: 'max' }), async (steps) => {
      const group = `run ${run++}`;
      const log = [];
      const followers = [0, 1, 2].map(() => ({ cursor: undefined, at: 0 }));
      for (const [number, { who, sent, limit, firstSize }] of steps.entries()) {
        const page = sent.map(({ minute, node }, index) => ({
          ...sized(number * 100 + index, index === 0 ? firstSize : 20),
          timestamp: stamp(EPOCH + minute * 60_000, 0, node),
        }));
        const isNew = (one, index) =>
          ![...log, ...page.slice(0, index)].some(({ timestamp }) => timestamp === one.timestamp);
        const inserted = byTimestamp(page.filter(isNew));
        const follower = followers[who];
        const lacking = log.slice(follower.at);
        const returned = lacking.slice(0, limit ?? undefined);
        log.push(...inserted);

        const reply = await device.sync(group, { messages: page, cursor: follower.cursor, limit });
        expect(reply).toEqual({
          messages: returned,
          cursor: expect.any(String),
          hasMore: returned.length < lacking.length,
          inserted: inserted.length,
          duplicates: page.length - inserted.length,
          count: log.length,
          hash: referenceHash(timestampsOf(log)),
        });
        followers[who] = { cursor: reply.cursor, at: reply.hasMore ? follower.at + returned.length : log.length };
      }
      expect((await device.get(group, '/merkle')).body).toEqual(referenceTrie(timestampsOf(log)));
    }),
    { numRuns: 40 },
  );
});

test("another group's cursor, or a damaged one, gets 409 and nothing is stored", async () => {
  const [device, stranger] = [await world.addTenant(), await world.addTenant()];
  await device.sync('notes', { messages: messages(3) });
  const own = (await device.sync('notes', { limit: 1 })).cursor;
  const cursors = [
    (await device.sync('other', { messages: messages(3) })).cursor,
    (await device.sync('still empty')).cursor,
    (await stranger.sync('notes', { messages: messages(3) })).cursor,
    own.slice(0, -1),
    `${own.slice(0, 40)}${own[40] === 'A' ? 'B' : 'A'}${own.slice(41)}`,
    'not a cursor',
  ];
  for (const cursor of cursors) {
    const { status, body } = await device.trySync('notes', { cursor, messages: [message(9)] });
    expect([status, body.code]).toEqual([409, 'cursor-invalid']);
  }
  expect((await device.get('notes')).body.count).toBe(3);
});

test('a cursor from a history that a restore lost gets 409, even once the log has grown past it', async () => {
  const device = await world.addTenant();
  const kept = await device.sync('notes', { messages: messages(3) });
  const tables = ['group_states', 'arrivals', 'messages'];
  for (const table of tables) await world.sql(`CREATE TABLE saved_${table} AS TABLE ${table}`);
  const lost = await device.sync('notes', { messages: messages(3, 10), cursor: kept.cursor });
  for (const table of tables) await world.sql(`TRUNCATE ${table}; INSERT INTO ${table} TABLE saved_${table}`);

  expect((await device.trySync('notes', { cursor: lost.cursor })).body.code).toBe('cursor-invalid');
  for (const first of [20, 30]) await device.sync('notes', { messages: messages(3, first) });
  expect((await device.trySync('notes', { cursor: lost.cursor })).body.code).toBe('cursor-invalid');
  expect((await device.sync('notes', { cursor: kept.cursor })).messages).toEqual([
    ...messages(3, 20),
    ...messages(3, 30),
  ]);
});

test("a deleted group's cursor gets 410, also after its name is used again", async () => {
  const device = await world.addTenant();
  const { cursor } = await device.sync('notes', { messages: messages(3) });
  expect((await device.request('DELETE', device.groupPath('notes'))).status).toBe(204);

  const refused = await device.trySync('notes', { cursor, messages: [message(5)] });
  expect([refused.status, refused.body.code]).toEqual([410, 'group-deleted']);
  expect(await device.sync('notes', { messages: [message(1)] })).toMatchObject({ inserted: 1, count: 1 });
  expect((await device.trySync('notes', { cursor })).status).toBe(410);
});

test('a read fails, and does not come up short, if its group is deleted after the name was resolved', async () => {
  const device = await world.addTenant();
  await device.sync('notes', { messages: messages(3) });
  const group = await findGroup(world.db.forTenant(device.id), 'notes');
  await device.request('DELETE', device.groupPath('notes'));

  const request = { groupId: group.id, from: START, head: group, own: NO_ARRIVALS, limit: 10 };
  await expect(pull(createScopes(world.db)(device), request, () => {})).rejects.toBeInstanceOf(GroupChanged);
});

test("invariant 6: a group that the server remembers takes no write once a restore has given its id to another's", async () => {
  const [device, stranger] = [await world.addTenant(), await world.addTenant()];
  await device.sync('notes', { messages: [message(0)] });
  await world.sql(
    `SELECT revise_state(id) FROM groups WHERE tenant_id = $1;
     UPDATE groups SET tenant_id = $2, uid = DEFAULT WHERE tenant_id = $1`,
    [device.id, stranger.id],
  );
  expect(await device.sync('notes', { messages: [message(1)] })).toMatchObject({ count: 1, messages: [] });
  expect((await stranger.pullAll('notes')).messages).toEqual([message(0)]);
});

test('a sync outlasts nine deletions of its group, each just before its write, and gives up at the tenth', async () => {
  const device = await world.addTenant();
  const page = Page.of([{ ...message(0), content: Buffer.from('kept') }]);
  function syncAgainst(deletions) {
    const scope = createScopes(world.db)(device);
    const { shareCommit } = scope;
    scope.shareCommit = async (write) => {
      if (deletions-- > 0) await deleteGroup(scope.db, 'notes');
      return shareCommit(write);
    };
    return syncGroup(scope, 'notes', { page }, () => {});
  }

  await expect(syncAgainst(10)).rejects.toBeInstanceOf(GroupChanged);
  expect(await syncAgainst(9)).toMatchObject({ inserted: 1, count: 1 });
});
