/** Keyrings on a server that has been restored from a backup, or cannot be trusted. */
import { describe, expect, test } from 'vitest';
import { generateKey, memoryStore } from '../../src/client/index.ts';
import { synced, texts, useQuickPassphrases, write } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
useQuickPassphrases();
const passphrase = 'correct horse';
const next = 'battery staple';
const wrongPassphrase = { code: 'wrong-passphrase' };

describe('after a restore from backup', () => {
  test('a device that may write puts a lost keyring back, before its messages', async () => {
    const group = tenant.newGroup();
    const restore = await group.backUp();
    const replica = await group.open({ passphrase, token: await group.token('write') });
    await write(replica, 'kept');
    await replica.sync();
    await restore();
    await replica.sync();
    expect(await synced(group.open({ passphrase, create: false }))).toEqual(['kept']);
  });

  test('no device goes back to the earlier passphrase, and one that may manage puts the later one back', async () => {
    const [group, store] = [tenant.newGroup(), memoryStore()];
    const owner = await group.open({ passphrase });
    const restore = await group.backUp();
    await owner.changePassphrase(next);
    const writer = await group.open({ passphrase: next, store, token: await group.token('write') });
    await restore();
    await write(writer, 'meanwhile');
    await expect(writer.sync()).rejects.toMatchObject({ code: 'keyring-conflict' });
    await expect(group.open({ passphrase, store })).rejects.toMatchObject(wrongPassphrase);
    await owner.sync();
    await writer.sync();
    await expect(group.open({ passphrase })).rejects.toMatchObject(wrongPassphrase);
    expect(await synced(group.open({ passphrase: next }))).toEqual(['meanwhile']);
  });

  test('a device that could only read puts the keyring back once it may write', async () => {
    const group = tenant.newGroup();
    const restore = await group.backUp();
    await group.fill(['kept'], { passphrase });
    const [reader, writer] = [await group.token('read'), await group.token('write')];
    let token = reader;
    const withToken = (url, init) =>
      fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
    const replica = await group.open({ passphrase, fetch: withToken });
    await replica.sync();
    await restore();
    expect(await synced(replica)).toEqual(['kept']);
    token = writer;
    await replica.sync();
    expect(await synced(group.open({ passphrase }))).toEqual(['kept']);
  });

  test('a device that may only write goes on, if the server has lost no key', async () => {
    const group = tenant.newGroup();
    const owner = await group.open({ passphrase });
    const restore = await group.backUp();
    await owner.createRecoveryCode();
    const writer = await group.open({ passphrase, token: await group.token('write') });
    await restore();
    await write(writer, 'meanwhile');
    await writer.sync();
    expect(await synced(group.open({ passphrase }))).toEqual(['meanwhile']);
  });

  test('a fork drops what a replaced passphrase added on it, and ends in a key that this does not open', async () => {
    const [group, key] = [tenant.newGroup(), generateKey()];
    const [owner, former] = [await group.open({ passphrase }), await group.open({ passphrase })];
    const restore = await group.backUp();
    await owner.changePassphrase(next);
    await restore();
    await former.addUnlock({ key, label: 'back door' });
    await group.fill(['on the fork'], { key });
    await write(owner, 'after');
    expect(await synced(owner)).toEqual(['on the fork', 'after']);
    expect(await owner.unlocks()).toEqual([]);
    await expect(group.open({ key })).rejects.toMatchObject({ code: 'wrong-key' });
    await expect(former.sync()).rejects.toMatchObject({ code: 'locked-out' });
    expect(await texts(former)).toEqual([]);
  });

  test('a fork keeps what each side added, and a key that only one side could open', async () => {
    const [group, keys] = [tenant.newGroup(), [generateKey(), generateKey(), generateKey()]];
    const first = await group.open({ passphrase });
    const lost = await first.addUnlock({ key: keys[0], label: 'lost phone' });
    const second = await group.open({ passphrase });
    const restore = await group.backUp();
    await first.addUnlock({ key: keys[1], label: 'tablet' });
    const tablet = await group.open({ key: keys[1] });
    await restore();
    await second.removeUnlock(lost);
    await second.addUnlock({ key: keys[2], label: 'new phone' });
    await write(second, 'under a key of the fork');
    await second.sync();
    await tablet.sync();
    await second.sync();
    expect((await first.unlocks()).map(({ label }) => label)).toEqual(['new phone', 'tablet']);
    for (const replica of [tablet, group.open({ key: keys[2] })])
      expect(await synced(replica)).toEqual(['under a key of the fork']);
  });

  test.each([
    ['the same new one merges unasked', next, undefined],
    ['two new ones merge once a device has both', 'another one', 'keyring-conflict'],
  ])('a passphrase that was changed on both sides: %s', async (_, other, code) => {
    const group = tenant.newGroup();
    const [first, second] = [await group.open({ passphrase }), await group.open({ passphrase })];
    const restore = await group.backUp();
    await first.changePassphrase(next);
    await write(first, 'first');
    await restore();
    await second.changePassphrase(other);
    await write(second, 'second');
    await second.sync();
    expect((await first.sync().catch((error) => error))?.code).toBe(code);
    if (code) await first.mergeKeyring({ passphrase: other });
    for (const replica of [first, group.open({ passphrase: next })])
      expect(await synced(replica)).toEqual(['first', 'second']);
    await expect(group.open({ passphrase })).rejects.toMatchObject(wrongPassphrase);
  });

  test('a device with only a key uploads nothing beside a new keyring, until it merges its key into that', async () => {
    const group = tenant.newGroup();
    const restore = await group.backUp();
    const replica = await group.open({ key: generateKey() });
    await write(replica, 'first');
    await replica.sync();
    await restore();
    await group.fill(['second'], { passphrase });
    await expect(replica.sync()).rejects.toMatchObject({ code: 'keyring-conflict' });
    await replica.mergeKeyring({ passphrase });
    for (const one of [replica, group.open({ passphrase })]) expect(await synced(one)).toEqual(['first', 'second']);
  });

  /** The server forgets the group, and a new device sets it up again before the old one is back. */
  async function twoKeyrings(secondPassphrase) {
    const [group, store] = [tenant.newGroup(), memoryStore()];
    const restore = await group.backUp();
    await group.fill(['first'], { passphrase, store });
    await restore();
    const second = await group.open({ passphrase: secondPassphrase });
    await write(second, 'second');
    await second.sync();
    return { group, store, second };
  }

  test('an unrelated keyring stops uploads until a device with both secrets merges them', async () => {
    const { group, store, second } = await twoKeyrings('another one');
    const conflict = { code: 'keyring-conflict' };
    const [first, writer] = [
      await group.open({ passphrase, store }),
      await group.open({ passphrase, store, token: await group.token('write') }),
    ];
    await write(first, 'held back');
    const heard = [];
    writer.subscribe((messages) => heard.push(...messages.map(({ content }) => String(Buffer.from(content)))));
    await expect(first.sync()).rejects.toMatchObject(conflict);
    await expect(first.changePassphrase('all of my own')).rejects.toMatchObject(conflict);
    await expect(group.open({ passphrase: 'another one', store })).rejects.toMatchObject(conflict);
    await expect(first.mergeKeyring({ passphrase: 'mistyped' })).rejects.toMatchObject(wrongPassphrase);
    await expect(writer.mergeKeyring({ passphrase: 'another one' })).rejects.toMatchObject({ code: 'forbidden' });
    expect([(await group.stored()).length, first.errors]).toEqual([
      1,
      expect.arrayContaining([expect.objectContaining(conflict)]),
    ]);

    await first.mergeKeyring({ passphrase: 'another one' });
    for (const replica of [first, writer, second, group.open({ passphrase }), group.open({ key: second.key })]) {
      expect(await synced(replica)).toEqual(['first', 'second', 'held back']);
    }
    expect(heard).toContain('second');
  });

  test('two keyrings with one passphrase are merged unasked, by a device that may manage', async () => {
    const { group, store, second } = await twoKeyrings(passphrase);
    const writer = await group.open({ passphrase, store, token: await group.token('write') });
    await expect(writer.sync()).rejects.toMatchObject({ code: 'keyring-conflict' });
    for (const replica of [group.open({ passphrase, store }), writer, second]) {
      expect(await synced(replica)).toEqual(['first', 'second']);
    }
  });
});

