/** The client in the system's Firefox. The page runs the cases and posts the results. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { storeSuite } from '../client/store-suite.ts';
import { useServer } from '../support/server.ts';
import { useFolder } from './deploy/programs.ts';
import { PREFERENCES } from './firefox-preferences.ts';
import { useSite } from './site.ts';

/** Runs in Firefox. */
async function runCases(options, tokens) {
  const { indexedDbStore, openAccount, openDevice, openRecords, storeSuite } = window;

  async function roundTrip() {
    const open = (storeName, passphrase = 'correct horse') => openDevice({ ...options, storeName, passphrase });
    const [laptop, phone] = [await open('laptop'), await open('phone')];
    for (const { replica } of [laptop, phone]) {
      await new Promise((resolve) => {
        replica.onStatus(({ live }) => live !== 'connecting' && resolve(undefined));
        replica.live();
      });
    }
    await Promise.all([laptop.write('from the laptop'), phone.write('from the phone')]);
    await Promise.all([laptop.receives('from the phone'), phone.receives('from the laptop')]);
    return {
      states: [laptop.state(), phone.state()],
      mistyped: await open('tablet', 'house').catch(({ code }) => code),
    };
  }

  async function sharing() {
    const open = (user, secret = { passphrase: `${user} has a secret` }) =>
      openAccount({ url: options.url, token: tokens[user], ...secret });
    const [ada, bob] = [await open('ada'), await open('bob')];
    const replica = await ada.create();
    await (await openRecords(replica)).set('notes', 'from Ada', { text: 'Hello' });
    await replica.sync();
    const group = await bob.join(await ada.invite(replica.group, { access: 'read' }));
    const { key } = bob;
    await bob.close();
    const shared = await (await open('bob', { key })).open(group);
    await shared.sync();
    // A listing gives what the device already knows if the server takes more than a moment.
    let members = [];
    while (members.length < 2) members = await ada.members(group);
    return { notes: (await openRecords(shared)).list('notes'), members };
  }

  async function report(name, running) {
    const result = await running.then(
      (value) => ({ value }),
      (error) => ({ error: String(error) }),
    );
    await fetch('/', { method: 'POST', body: JSON.stringify({ name, result }) });
  }

  for (const [name, run] of Object.entries(storeSuite))
    await report(
      name,
      run(() => indexedDbStore(name)),
    );
  await report('round trip', roundTrip());
  await report('sharing', sharing());
}

const [world, site, profile] = [useServer(), useSite(), useFolder()];
let [firefox, exited, tenant, deadline] = [];
let output = '';

beforeAll(async () => {
  tenant = await world.addTenant();
  const tokenFor = async (user) => (await tenant.request('POST', '/v1/tokens', { user })).body.token;
  const options = { url: world.url, group: 'notes', token: tenant.bearer };
  const tokens = { ada: await tokenFor('ada'), bob: await tokenFor('bob') };
  site.script = `(${runCases})(...${JSON.stringify([options, tokens])})`;
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`);
  writeFileSync(join(profile, 'user.js'), lines.join('\n'));
  const env = { ...process.env, HOME: profile, MOZ_CRASHREPORTER_DISABLE: '1' };
  firefox = spawn('firefox-esr', ['--headless', '--no-remote', '--profile', profile, site.url], { env });
  for (const stream of [firefox.stdout, firefox.stderr]) stream.on('data', (chunk) => (output += chunk));
  await once(firefox, 'spawn');
  exited = once(firefox, 'close');
  // The cases share one deadline, so that a page which hangs is waited for only once.
  deadline = Date.now() + 180_000;
});
afterAll(async () => {
  firefox?.kill();
  await exited;
});

async function resultOf(name) {
  const find = () => site.posted.find((posted) => posted.name === name)?.result;
  await expect.poll(find, { timeout: Math.max(1000, deadline - Date.now()), message: output }).toBeDefined();
  return find();
}

test.each(Object.keys(storeSuite))('the IndexedDB store %s', async (name) => {
  expect(await resultOf(name)).toEqual({});
});

test('two live replicas exchange notes under a passphrase, and a mistyped one is refused', async () => {
  const state = { ids: ['from the laptop', 'from the phone'], live: 'watching', errors: [] };
  expect(await resultOf('round trip')).toMatchObject({
    value: { states: [state, state], mistyped: 'wrong-passphrase' },
  });
  expect((await tenant.pullAll('notes')).messages.map(({ isEncrypted }) => isEncrypted)).toEqual([true, true]);
});

test('one account invites another, which reads the group when it is opened again with its kept key', async () => {
  const members = [
    { user: 'ada', access: 'manage' },
    { user: 'bob', access: 'read' },
  ];
  expect(await resultOf('sharing')).toEqual({ value: { notes: [{ id: 'from Ada', text: 'Hello' }], members } });
});
