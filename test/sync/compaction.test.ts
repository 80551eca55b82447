import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { commitCompaction, stageMessages } from '../../src/groups/compaction/compaction.ts';
import { findGroup } from '../../src/groups/groups.ts';
import { createScopes } from '../../src/groups/scope.ts';
import { syncGroup } from '../../src/groups/sync.ts';
import { purge } from '../../src/maintenance/purge.ts';
import { emptyTrash, restoreFromTrash } from '../../src/maintenance/trash.ts';
import { listTrash } from '../../src/maintenance/trash-list.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { MiB } from '../../src/protocol/limits.ts';
import { pageFromJson } from '../../src/protocol/sync-json.ts';
import { storePage } from '../../src/sync/write/write-queue.ts';
import { requireTenant } from '../../src/tenants/tenants.ts';
import { exportBytes, importInto, rowsOf } from '../maintenance/archives.ts';
import { apiClient } from '../support/api.ts';
import { compact, startCompaction } from '../support/compactions.ts';
import { postgresTest } from '../support/database.ts';
import { openEvents, withToken } from '../support/events.ts';
import { holdGroups, listLockWaiters } from '../support/locks.ts';
import { byTimestamp, message, messages, referenceHash, stamp, timestampsOf } from '../support/messages.ts';
import { referenceEncode } from '../support/reference-protobuf.ts';
import { startTestServer, useServer } from '../support/server.ts';

const world = useServer();
let second;
beforeAll(async () => {
  second = await startTestServer(world.db);
  return () => second.stop();
});

const SNAPSHOT = messages(2, 9000);
const outcome = ({ status, body }) => (status < 300 ? status : `${status} ${body.code}`);
const summaryOf = (list) => ({ count: list.length, hash: referenceHash(timestampsOf(list)) });
const sized = (index, bytes) => message(index, { content: Buffer.alloc(bytes - 46).toString('base64') });
const viaSecond = (app) => apiClient(second.url, app.bearer);
const trashOf = (app) => listTrash(world.db.aboutTenant(app.id), { retentionDays: 30 });
const restore = (app, id) => restoreFromTrash(world.db.aboutTenant(app.id), id);
const tryCursor = async (app, cursor) => outcome(await app.trySync('notes', { cursor }));
const keyringOf = async (app) => atob((await app.get('notes', '/keyring')).body.keyring);
const remove = (app) => app.request('DELETE', '/v1/groups/notes');

async function withNotes(sent = messages(10), settings = {}) {
  const app = await world.addTenant(settings);
  return { app, cursor: (await app.sync('notes', { messages: sent })).cursor };
}

/** A tenant whose compaction of `notes` lacks only its commit. */
async function withStaged() {
  const { app, cursor } = await withNotes();
  const compaction = await startCompaction(app, 'notes', cursor);
  expect((await compaction.stage(SNAPSHOT)).body).toEqual(summaryOf(SNAPSHOT));
  return { app, cursor, compaction };
}

async function expectLog(app, expected) {
  const log = await app.pullAll('notes');
  expect(byTimestamp(log.messages)).toEqual(byTimestamp(expected));
  expect(log).toMatchObject(summaryOf(expected));
  expect((await verify(world.db, { tenantId: app.id })).differing).toEqual([]);
}

/** The quota is the last thing that a write asks before its transaction, and a commit before its swap. */
async function scopeThatPauses(app, meanwhile) {
  const scope = createScopes(world.db)(await requireTenant(world.db, app.name));
  const pause = async () => {
    await meanwhile();
    return true;
  };
  const quota = { ...scope.quota, take: pause, require: pause, withCreator: () => quota };
  return { ...scope, quota };
}

async function commitPausing({ app, cursor, compaction }, meanwhile) {
  return commitCompaction(await scopeThatPauses(app, meanwhile), 'notes', compaction.id, { cursor, count: 2 });
}

/** Lines the requests up, in order, behind a lock on the group's state row, and then lets them go. */
async function inLine(app, ...requests) {
  const release = await holdGroups(world.databaseUrl, app);
  const replies = [];
  for (const request of requests) {
    replies.push(request());
    await expect.poll(async () => (await listLockWaiters(world)).length, { interval: 5 }).toBe(replies.length);
  }
  await release();
  return (await Promise.all(replies)).map(outcome);
}

