/**
 * People join, leave, remove each other and change passphrases, while devices are offline and the server is restored. No
 * remaining member may lose an edit or meet an unreadable one, and nobody who is out may open what is written at the end.
 */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openRecords } from '../../src/client/index.ts';
import { openWithAll, recordingNetwork } from './eavesdropper.ts';
import { modelRounds } from './model-rounds.ts';
import { usePeople } from './people.ts';
import { HOUR_MS, useQuickPassphrases, write } from './replicas.ts';

const newTenant = usePeople();
useQuickPassphrases();

/** The first two manage, and are never removed. The others have any level. Each has two devices. */
const USERS = ['ada', 'bob', 'cy', 'dan', 'eve'];
const [device, manager, guest] = [
  fc.nat(2 * USERS.length - 1),
  fc.nat(1),
  fc.integer({ min: 2, max: USERS.length - 1 }),
];
const access = fc.constantFrom('read', 'write', 'write', 'manage');
const step = (weight, kind, fields = {}) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const steps = fc.array(
  fc.oneof(
    step(8, 'edit', { device }),
    step(8, 'sync', { devices: fc.uniqueArray(device, { minLength: 1, maxLength: 3 }) }),
    step(4, 'join', { manager, guest, access }),
    step(2, 'remove', { guests: fc.array(guest, { minLength: 1, maxLength: 2 }) }),
    step(1, 'leave', { guest }),
    step(1, 'setAccess', { manager, guest, access }),
    step(2, 'changePassphrase', { device }),
    step(2, 'restart', { device }),
    step(1, 'compact', { manager }),
    step(2, 'backUp'),
    step(2, 'restore', { which: fc.nat() }),
  ),
  { minLength: 20, maxLength: 40, size: 'max' },
);

const tolerate =
  (...codes) =>
  (error) =>
    void expect(codes, error.stack).toContain(error.code);
/** What a person meets who is out, or who acts while the server still lacks something of another's. */
const REFUSALS = ['forbidden', 'keyring-conflict', 'locked-out', 'not-found', 'invitation-invalid'];

async function checkHistory(history) {
  const [{ household, backUp }, network] = [await newTenant(), recordingNetwork()];
  const levels = { bob: 'manage', cy: 'write', dan: 'write', eve: 'read' };
  const { group, ...people } = await household(levels, { fetch: network.fetch, retries: 2 });
  const passphrases = new Map(USERS.map((user) => [user, [`${user} has a secret`]]));
  async function launch(account) {
    const replica = await account.open(group);
    return {
      account,
      replica,
      records: await openRecords(replica, { autoCompact: false, onError: (error) => account.errors.push(error) }),
    };
  }
  const devices = [];
  for (const user of USERS) devices.push(await launch(people[user]), await launch(await people[user].openAgain()));
  const [backups, edits] = [[await backUp()], []];
  const firstOf = (person) => devices[2 * person].account;

  /** A person who is asked for the new passphrase gives it. One device of theirs has it, and may first have to put it back. */
  async function sync(index) {
    const { account, replica } = devices[index];
    await replica.sync().catch(async (error) => {
      if (error.code !== 'locked-out') throw error;
      await account.unlock({ passphrase: passphrases.get(account.user).at(-1) });
      await replica.sync();
    });
  }

  const actions = {
    async edit({ device }) {
      const [{ account, records }, id] = [devices[device], `edit ${edits.length}`];
      await records.set('edits', id, { by: account.user });
      edits.push({ id, user: account.user });
    },
    sync: ({ devices: indexes }) =>
      Promise.all(indexes.map((index) => sync(index).catch(tolerate(...REFUSALS, 'wrong-passphrase')))),
    join: async ({ manager, guest, access }) => firstOf(guest).join(await firstOf(manager).invite(group, { access })),
    /** Two managers at once, each with a guest to remove, who may be the same. */
    remove: ({ guests }) =>
      Promise.all(
        guests.map((guest, manager) =>
          firstOf(manager)
            .remove(group, USERS[guest])
            .catch(tolerate(...REFUSALS)),
        ),
      ),
    leave: ({ guest }) => firstOf(guest).leave(group),
    setAccess: ({ manager, guest, access }) => firstOf(manager).setAccess(group, USERS[guest], access),
    async changePassphrase({ device }) {
      const { account } = devices[device];
      const known = passphrases.get(account.user);
      // Two changes of one passphrase, on both sides of a restore, need a person to merge them.
      await account.unlock({ passphrase: known.at(-1) });
      await account.changePassphrase(`${account.user}'s secret ${known.length}`);
      known.push(`${account.user}'s secret ${known.length}`);
    },
    async restart({ device }) {
      const { account } = devices[device];
      await account.close();
      devices[device] = await launch(await account.openAgain({ stores: account.stores, key: account.key }));
    },
    compact: ({ manager }) => devices[2 * manager].records.compact(),
    backUp: async () => backups.push(await backUp()),
    restore: ({ which }) => backups[which % backups.length](),
  };
  for (const step of history) await actions[step.kind](step).catch(tolerate(...REFUSALS, 'wrong-passphrase'));

  for (let round = 0; round < 3; round++)
    for (const index of devices.keys()) await sync(index).catch(tolerate(...REFUSALS, 'wrong-passphrase'));
  await write(devices[0].replica, 'the last word');
  await devices[0].replica.sync();
  const members = new Map((await firstOf(0).members(group)).map(({ user, access }) => [user, access]));
  expect([members.get('ada'), members.get('bob')]).toEqual(['manage', 'manage']);

  const shared = devices[0].records.list('edits').map(({ id }) => id);
  for (const [index, { account, replica, records }] of devices.entries()) {
    if (!members.has(account.user)) {
      await expect(sync(index)).rejects.toMatchObject({ code: 'forbidden' });
      continue;
    }
    const canSend = members.get(account.user) !== 'read';
    // A reader is refused only for edits of their own.
    await (canSend || replica.status.pending === 0 ? sync(index) : sync(index).catch(tolerate('forbidden')));
    const own = edits.filter(({ user }) => user === account.user).map(({ id }) => id);
    expect(records.list('edits').map(({ id }) => id)).toEqual(canSend ? shared : expect.arrayContaining(shared));
    if (canSend) expect(shared).toEqual(expect.arrayContaining(own));
  }
  const newcomer = await launch(await firstOf(0).openAgain({ passphrase: passphrases.get('ada').at(-1) }));
  await newcomer.replica.sync();
  expect(newcomer.records.list('edits').map(({ id }) => id)).toEqual(shared);
  expect(newcomer.account.errors.filter(({ code }) => code === 'undecryptable')).toEqual([]);

  for (const [user, known] of passphrases)
    for (const passphrase of known) {
      const isCurrent = members.has(user) && passphrase === known.at(-1);
      expect((await openWithAll(network, group, { passphrase })).includes('the last word'), passphrase).toBe(isCurrent);
    }
  await Promise.all([...devices, newcomer].map(({ account }) => account.close()));
}

test.each(modelRounds(6))(
  'every remaining member ends with every edit, and no old secret opens the last one (seed $seed)',
  { timeout: HOUR_MS },
  (round) => fc.assert(fc.asyncProperty(steps, checkHistory), { ...round, endOnFailure: true }),
);
