import { expect, test, vi } from 'vitest';
import { FRESH_MS } from '../../src/tenants/brief-cache.ts';
import { withToken } from '../support/events.ts';
import { addSharedGroup, addUser, addUsers } from '../support/members.ts';
import { message, messages } from '../support/messages.ts';
import { roundTripsOf } from '../support/round-trips.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const statementsOf = async (work) =>
  (await roundTripsOf(world, work)).flat().filter((name) => /^(sync|groups)\//.test(name));

test('a write takes one round trip, a poll with news two, both two, a late write two, and a first write three', async () => {
  const device = await world.addTenant();
  let reply = {};
  const count = async (client, group, sent, { cursor } = reply) =>
    (
      await roundTripsOf(world, async () => {
        reply = await client.sync(group, { messages: sent, cursor });
      })
    ).length;

  expect(await count(device, 'notes', messages(10))).toBe(3);
  const behind = reply;
  expect(await count(device, 'notes', messages(10, 100))).toBe(1);
  expect(await count(device, 'notes', [])).toBe(1);
  expect([await count(device, 'notes', [], behind), reply.messages]).toEqual([2, messages(10, 100)]);
  expect([await count(device, 'notes', messages(10, 200), behind), reply.messages]).toEqual([2, messages(10, 100)]);
  expect(await count(device, 'notes', messages(10, 10))).toBe(2);
  // A token's new groups are limited, so its group is looked up before it is made.
  expect(await count(await withToken(device, ['*'], 'write'), 'other', messages(10), {})).toBe(4);
});

test("a member's sync takes as many round trips as a token's, also when members take turns", async () => {
  const { tenant, ada, bob } = await addUsers(world, ['ada', 'bob']);
  const shared = await addSharedGroup(ada, [bob, 'write']);
  const { tag } = (await tenant.putKeyring('notes', 0, 'opaque')).body;
  const token = await withToken(tenant, ['notes']);
  async function countsOf(group, keyringTag, [first, second]) {
    const counts = [];
    let cursor;
    for (const [at, [client, count]] of [
      [first, 0],
      [second, 0],
      [first, 1],
      [second, 1],
      [first, 1],
      [second, 0],
    ].entries()) {
      const sync = async () => {
        ({ cursor } = await client.sync(
          group,
          { messages: messages(count, at), cursor },
          { 'syncline-keyring': keyringTag },
        ));
      };
      counts.push((await roundTripsOf(world, sync)).length);
    }
    return counts;
  }
  expect(await countsOf('notes', tag, [token, token])).toEqual([1, 1, 2, 1, 1, 1]);
  expect(await countsOf(shared.group, shared.tag, [ada, bob])).toEqual([1, 1, 2, 1, 1, 1]);
});

test("a user's quota adds no round trip to a small write, though its last sum is stale", async () => {
  const ada = await addUser(await world.addTenant(), 'ada');
  const { group } = await addSharedGroup(ada);
  const { cursor } = await ada.sync(group, { messages: messages(10) });
  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + 2 * FRESH_MS);
  const trips = await roundTripsOf(world, () => ada.sync(group, { messages: messages(10, 10), cursor })).finally(() =>
    later.mockRestore(),
  );
  expect(trips).toHaveLength(1);
});

test.each([
  [10, ['advance-state', 'insert-small-run', 'insert-arrivals']],
  [200, ['advance-state', 'insert-messages', 'insert-arrivals']],
  [40_000, ['find-mark', 'claim-state', 'insert-messages', 'advance-state', 'insert-arrivals']],
])('a write of %i messages takes one insert of them', async (count, expected) => {
  const device = await world.addTenant();
  const { cursor } = await device.sync('notes', { messages: messages(count) });
  const sent = messages(count, count).map((one) => ({ ...one, content: 'a'.repeat(100) }));
  const write = async () => expect((await device.sync('notes', { messages: sent, cursor })).inserted).toBe(count);
  expect(await statementsOf(write)).toEqual(expected.map((name) => `sync/${name}`));
});

test('a new group needs no count of the others, although the live and the deleted ones reach the quota', async () => {
  const device = await world.addTenant({ quota: { maxGroups: 2 } });
  for (const name of ['kept', 'deleted']) await device.sync(name, { messages: [message(0)] });
  await device.request('DELETE', device.groupPath('deleted'));
  const statements = await statementsOf(() => device.sync('new', { messages: [message(0)] }));
  expect(statements.filter((name) => name.startsWith('groups/'))).toEqual(['groups/create-if-room', 'groups/find']);
});

test('listing takes the same statements for 1 group as for 500', async () => {
  for (const count of [1, 500]) {
    const device = await world.addTenant();
    for (let group = 0; group < count; group++) await device.sync(`${group}`, { messages: [message(0)] });
    const list = async () => expect((await device.request('GET', '/v1/groups')).body.groups).toHaveLength(count);
    expect(await statementsOf(list)).toEqual(['groups/list']);
  }
});