describe('a compaction', () => {
  test('invariants 8, 9 and 11: is hidden until its commit, and then leaves the snapshot and what came later', async () => {
    const { app, cursor } = await withNotes(messages(10, 5));
    const stream = await openEvents(viaSecond(app), 'notes');
    onTestFinished(stream.close);
    const compaction = await startCompaction(app, 'notes', cursor);
    await compaction.stage(SNAPSHOT, viaSecond(app));
    const late = [message(0), message(20)];
    await stream.reaches(await app.sync('notes', { messages: late }));
    await expectLog(app, [...messages(10, 5), ...late]);

    const { body } = await compaction.commit(2);
    expect(body).toEqual(summaryOf([...SNAPSHOT, ...late]));
    await stream.reaches(body);
    await app.sync('notes', { messages: [message(21)] });
    await expectLog(app, [...SNAPSHOT, ...late, message(21)]);
    expect((await app.request('GET', '/v1/groups')).body.groups).toMatchObject([{ name: 'notes', count: 5 }]);
  });

  test('invariant 8: takes a cursor that stopped inside an arrival', async () => {
    const { app } = await withNotes();
    const compaction = await startCompaction(app, 'notes', (await app.sync('notes', { limit: 4 })).cursor);
    await compaction.stage(SNAPSHOT);
    await compaction.commit(2);
    await expectLog(app, [...SNAPSHOT, ...messages(6, 4)]);
  });

  test("invariant 8: copies from the commit's cursor, however many replies that would take", async () => {
    const { app, compaction } = await withStaged();
    const { cursor } = await app.sync('notes', { messages: [message(10)] });
    const late = [sized(11, 5 * MiB), sized(12, 5 * MiB)];
    await app.sync('notes', { messages: late, limit: 0 });
    expect((await compaction.commit(2, { at: cursor })).body).toEqual(summaryOf([...SNAPSHOT, ...late]));
  });

  test('takes protobuf and repeats, and answers in JSON', async () => {
    const { app, compaction } = await withStaged();
    const sent = messages(3, 9000);
    const body = referenceEncode('SyncRequest', {
      messages: sent.map((one) => ({ ...one, content: Buffer.from(one.content, 'base64') })),
      cursor: 'unused',
    });
    const headers = { 'content-type': 'application/x-protobuf' };
    expect((await app.request('POST', `${compaction.path}/messages`, body, headers)).body).toEqual(summaryOf(sent));
    for (const again of [sent, []]) expect((await compaction.stage(again)).body).toEqual(summaryOf(sent));
  });

  test('invariant 10: refuses a timestamp from the future, unless the live log holds it', async () => {
    const { app, compaction } = await withStaged();
    const [held, other] = [1, 2].map((hours) => message(0, { timestamp: stamp(Date.now() + hours * 3_600_000) }));
    // An import stores messages this way, with no check of the clock.
    const scope = createScopes(world.db)(await requireTenant(world.db, app.name));
    await storePage(scope, await findGroup(scope.db, 'notes'), pageFromJson([held]));
    expect(outcome(await compaction.stage([held, other]))).toBe('400 clock-drift');
    expect((await compaction.stage([held])).body.count).toBe(3);
  });

  test('invariant 9: is refused while it lacks a message, even if later arrivals would make up the count', async () => {
    const { app, compaction } = await withStaged();
    await app.sync('notes', { messages: [message(10)] });
    for (const count of [0, 3, 3]) expect(outcome(await compaction.commit(count))).toBe('400 invalid-request');
    await compaction.stage([message(9002)]);
    expect((await compaction.commit(3)).body.count).toBe(4);
  });

  test('invariant 9: that fails before the swap changes nothing, and its commit can be repeated', async () => {
    const staged = await withStaged();
    const { app, compaction } = staged;
    await app.sync('notes', { messages: [message(10)] });
    await expect(commitPausing(staged, () => Promise.reject(new Error('cut off')))).rejects.toThrow('cut off');
    await expectLog(app, messages(11));

    expect(outcome(await compaction.commit(3))).toBe('400 invalid-request');
    expect(outcome(await compaction.commit(2, { via: viaSecond(app) }))).toBe(200);
    expect(outcome(await compaction.commit(2))).toBe('410 log-replaced');
    expect(outcome(await compaction.stage(SNAPSHOT))).toBe('404 not-found');
    await expectLog(app, [...SNAPSHOT, message(10)]);
  });

  test('invariant 10: keeps the keyring with its versions', async () => {
    const { app, compaction } = await withStaged();
    for (const replaces of [0, 1]) await app.putKeyring('notes', replaces, `keys ${replaces}`);
    const { versions } = (await app.get('notes', '/keyring/versions')).body;
    await compaction.commit(2);
    await emptyTrash(world.db.aboutTenant(app.id));
    expect((await app.get('notes', '/keyring/versions')).body).toEqual({ versions });
    expect(outcome(await app.trySync('notes', {}, { 'syncline-keyring': versions[0].tag }))).toBe(200);
  });

  test('invariant 13: needs manage at every step', async () => {
    const { app, cursor, compaction } = await withStaged();
    const writer = await withToken(app, ['notes'], 'write');
    const replies = [
      await writer.request('POST', '/v1/groups/notes/compactions', { cursor }),
      await compaction.stage(SNAPSHOT, writer),
      await compaction.commit(2, { via: writer }),
    ];
    expect(replies.map(outcome)).toEqual(Array(3).fill('403 forbidden'));
    await compact(await withToken(app, ['notes'], 'manage'), 'notes', SNAPSHOT);
  });

  test("of another tenant or another group is refused just as one that doesn't exist", async () => {
    const [{ app, cursor }, foreign] = [await withNotes(), await withStaged()];
    const other = await startCompaction(app, 'other', (await app.sync('other', { messages: [message(0)] })).cursor);
    const refusals = new Set();
    for (const id of [foreign.compaction.id, other.id, randomUUID(), 'no%00id']) {
      const path = `/v1/groups/notes/compactions/${id}`;
      refusals.add((await app.request('POST', `${path}/messages`, { messages: SNAPSHOT })).bytes.toString());
      refusals.add((await app.request('POST', `${path}/commit`, { cursor, count: 1 })).bytes.toString());
    }
    expect([...refusals].map((text) => JSON.parse(text).code)).toEqual(['not-found']);
  });

  test('starts only with a cursor into the live log', async () => {
    const { app, cursor } = await withNotes();
    const start = async (group, body) => outcome(await app.request('POST', `/v1/groups/${group}/compactions`, body));
    expect(await start('notes', {})).toBe('400 invalid-request');
    expect(await start('notes', { cursor: 'damaged' })).toBe('409 cursor-invalid');
    expect(await start('other', { cursor })).toBe('409 cursor-invalid');
    expect(await start('other', { cursor: (await app.sync('other')).cursor })).toBe('404 not-found');
    await compact(app, 'notes', SNAPSHOT);
    expect(await start('notes', { cursor })).toBe('410 log-replaced');
  });

  test('leaves a group that exports and imports, and a tenant that is erased whole', async () => {
    const { app } = await withNotes();
    await app.putKeyring('notes', 0, 'keys');
    await compact(app, 'notes', SNAPSHOT);
    await (await startCompaction(app, 'notes', (await app.sync('notes')).cursor)).stage([message(50)]);
    const copy = await world.addTenant();
    await importInto(world.db, copy, await exportBytes(world.db, await requireTenant(world.db, app.name)));
    await expectLog(copy, SNAPSHOT);
    expect(await keyringOf(copy)).toBe('keys');

    await world.admin.request('DELETE', `/v1/admin/tenants/${app.name}`);
    await purge(world.db, 30);
    expect(Object.entries(await rowsOf(world, app)).filter(([, count]) => count > 0)).toEqual([]);
  });
});

