/** When a device compacts by itself. */
import { describe, expect, test, vi } from 'vitest';
import { memoryStore } from '../../src/client/index.ts';
import { Table } from '../../src/client/records/table.ts';
import { trueTime, useServerClock } from '../support/clock.ts';
import { device, listed, noise } from './devices.ts';
import { editor, savedText } from './editors.ts';
import { answer } from './network.ts';
import { splitMessage } from './replay.ts';
import { DAY_MS, HOUR_MS, numbered } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
const isSnapshot = ({ content }) => splitMessage(content).header.snapshot === true;
/** For each message of the log, whether it is a snapshot. */
const snapshotsIn = async (group) => (await group.stored()).map(isSnapshot);

describe('invariant 13: autoCompact', () => {
  async function logLengths(access, recordsOptions) {
    const group = tenant.newGroup();
    const one = await device(group, { token: await group.token(access) }, recordsOptions);
    const lengths = [];
    for (const round of numbered(10)) {
      for (const [n, text] of numbered(100).entries()) await one.set('c', `${n % 10}`, { text: round + text });
      await one.sync();
      lengths.push((await group.stored()).length);
    }
    expect([await listed(group), one.replica.errors, one.replica.status.lastError]).toEqual([
      one.list('c'),
      [],
      undefined,
    ]);
    return {
      longest: Math.max(...lengths),
      starts: one.network.requests.filter(({ route }) => route === 'compactions').length,
    };
  }

  test('keeps the log short', async () => {
    expect(await logLengths('manage')).toEqual({ longest: 201, starts: 3 });
  });

  test('can be turned off, and does nothing without manage', async () => {
    expect(await logLengths('manage', { autoCompact: false })).toEqual({ longest: 1000, starts: 0 });
    expect(await logLengths('write')).toEqual({ longest: 1000, starts: 0 });
  });

  test.each([
    ['Japanese text', (id) => id, '日本語文'.repeat(500), 400],
    ['long ids', (id) => `https://example.test/${'p/'.repeat(200)}${id}`, 'x', 3000],
  ])('leaves a compact log of %s alone', async (_, idOf, text, rows) => {
    const one = await device(tenant.newGroup());
    await one.batch((batch) => numbered(rows).map((id) => batch.set('c', idOf(id), { text })));
    await one.compact();
    await one.set('c', 'n', { n: 1 });
    await one.sync();
    expect(one.network.requests.filter(({ route }) => route === 'compactions')).toHaveLength(1);
  });

  test("tells the replica's onError of a failure, which does not fail the sync", async () => {
    const one = await device(tenant.newGroup(), { retries: 0 });
    one.network.fault = (request, send) => (request.route === 'commit' ? answer(500)() : send());
    for (const text of numbered(400)) await one.set('c', 'n', { text });
    await one.sync();
    expect([one.replica.errors, one.replica.status.pending]).toEqual([[expect.objectContaining({ status: 500 })], 0]);
  });

  test('holds up no sync of new edits', async () => {
    const group = tenant.newGroup();
    const one = await device(group);
    let commit;
    one.network.fault = (request, send) =>
      request.route === 'commit' ? new Promise((resolve) => (commit = resolve)).then(() => send()) : send();
    for (const text of numbered(400)) await one.set('c', 'n', { text });
    const compacting = one.sync();
    await expect.poll(() => commit).toBeDefined();
    await one.set('c', 'later', { a: 1 });
    await one.sync();
    expect(await group.stored()).toHaveLength(401);
    commit();
    await compacting;
    expect([(await group.stored()).length, await listed(group)]).toEqual([2, one.list('c')]);
  });

  test('follows at once a state that shrinks before it is saved, and leaves one alone that is all live', async () => {
    const group = tenant.newGroup();
    // This store has no chunks, so no save can come in between.
    const one = await device(group, { store: { ...memoryStore(), chunks: undefined } });
    await one.batch((batch) => numbered(20).map((id) => batch.set('c', id, { text: noise(40_000) })));
    await one.sync();
    expect(await snapshotsIn(group)).not.toContain(true);
    await one.batch((batch) => numbered(19).map((id) => batch.erase('c', id)));
    await one.sync();
    expect(await snapshotsIn(group)).toEqual([true]);
  });
});

