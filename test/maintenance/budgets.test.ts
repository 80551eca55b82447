import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { purge } from '../../src/maintenance/purge.ts';
import { restoreFromTrash } from '../../src/maintenance/trash.ts';
import { listTrash } from '../../src/maintenance/trash-list.ts';
import { verify } from '../../src/maintenance/verify/verify.ts';
import { addHousehold } from '../support/actual.ts';
import { message, messages } from '../support/messages.ts';
import { useServer } from '../support/server.ts';
import { exportBytes, importInto, pausing, rowsOf } from './archives.ts';

const world = useServer();

const fileId = 'budget-1';
const LOG = messages(5);

/** A household whose budget has the file `first` and five messages. */
async function startHousehold() {
  const device = await addHousehold(world);
  const budget = await device.createBudget(fileId, 'first');
  await device.sync(budget, { messages: LOG });
  const trash = () => listTrash(world.db.aboutTenant(device.tenant.id), { retentionDays: 30 });
  const restore = (id) => restoreFromTrash(world.db.aboutTenant(device.tenant.id), id);
  const restoreNewest = async (kind) => restore((await trash()).find((entry) => entry.kind === kind).id);
  return { device, budget, trash, restore, restoreNewest };
}

const reset = (device) => device.call('/sync/reset-user-file', { fileId });

/** As Actual does it: a reset, a key, and a file made with that key. */
async function encrypt(device, keyId) {
  await reset(device);
  await device.call('/sync/user-create-key', { fileId, keyId, keySalt: `salt ${keyId}`, testContent: `test ${keyId}` });
  return device.createBudget(fileId, `under ${keyId}`, { 'x-actual-encrypt-meta': JSON.stringify({ keyId }) });
}

/** What a new device gets. The sync fails unless file, key and group agree. */
async function open(device, id = fileId) {
  const { groupId, encryptMeta, name } = (await device.get('/sync/get-user-file-info', id)).body.data;
  const key = (await device.call('/sync/user-get-key', { fileId: id })).body.data;
  const log = await device.sync({ fileId: id, groupId, keyId: encryptMeta?.keyId });
  return { name, groupId, key, file: (await device.download(id)).bytes.toString('latin1'), log: log.messages };
}

test('a deleted budget comes back as it stood, and takes writes', async () => {
  const { device, budget, trash, restoreNewest } = await startHousehold();
  const before = await open(device);
  await device.call('/sync/delete-user-file', { fileId });
  expect(await trash()).toMatchObject([{ kind: 'deleted-budget', budgetId: fileId, messages: 5, bytes: 280 }]);

  expect(await restoreNewest('deleted-budget')).toMatchObject({ displaced: null, hasNewGroup: false });
  expect(await open(device)).toEqual(before);
  await device.sync(budget, { messages: [message(5)] });
  expect(await verify(world.db, { tenantId: device.tenant.id })).toEqual({ groups: 1, messages: 6, differing: [] });
});

test('undoing a reset brings back the old file, key and log, and can itself be undone', async () => {
  const { device, restore, restoreNewest } = await startHousehold();
  await device.sync({ ...(await encrypt(device, 'k1')), keyId: 'k1' }, { messages: LOG });
  const earlier = await open(device);
  await reset(device);
  const encrypted = await device.createBudget(fileId, 'later', { 'x-actual-encrypt-meta': '{"keyId":"k1"}' });
  await device.sync({ ...encrypted, keyId: 'k1' }, { messages: [message(50)] });
  const later = await open(device);

  const { displaced } = await restoreNewest('reset-budget');
  expect(await open(device)).toEqual(earlier);
  expect((await device.trySync(encrypted)).body).toBe('file-has-reset');
  await restore(displaced);
  expect(await open(device)).toEqual(later);
});

test('a budget that awaited its upload comes back awaiting it, with its new key', async () => {
  const { device, budget, restore, restoreNewest } = await startHousehold();
  await reset(device);
  await device.call('/sync/user-create-key', { fileId, keyId: 'k1', keySalt: 'salt', testContent: 'test' });

  const { displaced } = await restoreNewest('reset-budget');
  expect(await restore(displaced)).toMatchObject({ hasNewGroup: false });
  expect((await device.trySync(budget)).body).toBe('file-needs-upload');
  await device.createBudget(fileId, 'under k1', { 'x-actual-encrypt-meta': '{"keyId":"k1"}' });
  expect(await open(device)).toMatchObject({ file: 'under k1', key: { id: 'k1' } });
});

test('a replaced file comes back beside the live log, and the newer file goes to the trash', async () => {
  const { device, budget, trash, restoreNewest } = await startHousehold();
  await device.upload(budget, 'second');
  await device.sync(budget, { messages: [message(5)] });

  await restoreNewest('replaced-file');
  expect(await open(device)).toMatchObject({ groupId: budget.groupId, file: 'first', log: messages(6) });
  expect(await trash()).toMatchObject([{ kind: 'replaced-file', bytes: 'second'.length }]);
});

test('a replaced file takes back its log from another entry, whose expiry then spares it', async () => {
  const { device, budget, restoreNewest } = await startHousehold();
  await device.upload(budget, 'second');
  await device.call('/sync/delete-user-file', { fileId });

  await restoreNewest('replaced-file');
  await purge(world.db, 0);
  expect(await open(device)).toMatchObject({ groupId: budget.groupId, file: 'first', log: LOG });
  expect(await rowsOf(world, device.tenant)).toMatchObject({ files: 1, trash: 0 });
});

