import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rollbackTime } from '../../src/actual/budgets/rollback.ts';
import { purge } from '../../src/maintenance/purge.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { postgresTest } from '../support/database.ts';
import { messages } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { useServer } from '../support/server.ts';
import { fileId, moment, startHousehold } from './household.ts';

const world = useServer();

const ageTrash = ({ device }) =>
  world.sql("UPDATE trash SET trashed_at = trashed_at - interval '31 days' WHERE tenant_id = $1", [device.tenant.id]);

test('a rollback takes the newest earlier file and the earlier messages, under a new sync id', async () => {
  const home = await startHousehold(world);
  await home.edit('a');
  await home.device.upload(home.budget, 'second');
  await home.edit('b');
  const to = await moment();
  await home.edit('mistake');
  await home.device.upload(home.budget, 'third');
  await home.device.call('/sync/update-user-filename', { fileId, name: 'Renamed' });

  const { body } = await home.rollBack(to);
  expect(body).toMatchObject({
    id: fileId,
    name: 'Renamed',
    to,
    messages: 2,
    warning: expect.stringMatching(/discards/),
  });
  expect(await home.open()).toEqual(['second', 'a', 'b']);
  expect(await home.list('budgets')).toMatchObject([{ id: fileId, name: 'Renamed', syncId: body.syncId, messages: 2 }]);
  expect((await home.device.trySync(home.budget)).body).toBe('file-has-reset');
  expect((await home.device.upload(home.budget, 'the mistake again')).body).toBe('file-has-reset');
  expect(await verify(world.db, { tenantId: home.device.tenant.id })).toMatchObject({ differing: [] });

  await home.restore(body.displaced);
  expect(await home.open()).toEqual(['third', 'a', 'b', 'mistake']);
  expect(await home.target()).toMatchObject(home.budget);
});

test('after any run of edits, uploads, resets, keys, rollbacks and restores, every moment since the last key can be gone back to', async () => {
  const step = fc.tuple(fc.constantFrom('edit', 'edit', 'upload', 'reset', 'key', 'rollback', 'restore'), fc.nat());
  const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 12 }), async (steps) => {
    const home = await startHousehold(world);
    const past = [{ to: await moment(), seen: await home.open() }];
    let uploads = 0;
    for (const [index, [kind, choice]] of steps.entries()) {
      const target = await home.target();
      const meta = target.keyId ? { 'x-actual-encrypt-meta': JSON.stringify({ keyId: target.keyId }) } : {};
      const logs = (await home.trash()).filter((entry) => entry.kind !== 'replaced-file');
      if (kind === 'edit') await home.edit(`edit ${index}`);
      // Past five, files are dropped, and an older one stands in for them.
      if (kind === 'upload' && uploads++ < 5) await home.device.upload(target, `file ${index}`, meta);
      if (kind === 'reset') await home.reset(`file ${index}`, target.keyId);
      if (kind === 'key') await home.reset(`file ${index}`, `k${index}`);
      if (kind === 'key') past.length = 0;
      if (kind === 'rollback') await home.rollBack(past[choice % past.length].to);
      if (kind === 'restore' && logs.length > 0) await home.restore(logs[choice % logs.length].id);
      past.push({ to: await moment(), seen: await home.open() });
    }
    for (const { to, seen } of past) {
      expect((await home.rollBack(to)).status).toBe(200);
      expect(await home.open()).toEqual(seen);
    }
  });
  await fc.assert(property, { seed: 15, numRuns: Number(process.env.MODEL_RUNS ?? 6) });
});

test('a rollback that abandons a key whose file never arrived says so', async () => {
  const home = await startHousehold(world);
  async function abandonKey() {
    const to = await moment();
    await home.device.call('/sync/reset-user-file', { fileId });
    await home.device.call('/sync/user-create-key', { fileId, keyId: 'lost', keySalt: 's', testContent: 't' });
    return (await home.rollBack(to)).body.warning;
  }
  expect(await abandonKey()).toContain('not encrypted');
  await home.reset('under k1', 'k1');
  expect(await abandonKey()).toContain('encryption password');
  expect(await home.open()).toEqual(['under k1', 'key k1']);
});

test('a time between a reset and its upload gives the log from before the reset', async () => {
  const home = await startHousehold(world);
  await home.edit('a');
  await home.device.call('/sync/reset-user-file', { fileId });
  await home.rollBack(await moment());
  expect(await home.open()).toEqual(['first', 'a']);
});

test('a log of several pages is copied whole, also for a tenant over its quota', async () => {
  const home = await startHousehold(world);
  await home.device.sync(home.budget, { messages: messages(45_000) });
  const to = await moment();
  await home.edit('mistake');
  await home.admin('PATCH', '', { quota: { maxBytes: 2_000_000, maxGroups: 1 } });
  expect((await home.rollBack(to)).body.messages).toBe(45_000);
  expect((await home.device.sync(await home.target())).messages).toEqual(messages(45_000));
});