test('an earlier version that is restored gives way to the later one that a device holds', async () => {
  const group = tenant.newGroup();
  const replica = await group.open({ passphrase });
  await replica.changePassphrase(next);
  const later = (await group.keyring()).keyring;
  await group.restoreKeyring(1, 2);
  await replica.sync();
  expect(await group.keyring()).toMatchObject({ version: 4, keyring: later });
});

describe('a keyring that the server has tampered with', () => {
  test('is refused with its cause, and a device that has the keys uploads nothing beside it', async () => {
    const [group, other] = [tenant.newGroup(), tenant.newGroup()];
    const replica = await group.open({ passphrase });
    await other.fill([], { passphrase });
    await write(replica, 'held back');
    const real = atob((await group.keyring()).keyring);
    const forgeries = [
      [real.replace('"earlier":"', '"earlier":"AAAA'), 'altered'],
      [real.replace('"access":"manage"', '"access":"manage","label":"new"'), 'altered'],
      [atob((await other.keyring()).keyring), "another group's"],
      [real.split('\n')[0], 'damaged'],
      [real.slice(0, -200), 'damaged'],
      ['null', 'damaged'],
      ['{"v":3}', 'newer client'],
    ];
    for (const [index, [forgery, cause]] of forgeries.entries()) {
      await group.putKeyring(index + 1, btoa(forgery));
      const refusal = { code: 'unreadable-keyring', message: expect.stringContaining(cause) };
      await expect(group.open({ passphrase })).rejects.toMatchObject(refusal);
      await expect(replica.sync()).rejects.toMatchObject({ code: 'keyring-conflict' });
    }
    expect(await group.stored()).toEqual([]);
    await group.restoreKeyring(1, forgeries.length + 1);
    await replica.sync();
    expect(await group.stored()).toHaveLength(1);
  });
});