test('a replaced file whose log is gone starts an empty one', async () => {
  const { device, budget, restoreNewest } = await startHousehold();
  await device.upload(budget, 'second');
  await device.call('/sync/delete-user-file', { fileId });
  await world.sql("UPDATE trash SET trashed_at = '2000-01-01' WHERE kind = 'deleted-budget'");
  await purge(world.db, 30);

  expect(await restoreNewest('replaced-file')).toMatchObject({ hasNewGroup: true });
  expect(await open(device)).toMatchObject({ file: 'first', log: [] });
});

/** Leaves the file under k1 in an entry that has k2, as an earlier release did when a key was changed. */
async function changeKey({ device }) {
  await encrypt(device, 'k1');
  await reset(device);
  await world.sql(
    `UPDATE trash SET file_id = NULL WHERE tenant_id = $1;
    UPDATE budgets SET key_id = 'k2', key_salt = 'salt k2', key_test = 'test k2' WHERE tenant_id = $1;
    INSERT INTO trash (tenant_id, kind, name, file_id, budget)
    SELECT tenant_id, 'replaced-file', name, file_id, to_jsonb(budgets.*) FROM budgets WHERE tenant_id = $1`,
    [device.tenant.id],
  );
  await world.sql(`UPDATE budgets SET encrypt_meta = '{"keyId":"k2"}' WHERE tenant_id = $1`, [device.tenant.id]);
  await device.createBudget(fileId, 'under k2', { 'x-actual-encrypt-meta': '{"keyId":"k2"}' });
}

test('a file that was replaced when the key changed comes back with its own key', async () => {
  const home = await startHousehold();
  await changeKey(home);

  await home.restoreNewest('replaced-file');
  const key = { id: 'k1', salt: 'salt k1', test: 'test k1' };
  expect(await open(home.device)).toMatchObject({ file: 'under k1', key });
});

test('a file whose key is no longer kept is refused, and nothing changes', async () => {
  const { device, trash, restoreNewest } = await startHousehold();
  await changeKey({ device });
  await world.sql("DELETE FROM trash WHERE budget ->> 'key_id' = 'k1' AND tenant_id = $1", [device.tenant.id]);
  const before = [await open(device), await trash()];

  await expect(restoreNewest('replaced-file')).rejects.toThrow('no longer kept');
  expect([await open(device), await trash()]).toEqual(before);
});

test('an archive carries budgets with their files, keys and logs', async () => {
  const { device } = await startHousehold();
  await device.sync({ ...(await encrypt(device, 'k1')), keyId: 'k1' }, { messages: messages(3) });
  await device.createBudget('large', randomBytes(2_500_000), { 'x-actual-name': encodeURIComponent('Größe "1"') });
  await device.createBudget('was-reset', 'kept');
  await device.call('/sync/reset-user-file', { fileId: 'was-reset' });
  const [archive, target] = [await exportBytes(world.db, device.tenant), await addHousehold(world)];

  const purging = pausing(archive, () => purge(world.db, 0));
  expect(await importInto(world.db, target.tenant, purging)).toMatchObject({
    groups: 0,
    budgets: 3,
    messages: 3,
    skipped: 0,
  });
  for (const id of [fileId, 'large']) expect(await open(target, id)).toEqual(await open(device, id));
  expect((await target.get('/sync/get-user-file-info', 'was-reset')).body.data.groupId).toBeNull();
  expect((await target.download('was-reset')).bytes.toString()).toBe('kept');
  expect((await target.tenant.request('GET', '/v1/groups')).body.groups).toEqual([]);
  expect(await importInto(world.db, target.tenant, archive, { skipExisting: true })).toMatchObject({ skipped: 3 });
});

test('a budget that is uploaded during an import is not overwritten', async () => {
  const [{ device }, target] = [await startHousehold(), await addHousehold(world)];
  const archive = pausing(await exportBytes(world.db, device.tenant), () => target.createBudget(fileId, 'mine'));

  await expect(importInto(world.db, target.tenant, archive)).rejects.toMatchObject({ code: 'already-exists' });
  expect(await open(target)).toMatchObject({ file: 'mine', log: [] });
  expect(await rowsOf(world, target.tenant)).toMatchObject({ files: 1 });
});

test('an erased tenant loses all its rows without waiting for the retention, and its neighbour none', async () => {
  const countAll = async () => {
    const tables = await world.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1");
    return (
      await world.sql(`SELECT ${tables.map(({ tablename: name }) => `(SELECT count(*) FROM ${name}) AS ${name}`)}`)
    )[0];
  };
  await startHousehold();
  await purge(world.db, 30);
  const before = await countAll();

  const { device } = await startHousehold();
  const { tenant } = device;
  await reset(device);
  await device.createBudget(fileId, 'second');
  for (const name of ['live', 'deleted']) await tenant.sync(name, { messages: LOG });
  await tenant.request('DELETE', tenant.groupPath('deleted'));
  await world.admin.request('DELETE', `/v1/admin/tenants/${tenant.name}`);

  expect(await purge(world.db, 30)).toMatchObject({ tenants: 1, groups: 4, messages: 15, files: 2 });
  expect(await countAll()).toEqual(before);
});
