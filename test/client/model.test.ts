/**
 * Devices go through random misfortune. The model is a plain replay of every write that was made and not discarded: in
 * the end each device must have just those records. `npm run test:model` runs it at length.
 */
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { generateKey, openRecords } from '../../src/client/index.ts';
import { useServerClock } from '../support/clock.ts';
import { modelRounds } from './model-rounds.ts';
import { createWorld, DEVICE_OF_TAB, LARGE, PROXY_LIMITS, tolerate } from './model-world.ts';
import { replay, sinceOf, writesIn } from './replay.ts';
import { allMessages, HOUR_MS, useQuickPassphrases } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
useQuickPassphrases();

const tab = fc.nat(DEVICE_OF_TAB.length - 1);
const [id, field] = [fc.constantFrom('x', 'y'), fc.constantFrom('a', 'b')];
const padding = fc.constantFrom(0, 0, 0, LARGE);
const call = fc.constantFrom(
  'set',
  'set',
  'update',
  'update',
  'create',
  'delete',
  'delete',
  'restore',
  'restore',
  'erase',
);
const fault = fc.constantFrom('offline', 'lost reply');
const step = (weight, kind, fields = {}) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const steps = fc.array(
  fc.oneof(
    step(7, 'set', { tab, id, field, padding }),
    step(4, 'update', { tab, id, field }),
    step(2, 'delete', { tab, id, field: fc.option(field, { nil: undefined, freq: 2 }) }),
    step(12, 'withTrash', {
      tab,
      id,
      field,
      calls: fc.array(call, { minLength: 1, maxLength: 3 }),
      isBatch: fc.boolean(),
    }),
    step(2, 'undo', { tab, id, call: fc.constantFrom('set', 'delete'), isRedone: fc.boolean() }),
    step(3, 'batch', { tab, id, padding }),
    step(1, 'discard', { tab }),
    step(6, 'sync', { tabs: fc.uniqueArray(tab, { minLength: 1 }) }),
    step(3, 'failingSync', { tab, after: fc.nat(3), fault }),
    step(2, 'compact', { tabs: fc.uniqueArray(tab, { minLength: 1, maxLength: 2 }) }),
    step(1, 'failingCompact', { tab, after: fc.nat(7), fault }),
    step(1, 'overtakenCompact', { tab }),
    step(3, 'restart', { tab }),
    step(1, 'burst', { tab, id, field }),
    step(3, 'crash', { tab, writesLeft: fc.nat(8), isLastStored: fc.boolean(), id, field, padding }),
    step(1, 'damageState', { tab, which: fc.nat() }),
    step(2, 'setClock', { tab, skew: fc.constantFrom(0, -HOUR_MS, HOUR_MS, -50 * 365 * 24 * HOUR_MS) }),
    step(2, 'setServerClock', { skew: fc.constantFrom(0, 24 * HOUR_MS, -24 * HOUR_MS) }),
    step(2, 'repeatRefused'),
    step(2, 'deleteDuring', { tab, after: fc.nat(5), work: fc.constantFrom('sync', 'compact') }),
    step(1, 'clearStore', { tab }),
    step(2, 'changePassphrase', { tab }),
    step(2, 'backUp'),
    step(2, 'restore', { which: fc.nat() }),
  ),
  { minLength: 15, maxLength: 45, size: 'max' },
);
const SECRETS = {
  none: () => ({}),
  key: () => ({ key: generateKey() }),
  passphrase: () => ({ passphrase: 'the first one' }),
};
const isCompaction = ({ kind, work }) => /compact/i.test(work ?? kind);
const timestampsOf = (messages) => messages.map(({ timestamp }) => timestamp).sort();

async function checkHistory(history, secret, options) {
  const setServerClock = useServerClock();
  setServerClock(0);
  const world = await createWorld(tenant.newGroup(), SECRETS[secret](), {
    ...options,
    setServerClock,
    autoCompact: history.some(isCompaction),
    mayRestore: history.some(({ kind }) => kind === 'restore'),
  });
  const { tabs } = world;
  for (const step of history) await world.actions[step.kind](step);
  for (const { network } of tabs) network.fault = undefined;
  // The server's clock is put right. If it has lost messages from the future, they must wait for their time.
  setServerClock(world.expected().includes('clock-drift') ? 48 * HOUR_MS : 0);
  // Two days on by the devices' clocks, what was set aside is due.
  for (const { device } of tabs) device.skew = 48 * HOUR_MS;
  for (const { replica } of [...tabs, ...tabs, ...tabs]) await replica.sync();

  const replica = await world.openNewcomer();
  await replica.sync();
  const [log, writes] = [timestampsOf(await allMessages(replica)), writesIn(world.written())];
  if (!history.some(isCompaction)) expect(log).toEqual(timestampsOf(world.written()));
  const newcomer = { replica, records: await openRecords(replica, { autoCompact: false }) };
  // What a compaction has dropped from the trash counts only if the log still has it.
  const emptied = writesIn(world.snapshots()).filter(({ trash }) => trash === 0);
  const isSafe = (write) => write.delete || !emptied.some(({ id, at }) => id === write.id && sinceOf(write) < at);
  const withTrash = [...writes.filter(isSafe), ...writesIn(await Readable.from(replica.messages()).toArray())];
  const trash = newcomer.records.deleted('t').get();
  for (const device of [...tabs, newcomer]) {
    expect([device.records.list('t'), device.records.deleted('t').get()]).toEqual([replay(withTrash, 't'), trash]);
    expect(timestampsOf(await allMessages(device.replica))).toEqual(log);
    for (const name of ['c', 'transfer', 'many']) {
      expect(device.records.list(name)).toEqual(replay(writes, name));
    }
    for (const { id, field, seen } of world.overwrites) expect(device.records.get('c', id, field)).not.toBe(seen);
    expect(device.replica.status).toMatchObject({ pending: 0, refused: [], lastError: undefined });
    device.replica.errors.forEach(tolerate('offline', 'group-deleted', 'edit-lost', ...world.expected()));
    await device.replica.close();
  }
  expect(world.halfTransfers).toEqual([]);
}

const historiesHold = (options, settings) =>
  fc.assert(
    fc.asyncProperty(
      steps,
      fc.constantFrom(...Object.keys(SECRETS)),
      fc.nat(3),
      fc.constantFrom(...PROXY_LIMITS),
      (history, secret, share, proxyLimit) =>
        // A quarter of the histories have no compaction, and so must also keep every message exactly once.
        checkHistory(share === 0 ? history.filter((one) => !isCompaction(one)) : history, secret, {
          ...options,
          proxyLimit,
        }),
    ),
    // Shrinking takes many minutes, since the devices race.
    { endOnFailure: true, ...settings },
  );

test.each(modelRounds(25))(
  'invariants 8 to 12: all devices end with the records that a plain replay of every write gives (seed $seed)',
  { timeout: HOUR_MS },
  (round) => historiesHold({}, round),
);

test('the model catches a compaction that drops a late message', async () => {
  const failure = await historiesHold({ dropsLateMessages: true }, { numRuns: 100 }).catch((error) => error);
  expect(JSON.stringify(failure.cause.expected)).toContain('late');
});