describe('in a race', () => {
  test.each([
    ['a little, the swap copies it itself', 100, 1],
    ['much, it is copied before another swap', 2 * MiB, 2],
  ])('invariant 8: if what arrives just before the swap is %s', async (_, bytes, expectedRounds) => {
    const staged = await withStaged();
    let rounds = 0;
    await commitPausing(staged, () => rounds++ === 0 && staged.app.sync('notes', { messages: [sized(10, bytes)] }));
    expect(rounds).toBe(expectedRounds);
    await expectLog(staged.app, [...SNAPSHOT, sized(10, bytes)]);
  });

  test('a last arrival that the snapshot already holds leaves the new log with cursors that work', async () => {
    const staged = await withStaged();
    await commitPausing(staged, () => staged.app.sync('notes', { messages: SNAPSHOT }));
    expect(await tryCursor(staged.app, (await staged.app.sync('notes')).cursor)).toBe(200);
    await expectLog(staged.app, SNAPSHOT);
  });

  test('invariant 8: a sync that the swap overtakes is refused for its cursor, or without one joins the new log', async () => {
    const overtaken = async ({ app, compaction }, cursor) => {
      const scope = await scopeThatPauses(app, () => compaction.commit(2));
      return syncGroup(scope, 'notes', { page: pageFromJson([message(10)]), cursor }, () => {});
    };
    const [one, other] = [await withStaged(), await withStaged()];
    await expect(overtaken(one, one.cursor)).rejects.toMatchObject({ code: 'log-replaced' });
    await expectLog(one.app, SNAPSHOT);
    await overtaken(other, undefined);
    await expectLog(other.app, [...SNAPSHOT, message(10)]);
  });

  test('a download that the swap overtakes gets 410', async () => {
    const { app, cursor, compaction } = await withStaged();
    await app.sync('notes', { messages: [message(10)] });
    const scope = createScopes(world.db)(await requireTenant(world.db, app.name));
    const request = { page: pageFromJson([]), cursor };
    const scans = { run: (query) => compaction.commit(2).then(() => scope.db.scans.run(query)) };
    const syncing = syncGroup({ ...scope, db: { ...scope.db, scans } }, 'notes', request, () => {});
    await expect(syncing).rejects.toMatchObject({ code: 'log-replaced' });
  });

  test('messages that are staged as the swap happens do not reach the live log', async () => {
    const { app, compaction } = await withStaged();
    const scope = await scopeThatPauses(app, () => compaction.commit(2));
    const staging = stageMessages(scope, 'notes', compaction.id, pageFromJson([message(50)]));
    await expect(staging).rejects.toMatchObject({ code: 'not-found' });
    await expectLog(app, SNAPSHOT);
  });

  test('a delete just before the swap is not undone, and a new group of that name is not replaced', async () => {
    const staged = await withStaged();
    const startAnew = () => remove(staged.app).then(() => staged.app.sync('notes', { messages: [message(50)] }));
    await expect(commitPausing(staged, startAnew)).rejects.toMatchObject({ code: 'group-deleted' });
    await expectLog(staged.app, [message(50)]);
  });

  postgresTest('invariant 8: a group that two servers write to without pause compacts, and loses nothing', async () => {
    const { app, compaction } = await withStaged();
    const acknowledged = [];
    let [next, isCommitted] = [10, false];
    async function write(device) {
      while (!isCommitted) {
        const sent = message(next++);
        await device.sync('notes', { messages: [sent], limit: 0 });
        acknowledged.push(sent);
      }
    }
    const writers = [app, viaSecond(app)].flatMap((device) => [write(device), write(device), write(device)]);
    await expect.poll(() => acknowledged.length).toBeGreaterThan(12);
    const reply = await compaction.commit(2).finally(() => {
      isCommitted = true;
    });
    await Promise.all(writers);
    expect(outcome(reply)).toBe(200);
    await expectLog(app, [...SNAPSHOT, ...acknowledged]);
  });

  postgresTest('invariant 9: of two compactions that commit at once, one wins', async () => {
    const { app, cursor, compaction } = await withStaged();
    const rival = await startCompaction(viaSecond(app), 'notes', cursor);
    await rival.stage([message(8000)]);
    const commits = [() => compaction.commit(2), () => rival.commit(1)];
    expect(await inLine(app, ...commits)).toEqual([200, '410 log-replaced']);
    expect(outcome(await rival.stage(SNAPSHOT))).toBe('410 log-replaced');
    expect(outcome(await rival.commit(1, { at: (await app.sync('notes')).cursor }))).toBe('410 log-replaced');
    await expectLog(app, SNAPSHOT);
    expect(await trashOf(app)).toHaveLength(1);
  });

  postgresTest('invariant 9: a commit that is repeated while it runs swaps once', async () => {
    const { app, compaction } = await withStaged();
    const commits = [app, viaSecond(app)].map((via) => () => compaction.commit(2, { via }));
    expect((await inLine(app, ...commits)).sort()).toEqual([200, '410 log-replaced']);
    await expectLog(app, SNAPSHOT);
  });

  postgresTest('a restore that waits for the swap displaces the new log', async () => {
    const { app } = await withNotes();
    await compact(app, 'notes', [message(50)]);
    const [{ id }] = await trashOf(app);
    const compaction = await startCompaction(app, 'notes', (await app.sync('notes')).cursor);
    await compaction.stage(SNAPSHOT);
    const requests = [() => compaction.commit(2), () => restore(app, id).then(() => app.get('notes'))];
    expect(await inLine(app, ...requests)).toEqual([200, 200]);
    await expectLog(app, messages(10));
    expect((await trashOf(app)).map((entry) => entry.messages)).toEqual([2, 1]);
  });

  postgresTest('invariant 10: a keyring that is stored just before or just after the swap stays', async () => {
    for (const isBefore of [true, false]) {
      const { app, compaction } = await withStaged();
      await app.putKeyring('notes', 0, 'old');
      const requests = [() => app.putKeyring('notes', 1, 'new'), () => compaction.commit(2)];
      expect(await inLine(app, ...(isBefore ? requests : requests.reverse()))).toEqual([200, 200]);
      expect(await keyringOf(app)).toBe('new');
    }
  });

  postgresTest('a delete that waits for the swap deletes the new log', async () => {
    const { app, compaction } = await withStaged();
    const requests = [() => compaction.commit(2), () => remove(app)];
    expect(await inLine(app, ...requests)).toEqual([200, 204]);
    expect(outcome(await app.get('notes'))).toBe('404 not-found');
  });
});