test("beside the last five files, a log's oldest is kept for as long as the log", async () => {
  const home = await startHousehold(world);
  await home.edit('a');
  const to = await moment();
  for (let count = 0; count < 8; count++) await home.device.upload(home.budget, `file ${count}`);
  expect((await home.trash()).map(({ staysWithLog }) => staysWithLog)).toEqual([...Array(5).fill(false), true]);

  await ageTrash(home);
  await purge(world.db, 30);
  expect(await home.trash()).toHaveLength(1);
  await home.rollBack(to);
  expect(await home.open()).toEqual(['first', 'a']);

  // The first purge takes the old log, and the second what was kept for it. The live budget still needs that file.
  await ageTrash(home);
  for (const _turn of [1, 2]) await purge(world.db, 30);
  expect([await home.trash(), await home.open()]).toEqual([[], ['first', 'a']]);
});

test('a time that cannot be reached is refused with the earliest that can, and changes nothing', async () => {
  const home = await startHousehold(world);
  const beforeReset = await moment();
  await home.reset('second');
  await ageTrash(home);
  await purge(world.db, 30);
  const [{ earliestRollback: earliest, syncId }] = await home.list('budgets');

  for (const to of ['2001-01-01T00:00:00Z', beforeReset, new Date(Date.parse(earliest) - 1), '2999-01-01T00:00:00Z']) {
    const { status, body } = await home.rollBack(to);
    expect([status, body]).toMatchObject([400, { code: 'time-unreachable', earliest }]);
    expect(body.detail).toContain(earliest);
  }
  expect([await home.trash(), (await home.target()).groupId]).toEqual([[], syncId]);
  expect((await home.rollBack(earliest)).status).toBe(200);
  expect((await home.admin('POST', '/budgets/Household/rollback', { to: earliest })).body.detail).toMatch(/its id/);
});

test('a time is taken as people type it, but not without its zone', () => {
  const spellings = [
    '2026-03-01T18:30Z',
    ' 2026-03-01 18:30:00 utc ',
    '2026-03-01t18:30:00.000000z',
    '2026-03-01T19:30+01:00',
    '2026-03-01 19:30:00 +0100',
    '2026-03-01 13:30:00-05',
  ];
  for (const text of spellings) expect(new Date(rollbackTime.parse(text)), text).toEqual(new Date('2026-03-01T18:30Z'));
  for (const text of ['2026-03-01', '2026-03-01T18:30', '03/01/2026 18:30Z', '2026-02-30T18:30Z', 'yesterday', '']) {
    expect(rollbackTime.safeParse(text).error?.message, text).toMatch(/with its zone/);
  }
});

test('the trash has one entry for each event, and its top entry undoes the last', async () => {
  const home = await startHousehold(world);
  await home.edit('a');
  await home.reset('second');
  const [reset, ...others] = await home.trash();
  expect([reset, others]).toMatchObject([{ kind: 'reset-budget', event: 'Sync reset', messages: 1 }, []]);
  await home.restore(reset.id);
  expect(await home.open()).toEqual(['first', 'a']);

  await home.device.upload(home.budget, 'second');
  await home.rollBack(await moment());
  await home.admin('DELETE', `/budgets/${fileId}`);
  expect((await home.trash()).map(({ kind, restores }) => `${kind}: ${restores}`)).toEqual([
    'deleted-budget: The budget as it was before it was deleted.',
    'rolled-back-budget: The budget as it was before the rollback.',
    'replaced-file: The earlier file with the later edits of its log, which is in the trash too.',
    'displaced-budget: The budget as it was before that restore.',
  ]);
});

postgresTest('the command line lists, rolls back and deletes budgets, groups and devices', async () => {
  const home = await startHousehold(world);
  const cli = (...args) => runCli([...args, '--tenant', home.device.tenant.name], { DATABASE_URL: world.databaseUrl });
  const json = async (...args) => JSON.parse((await cli(...args, '--json')).stdout);
  const to = await moment();
  await home.edit('mistake');
  await home.device.tenant.sync('notes', { messages: messages(1) });

  expect(await cli('budget', 'rollback', fileId, '--to', '2026-03-01')).toMatchObject({ code: 2 });
  expect((await cli('budget', 'rollback', fileId, '--to', to)).stdout).toMatch(/discards.*\nTo undo this: /);
  expect(await home.open()).toEqual(['first']);
  for (const what of ['budget', 'device']) {
    expect(await home.list(`${what}s`)).toMatchObject([{ id: (await json(what, 'list'))[`${what}s`][0].id }]);
  }
  expect((await json('group', 'list')).groups).toEqual(await home.list('groups'));

  await cli('budget', 'delete', fileId);
  await cli('group', 'delete', 'notes');
  await cli('device', 'logout', (await home.list('devices'))[0].id);
  for (const what of ['budgets', 'groups', 'devices']) expect(await home.list(what)).toEqual([]);
  expect(await cli('group', 'delete', 'notes')).toMatchObject({ code: 1 });
});
