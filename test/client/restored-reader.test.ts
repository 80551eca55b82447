/** A device that may only read holds messages which a restore from backup has lost, and cannot put them back. */
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { generateKey, memoryStore } from '../../src/client/index.ts';
import { Exchange } from '../../src/client/sync/exchange.ts';
import { device, syncAll } from './devices.ts';
import { watchedNetwork } from './network.ts';
import { usePeople } from './people.ts';
import { startWatching, synced, texts, useQuickPassphrases, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

useQuickPassphrases();

describe('with a token that may only read', () => {
  const tenant = useTenant();

  /** The writer and the reader both hold 'old' and 'lost'. The server has 'old', unless it has lost the group. */
  async function restored({ secret = {}, losesGroup = false } = {}) {
    const [group, network, store] = [tenant.newGroup(), watchedNetwork(), memoryStore()];
    const restoreToNothing = await group.backUp();
    const writer = await group.open(secret);
    await write(writer, 'old');
    await writer.sync();
    const restore = await group.backUp();
    await write(writer, 'lost');
    await writer.sync();
    const options = { ...secret, store, token: await group.token('read'), fetch: network.fetch };
    const reader = await group.open(options);
    await reader.sync();
    await (losesGroup ? restoreToNothing : restore)();
    let readings = 0;
    network.fault = async ({ route, cursor }, send) => {
      const reply = await send();
      if (route === 'sync' && !cursor && reply.ok) readings++;
      return reply;
    };
    return { group, network, writer, reader, options, readings: () => readings };
  }

  test.each([
    ['a plain group', {}],
    ['a group with a key', { key: generateKey() }],
    ['a group with a passphrase', { passphrase: 'correct horse' }],
  ])('a reader of %s keeps them, gets new ones, and reads the log again only once', async (_, secret) => {
    const { group, network, writer, reader, readings } = await restored({ secret });
    expect(await synced(reader)).toEqual(['old', 'lost']);
    await group.fill(['new'], secret);
    expect(await synced(reader)).toEqual(['old', 'lost', 'new']);
    await writer.sync();
    expect(await synced(reader)).toEqual(['old', 'lost', 'new']);
    expect([readings(), network.uploaded(), reader.errors, (await group.stored()).length]).toEqual([1, 0, [], 3]);
  });

  test.each([
    ['plain group', {}],
    ['group and its keyring', { passphrase: 'correct horse' }],
  ])('a reader waits for a writer to put back a whole %s', async (_, secret) => {
    const { writer, reader, readings } = await restored({ secret, losesGroup: true });
    for (let round = 0; round < 3; round++) expect(await synced(reader)).toEqual(['old', 'lost']);
    await write(writer, 'new');
    await writer.sync();
    expect([await synced(reader), readings(), reader.errors]).toEqual([['old', 'lost', 'new'], 1, []]);
  });

  test('a live reader still gets small changes with no request', async () => {
    const { group, network, reader } = await restored();
    await startWatching(reader);
    network.requests.length = 0;
    await group.fill(['new']);
    await expect.poll(() => texts(reader)).toEqual(['old', 'lost', 'new']);
    await group.fill(['newer']);
    await expect.poll(() => texts(reader)).toEqual(['old', 'lost', 'new', 'newer']);
    expect([network.requests, reader.errors]).toEqual([[], []]);
  });

  test('a reader whose store is damaged meanwhile still gets back what the server has', async () => {
    const { group, reader, options } = await restored();
    await reader.sync();
    await group.fill(['new']);
    await reader.sync();
    await reader.close();
    (await options.store.read(1)).entries.find((entry) => Buffer.from(entry).includes('new')).fill(0);
    expect(await synced(group.open(options))).toEqual(['old', 'lost', 'new']);
  });

  test('what a reader keeps does not hide that the server counts messages which it does not hand out', async () => {
    const { group, reader } = await restored();
    for (const text of ['never seen', 'last']) await group.fill([text]);
    await tenant.world.sql("DELETE FROM messages WHERE content = 'never seen'");
    await expect(reader.sync()).rejects.toMatchObject({ code: 'out-of-sync' });
  });

  test('a message that another tab saves just after the log was read does not pass for lost', async () => {
    const { group, reader, options, readings } = await restored();
    const tab = await group.open({ ...options, fetch });
    await tab.sync();
    const { startOver } = Exchange.prototype;
    let count = 0;
    // No request marks this moment. The method still runs.
    const spy = vi.spyOn(Exchange.prototype, 'startOver').mockImplementation(async function () {
      const read = await startOver.call(this);
      await group.fill([`new ${count++}`]);
      await tab.sync();
      await texts(reader);
      return read;
    });
    onTestFinished(() => spy.mockRestore());
    await reader.sync();
    expect(await texts(reader)).toContain('new 0');
    expect(readings()).toBe(1);
  });

  test('a compaction removes an erased record from such a reader too, and spares the lost one', async () => {
    const group = tenant.newGroup();
    const [writer, reader] = [await device(group), await device(group, { token: await group.token('read') })];
    await writer.set('c', 'erased', { text: 'secret' });
    await writer.sync();
    const restore = await group.backUp();
    await writer.set('c', 'lost', { text: 'kept' });
    await syncAll(writer, reader);
    await restore();
    const other = await device(group);
    await other.sync();
    await other.erase('c', 'erased');
    await other.compact();

    await syncAll(reader);
    expect(reader.list('c')).toEqual([{ id: 'lost', text: 'kept' }]);
    expect(await texts(reader.replica)).toEqual([
      expect.stringContaining('kept'),
      expect.not.stringContaining('secret'),
    ]);
    reader.network.requests.length = 0;
    await reader.sync();
    expect(reader.network.requests).toHaveLength(1);
  });

  test('a reader who asks to upload what was lost is told that they may not', async () => {
    const { reader } = await restored();
    await reader.sync();
    await expect(reader.sync({ reupload: true })).rejects.toMatchObject({ code: 'forbidden' });
  });

  test('a reupload that never began costs a reader no further reading of the log', async () => {
    const { network, reader, readings } = await restored();
    await reader.sync();
    const [counting, stopping] = [network.fault, new AbortController()];
    network.fault = async () => {
      stopping.abort();
      throw new TypeError('fetch failed');
    };
    await expect(reader.sync({ reupload: true, signal: stopping.signal })).rejects.toThrow();
    network.fault = counting;
    expect([await synced(reader), readings()]).toEqual([['old', 'lost'], 1]);
  });

  test('a reader who asks to upload a deleted group again is told that they may not', async () => {
    const { group, reader } = await restored();
    await reader.sync();
    await group.delete();
    await expect(reader.sync({ reupload: true })).rejects.toMatchObject({ code: 'forbidden' });
    expect(await texts(reader)).toEqual(['old', 'lost']);
  });
});

describe('as a member who reads', () => {
  const newTenant = usePeople();

  /** Only Bob, who reads, and Ada's first device hold 'lost'. */
  async function restored(backupIsBefore = 'the message') {
    const { backUp, person } = await newTenant();
    const [ada, bob, backups] = [await person('ada'), await person('bob'), {}];
    backups['the group'] = await backUp();
    const { group } = await ada.create();
    backups['their joining'] = await backUp();
    await bob.join(await ada.invite(group, { access: 'read' }));
    backups['the message'] = await backUp();
    const [writer, reader] = [await ada.open(group), await bob.open(group)];
    await write(writer, 'lost');
    await writer.sync();
    await reader.sync();
    await backups[backupIsBefore]();
    return { ada, bob, group, writer, reader };
  }

  test.each(['the message', 'their joining', 'the group'])(
    'they keep them and get new ones, if the backup is from before %s',
    async (backupIsBefore) => {
      const { ada, bob, group, reader } = await restored(backupIsBefore);
      expect(await synced(reader)).toEqual(['lost']);
      const phone = await (await ada.openAgain()).open(group);
      await write(phone, 'new');
      expect(await synced(phone)).toEqual(['new']);
      expect([await synced(reader), bob.errors]).toEqual([['lost', 'new'], []]);
    },
  );

  test.each([
    ['is as it was', []],
    ['has changed too', ['dan']],
  ])("they keep those under a lost key, if the server's keyring %s", async (_, removed) => {
    const { backUp, household } = await newTenant();
    const { ada, bob, group } = await household({ bob: 'read', cy: 'write', dan: 'write' });
    const restore = await backUp();
    await ada.remove(group, 'cy');
    const [writer, reader] = [await ada.open(group), await bob.open(group)];
    await write(writer, 'lost');
    await writer.sync();
    await reader.sync();
    await restore();
    const phone = await ada.openAgain();
    for (const user of removed) await phone.remove(group, user);
    expect(await synced(reader)).toEqual(['lost']);
    await write(await phone.open(group), 'new');
    await synced(phone.open(group));
    expect([await synced(reader), bob.errors]).toEqual([['lost', 'new'], []]);
  });

  test('they upload them once they may write', async () => {
    const { ada, group, reader } = await restored();
    await reader.sync();
    const phone = await ada.openAgain();
    await phone.setAccess(group, 'bob', 'write');
    await reader.sync();
    expect(await synced(phone.open(group))).toEqual(['lost']);
  });

  test('they upload them when a page is carried, if they have heard outside a sync that they may write', async () => {
    const { ada, bob, group, reader } = await restored();
    const phone = await ada.openAgain();
    const writer = await phone.open(group);
    // A watch carries no page for a group's first message.
    await write(writer, 'first');
    await writer.sync();
    await startWatching(reader);
    await phone.setAccess(group, 'bob', 'write');
    await bob.members(group);
    expect(reader.status.access).toBe('write');

    await write(writer, 'carried');
    // The timeout is below the interval at which a live replica syncs unprompted.
    await expect.poll(() => synced(writer), { timeout: 20_000 }).toEqual(['lost', 'first', 'carried']);
  });

  test('they can leave', async () => {
    const { ada, bob, group } = await restored();
    await bob.leave(group);
    expect(await ada.members(group)).toEqual([{ user: 'ada', access: 'manage' }]);
  });
});