describe('a cursor into a replaced log', () => {
  test('invariant 12: gets log-replaced after further compactions and the purge, and stores nothing', async () => {
    const { app } = await withNotes();
    const cursors = [await compact(app, 'notes', [message(50)]), await compact(app, 'notes', SNAPSHOT)];
    await purge(world.db, 0);
    for (const cursor of cursors) {
      expect(outcome(await app.trySync('notes', { cursor, messages: [message(60)] }))).toBe('410 log-replaced');
    }
    expect(await rowsOf(world, app)).toMatchObject({ messages: 2, trash: 0, imports: 0 });
  });

  test('gets group-deleted for as long as its group is deleted, even if a new one has the name', async () => {
    const { app } = await withNotes();
    const cursor = await compact(app, 'notes', SNAPSHOT);
    await remove(app);
    const [deleted] = await trashOf(app);
    expect(await tryCursor(app, cursor)).toBe('410 group-deleted');
    await app.sync('notes', { messages: [message(50)] });
    const newer = await compact(app, 'notes', [message(51)]);
    expect(await tryCursor(app, cursor)).toBe('410 group-deleted');

    await restore(app, deleted.id);
    expect([await tryCursor(app, cursor), await tryCursor(app, newer)]).toEqual([
      '410 log-replaced',
      '410 group-deleted',
    ]);
  });
});

