/** What becomes of a budget's earlier copies when it gets a key. */
import { expect, test } from 'vitest';
import { purge } from '../../src/maintenance/purge.ts';
import { useServer } from '../support/server.ts';
import { fileId, moment, startHousehold } from './household.ts';

const world = useServer();

const under = (keyId) => ({ 'x-actual-encrypt-meta': JSON.stringify({ keyId }) });

/** The text of each file and message that the database has of the household. */
async function contentsOf({ device: { tenant } }) {
  const groups = await world.sql('SELECT id FROM groups WHERE tenant_id = $1', [tenant.id]);
  const rows = [
    ...(await world.sql('SELECT data FROM file_chunks JOIN files ON files.id = file_id WHERE tenant_id = $1', [
      tenant.id,
    ])),
    ...(await world.sql('SELECT content AS data FROM messages WHERE group_id IN ($1:csv)', [
      groups.map(({ id }) => id),
    ])),
  ];
  return rows.map(({ data }) => data.toString()).sort();
}

test.each([
  ['turning encryption on', undefined],
  ['changing the key', 'k0'],
])('%s erases every earlier file and log, and no other budget', async (_, oldKey) => {
  const home = await startHousehold(world);
  if (oldKey) await home.reset('under k0', oldKey);
  await home.device.createBudget('other', 'deleted neighbour');
  await home.device.call('/sync/delete-user-file', { fileId: 'other' });
  await home.edit('salary');
  const to = await moment();
  for (let count = 0; count < 8; count++)
    await home.device.upload(await home.target(), 'rent', oldKey && under(oldKey));
  await home.reset('after a reset', oldKey);
  await home.restore((await home.rollBack(to)).body.displaced);
  const kinds = new Set((await home.trash()).map(({ kind }) => kind));
  expect(kinds).toEqual(new Set(['displaced-budget', 'reset-budget', 'replaced-file', 'deleted-budget']));

  await home.reset('under k1', 'k1');
  expect(await contentsOf(home)).toEqual(['deleted neighbour', 'under k1']);
  expect(await home.trash()).toMatchObject([{ budgetId: 'other' }]);
  expect((await home.rollBack(to)).body).toMatchObject({
    code: 'time-unreachable',
    detail: expect.stringContaining('erases'),
  });
});

test('the readable copy stays until the encrypted file has arrived', async () => {
  const home = await startHousehold(world);
  await home.edit('salary');
  await home.device.call('/sync/reset-user-file', { fileId });
  await home.device.call('/sync/user-create-key', { fileId, keyId: 'k1', keySalt: 's', testContent: 't' });
  expect((await home.device.upload({ fileId }, '', under('k1'))).status).toBe(400);
  await purge(world.db, 30);
  await home.restore((await home.trash())[0].id);
  expect(await home.open()).toEqual(['first', 'salary']);
});

test('a reset under the same key, and a device that uploads a deleted budget under an old one, erase nothing', async () => {
  const home = await startHousehold(world);
  await home.reset('under k2', 'k2');
  await home.reset('again under k2', 'k2');
  await home.device.call('/sync/delete-user-file', { fileId });
  await home.device.createBudget(fileId, 'under k1', under('k1'));
  await purge(world.db, 30);
  expect(await contentsOf(home)).toEqual(['again under k2', 'under k1', 'under k2']);
});

test.each(['live', 'deleted'])(
  'the purge erases what an earlier release kept readable of a %s budget',
  async (state) => {
    const home = await startHousehold(world);
    await home.edit('salary');
    await home.reset('under k1');
    await world.sql(`UPDATE budgets SET key_id = 'k1', encrypt_meta = '{"keyId":"k1"}' WHERE tenant_id = $1`, [
      home.device.tenant.id,
    ]);
    if (state === 'deleted') await home.device.call('/sync/delete-user-file', { fileId });
    await purge(world.db, 30);
    expect(await contentsOf(home)).toEqual(['under k1']);
  },
);
