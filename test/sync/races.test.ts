import { afterAll, beforeAll, expect } from 'vitest';
import { apiClient } from '../support/api.ts';
import { isPglite, postgresTest } from '../support/database.ts';
import {
  byTimestamp,
  message,
  messages,
  referenceHash,
  referenceTrie,
  timestampOf,
  timestampsOf,
} from '../support/messages.ts';
import { spawnServer } from '../support/processes.ts';
import { useServer } from '../support/server.ts';

const world = useServer();
let servers = [];
beforeAll(async () => {
  if (!isPglite) servers = await Promise.all([0, 1].map(() => spawnServer({ DATABASE_URL: world.databaseUrl })));
});
afterAll(() => Promise.all(servers.map((server) => server.stop())));

const range = (count) => Array.from({ length: count }, (_, index) => index);
const viaServer = (tenant, index) => apiClient(servers[index % servers.length].url, tenant.bearer);
const syncLines = (tenant) =>
  servers.flatMap(({ logs }) => logs).filter((line) => line.tenant === tenant.name && line.inserted !== undefined);

postgresTest(
  'invariants 1, 4, 5 and 7: twelve devices race overlapping pages into one group through two servers',
  async () => {
    const tenant = await world.addTenant();
    const ROUNDS = 12;
    const pageOf = (device, round) => messages(150, ((device * 5 + round * 7) % 40) * 60).reverse();
    const distinct = new Map(
      range(12).flatMap((device) =>
        range(ROUNDS).flatMap((round) => pageOf(device, round).map((one) => [one.timestamp, one])),
      ),
    );

    async function race(device) {
      const held = new Map();
      let [cursor, inserted] = [undefined, 0];
      const sync = async (turn, sent) => {
        const reply = await viaServer(tenant, device + turn).sync('raced', {
          messages: sent,
          cursor,
          limit: device % 3 === 0 ? 170 : null,
        });
        for (const one of [...sent, ...reply.messages]) held.set(one.timestamp, one);
        if (!reply.hasMore) expect([held.size, referenceHash([...held.keys()])]).toEqual([reply.count, reply.hash]);
        cursor = reply.cursor;
        inserted += reply.inserted;
        return reply;
      };
      for (const round of range(ROUNDS)) await sync(round, pageOf(device, round));
      return { held, inserted, sync };
    }

    const devices = await Promise.all(range(12).map(race));
    expect(devices.reduce((sum, { inserted }) => sum + inserted, 0)).toBe(distinct.size);
    for (const { held, sync } of devices) {
      for (let turn = 0; (await sync(turn, [])).hasMore; turn++);
      expect(byTimestamp([...held.values()])).toEqual(byTimestamp([...distinct.values()]));
    }

    const rows = await world.sql('SELECT timestamp FROM messages JOIN groups ON id = group_id WHERE tenant_id = $1', [
      tenant.id,
    ]);
    const rebuilt = referenceTrie(rows.map(({ timestamp }) => timestampOf(timestamp)));
    expect(rows).toHaveLength(distinct.size);
    for (const index of [0, 1]) expect((await viaServer(tenant, index).get('raced', '/merkle')).body).toEqual(rebuilt);
  },
);

postgresTest('sixteen writers on sixteen groups cause no serialization failure, with duplicates too', async () => {
  const tenant = await world.addTenant();
  const ROUNDS = 30;
  await Promise.all(
    range(16).map(async (writer) => {
      for (const round of range(ROUNDS)) {
        const reply = await viaServer(tenant, writer).sync(`group ${writer}`, {
          messages: messages(round % 2 ? 200 : 30, round * 10),
          limit: 0,
        });
        if (round > 0) expect(reply.duplicates).toBeGreaterThan(0);
      }
    }),
  );
  await expect.poll(() => syncLines(tenant).length).toBe(16 * ROUNDS);
  expect(syncLines(tenant).filter(({ retries }) => retries !== 0)).toEqual([]);
});

postgresTest(
  'writers that race to create one group, while it is deleted under them, lose nothing that was acknowledged',
  async () => {
    const tenant = await world.addTenant();
    const write = async (writer) => {
      for (const round of range(15))
        expect(
          (await viaServer(tenant, writer).sync('churn', { messages: [message(writer * 100 + round)], limit: 0 }))
            .inserted,
        ).toBe(1);
    };
    const remove = async () => {
      for (const _ of range(6)) expect((await tenant.request('DELETE', '/v1/groups/churn')).status).toBe(204);
    };
    await Promise.all([...range(6).map(write), remove()]);

    const kept = await world.sql(
      `SELECT timestamp FROM messages JOIN groups ON id = group_id
     WHERE tenant_id = $1 AND (deleted_at IS NULL OR id IN (SELECT group_id FROM trash))`,
      [tenant.id],
    );
    const sent = range(6).flatMap((writer) => messages(15, writer * 100));
    expect(kept.map(({ timestamp }) => timestampOf(timestamp)).sort()).toEqual(timestampsOf(sent));
  },
);

postgresTest(
  'invariant 3: what was acknowledged outlives a killed server, and sending it again changes nothing',
  async () => {
    const tenant = await world.addTenant();
    const doomed = await spawnServer({ DATABASE_URL: world.databaseUrl });
    const first = await apiClient(doomed.url, tenant.bearer).sync('notes', { messages: messages(500) });
    await doomed.stop('SIGKILL');

    const again = await viaServer(tenant, 0).sync('notes', { messages: messages(500), cursor: first.cursor });
    expect(again).toEqual({ ...first, inserted: 0, duplicates: 500 });
    expect((await viaServer(tenant, 1).pullAll('notes')).messages).toEqual(messages(500));
  },
);