describe('limits', () => {
  test.each([
    ['at its quota, and the space is free at once', 1000, 200],
    ['over its quota, even if it stays over', 100, '403 quota-exceeded'],
  ])('a tenant can compact when it is %s', async (_, maxBytes, nextWrite) => {
    const { app } = await withNotes([sized(0, 1000)]);
    await world.sql('UPDATE tenants SET max_bytes = $2, max_groups = 1 WHERE id = $1', [app.id, maxBytes]);
    // The first server has the tenant cached without its quota.
    const device = viaSecond(app);
    expect(outcome(await device.trySync('notes', { messages: [sized(1, 800)] }))).toBe('403 quota-exceeded');
    await compact(device, 'notes', [sized(50, 200)]);
    const { usage } = (await world.admin.request('GET', `/v1/admin/tenants/${app.name}`)).body;
    expect(usage).toEqual({ groups: 1, messages: 1, bytes: 200 });
    expect(outcome(await device.trySync('notes', { messages: [sized(1, 800)] }))).toBe(nextWrite);
  });

  test('a staged log may outgrow the live one only by the room in the quota', async () => {
    const { app, cursor } = await withNotes([sized(0, 600)], { quota: { maxBytes: 1000 } });
    const compaction = await startCompaction(app, 'notes', cursor);
    for (let times = 0; times < 2; times++) expect(outcome(await compaction.stage([sized(50, 1000)]))).toBe(200);
    expect((await compaction.stage([message(51)])).body).toMatchObject({ code: 'quota-exceeded', quota: 'maxBytes' });

    await app.sync('notes', { messages: [sized(1, 100)] });
    expect(outcome(await compaction.commit(1))).toBe('403 quota-exceeded');
    await expectLog(app, [sized(0, 600), sized(1, 100)]);
  });

  test('a group keeps its newest three unfinished compactions, and each for an hour after its last request', async () => {
    const { app, cursor, compaction: oldest } = await withStaged();
    const other = await startCompaction(app, 'other', (await app.sync('other', { messages: [message(0)] })).cursor);
    const newer = await Promise.all([0, 1, 2].map(() => startCompaction(app, 'notes', cursor)));
    const stageAll = (all) => Promise.all(all.map(async ({ stage }) => outcome(await stage(SNAPSHOT))));
    expect(await stageAll([oldest, other, ...newer])).toEqual(['404 not-found', 200, 200, 200, 200]);

    await world.sql("UPDATE imports SET touched_at = now() - interval '61 minutes' WHERE tenant_id = $1", [app.id]);
    await newer[0].stage([]);
    await purge(world.db, 30);
    expect(await rowsOf(world, app)).toMatchObject({ imports: 1, messages: 10 + 1 + 2 });
    expect([await newer[1].commit(2), await newer[0].commit(2)].map(outcome)).toEqual(['404 not-found', 200]);
  });

  test("a start counts against a token's limit on new groups", async () => {
    const server = await startTestServer(world.db, { SYNCLINE_RATE_LIMIT: '100' });
    onTestFinished(() => server.stop());
    const { app, cursor } = await withNotes();
    const user = apiClient(server.url, (await withToken(app, ['*'], 'manage')).bearer);
    for (let start = 0; start < 20; start++) await startCompaction(user, 'notes', cursor);
    expect(outcome(await user.request('POST', '/v1/groups/notes/compactions', { cursor }))).toBe('429 rate-limited');
  });
});