describe('invariant 13: a state that shrinks after it was saved', () => {
  /** Twenty large notes, of which `shrink` is then done to nineteen. `open` launches their device again. */
  async function largeNotes(shrink = () => {}, options = {}) {
    const group = tenant.newGroup();
    const store = memoryStore();
    const open = (more) => device(group, { store, now: trueTime, ...options, ...more });
    const write = (batch, id) => batch.set('c', id, { text: noise(40_000) });
    for (const [count, change] of [
      [20, write],
      [19, shrink],
    ]) {
      const one = await open();
      await one.batch((batch) => numbered(count).map((id) => change(batch, id)));
      await one.sync();
      await one.replica.close();
    }
    return { group, store, open, moveClock: useServerClock() };
  }
  const erase = (batch, id) => batch.erase('c', id);
  const trash = (batch, id) => batch.delete('c', id);

  test.each([
    ['erased', 1.1, erase],
    ['overwritten', 1.1, (batch, id) => batch.set('c', id, { text: '' })],
    ['deleted', 31, trash],
  ])('is compacted when its records were %s', async (_, days, shrink) => {
    const { group, open, moveClock } = await largeNotes(shrink);
    moveClock(days * DAY_MS);
    await (await open()).sync();
    expect(await snapshotsIn(group)).toEqual([true]);
  });

  test('is compacted when its text was deleted, though a launch syncs before it shows any', async () => {
    const group = tenant.newGroup();
    const options = { store: memoryStore(), now: trueTime };
    const one = await editor(group, options);
    await one.set('c', 'n', {});
    for (const edit of [() => one.text.insert(0, noise(400_000)), () => one.text.delete(5, 399_995)]) {
      edit();
      await one.replica.append([]);
      await one.sync();
    }
    await one.replica.close();
    useServerClock()(1.1 * DAY_MS);
    const next = await device(group, options);
    await next.sync();
    expect(savedText(next)).toHaveLength(5);
    await next.sync();
    expect(await snapshotsIn(group)).toEqual([true]);
  });

  test('is compacted by a program that keeps nothing between its runs', async () => {
    const { group, open, moveClock } = await largeNotes(trash);
    moveClock(31 * DAY_MS);
    await (await open({ store: memoryStore() })).sync();
    expect(await snapshotsIn(group)).toEqual([true]);
  });

  test('is compacted after the usual pause if that fails', async () => {
    const { group, open, moveClock } = await largeNotes(erase);
    moveClock(1.1 * DAY_MS);
    let later = 0;
    const one = await open({ retries: 0, now: () => trueTime() + later });
    one.network.fault = (request, send) => (request.route === 'commit' && !later ? answer(500)() : send());
    await one.sync();
    expect(await snapshotsIn(group)).not.toContain(true);
    later = HOUR_MS;
    await one.sync();
    expect(await snapshotsIn(group)).toEqual([true]);
  });

  test('is not compacted again and again for erasures that the server has refused', async () => {
    const { bearer } = await tenant.world.addTenant({ quota: { maxBytes: 900_000 } });
    const { open, moveClock } = await largeNotes(undefined, { token: bearer });
    const one = await open();
    moveClock(1.1 * DAY_MS);
    await one.sync();
    await one.batch((batch) => {
      for (const id of numbered(19)) erase(batch, id);
      batch.set('c', 'too large', { text: noise(320_000) });
    });
    moveClock(2.2 * DAY_MS);
    await expect(one.sync()).rejects.toMatchObject({ code: 'quota-exceeded' });
    for (const _ of numbered(3)) await one.sync().catch(() => {});
    expect(one.network.requests.filter(({ route }) => route === 'compactions')).toHaveLength(1);
  });

  test('fails only one sync whose signal ends its measure', async () => {
    const { open, moveClock } = await largeNotes();
    const one = await open();
    await one.erase('c', 'm0');
    let controller = new AbortController();
    const { copy } = Table.prototype;
    vi.spyOn(Table.prototype, 'copy').mockImplementation(function () {
      controller.abort();
      return copy.call(this);
    });
    moveClock(1.1 * DAY_MS);
    await expect(one.sync({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
    for (const _ of numbered(3)) {
      controller = new AbortController();
      await one.sync({ signal: controller.signal });
    }
  });

  test('is left alone while its records can be restored', async () => {
    const { group, open, moveClock } = await largeNotes(trash);
    moveClock(29 * DAY_MS);
    await (await open()).sync();
    expect(await snapshotsIn(group)).not.toContain(true);
  });

  test('keeps its trash though it was measured by a clock that was ahead', async () => {
    const { open, moveClock } = await largeNotes((batch, id) => id === 'm0' && trash(batch, id));
    const one = await open();
    for (const days of [31, 0]) {
      moveClock(days * DAY_MS);
      await one.sync();
    }
    await one.restore('c', 'm0');
    expect(one.get('c', 'm0', 'text')).toHaveLength(40_000);
  });

  test('is measured once a day, whatever the launches, and a full store is no failure', async () => {
    const { store, open, moveClock } = await largeNotes();
    const measures = vi.spyOn(Table.prototype, 'copy');
    async function measuresAfter(one, days) {
      moveClock(days * DAY_MS);
      await one.sync();
      return measures.mock.calls.length;
    }
    const first = await open();
    expect([await measuresAfter(first, 0.9), await measuresAfter(first, 1.1)]).toEqual([0, 1]);
    await first.replica.close();

    let later = 0;
    const second = await open({ now: () => trueTime() + later });
    expect(await measuresAfter(second, 2)).toBe(1);
    vi.spyOn(store, 'write').mockRejectedValue(new Error('The disk is full.'));
    later = DAY_MS;
    expect([await measuresAfter(second, 3), await measuresAfter(second, 3)]).toEqual([2, 2]);
    expect(second.replica.errors).toEqual([]);
  });
});