describe('the trash', () => {
  test("keeps a group's oldest replaced log and its newest three, apart from an earlier group's of that name", async () => {
    const { app } = await withNotes(messages(20));
    await compact(app, 'notes', SNAPSHOT);
    await remove(app);
    await app.sync('notes', { messages: messages(10) });
    for (let count = 1; count <= 6; count++) await compact(app, 'notes', messages(count, 100 * count));
    const replaced = (await trashOf(app)).filter(({ kind }) => kind === 'replaced-log');
    expect(replaced.map((entry) => entry.messages)).toEqual([5, 4, 3, 10, 20]);
  });

  test('restores a replaced log under the current keyring, and can undo that', async () => {
    const { app } = await withNotes();
    await app.putKeyring('notes', 0, 'old');
    const before = await compact(app, 'notes', SNAPSHOT);
    await app.putKeyring('notes', 1, 'new');
    const { cursor: after } = await app.sync('notes');

    const { displaced } = await restore(app, (await trashOf(app))[0].id);
    await expectLog(app, messages(10));
    expect([await tryCursor(app, before), await tryCursor(app, after)]).toEqual([200, '410 log-replaced']);
    expect(await keyringOf(app)).toBe('new');
    expect(await trashOf(app)).toMatchObject([{ id: displaced, kind: 'displaced-group', messages: 2 }]);

    await restore(app, displaced);
    expect([await tryCursor(app, before), await tryCursor(app, after)]).toEqual(['410 log-replaced', 200]);
  });

  test("restores a deleted group's replaced log under its last keyring, and not that of a new group", async () => {
    const { app } = await withNotes();
    await app.putKeyring('notes', 0, 'first');
    await compact(app, 'notes', SNAPSHOT);
    const [replaced] = await trashOf(app);
    await app.putKeyring('notes', 1, 'last');
    await remove(app);
    await app.putKeyring('notes', 0, 'another');
    const { cursor } = await app.sync('notes');

    await restore(app, replaced.id);
    await expectLog(app, messages(10));
    expect([await keyringOf(app), await tryCursor(app, cursor)]).toEqual(['last', '410 group-deleted']);
  });
});
