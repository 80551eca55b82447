/** Accounts in Chromium, in an app that has an identity provider and no back end. */
import { createHash, randomBytes } from 'node:crypto';
import { build } from 'esbuild';
import { beforeAll, expect, test } from 'vitest';
import { useServer } from '../support/server.ts';
import { addAuthenticator } from './browser.ts';
import { files } from './guide.ts';
import { useBrowser } from './hosting/console.ts';
import { logInAtProvider, startProvider } from './provider.ts';
import { useSite } from './site.ts';
import { soon } from './tabs.ts';

const CLIENT_ID = 'list-app';

const [world, site, { open }] = [useServer(), useSite('test/e2e/accounts-page.ts'), useBrowser()];

beforeAll(async () => {
  const stdin = { contents: files.find(({ name }) => name === 'unlocks.ts').text, loader: 'ts', resolveDir: '.' };
  const alias = { '@syncline/client': './src/client/index.ts' };
  site.script = (await build({ stdin, alias, bundle: true, globalName: 'guide', write: false })).outputFiles[0].text;
});

/** Returns a function that logs a user in, in a new profile. */
async function startApp() {
  // A passkey needs a host name.
  const home = site.url.replace('127.0.0.1', 'localhost');
  const grants = { grant_types: ['authorization_code', 'refresh_token'], token_endpoint_auth_method: 'none' };
  const issuer = await startProvider(
    home,
    { client_id: CLIENT_ID, ...grants },
    { clientBasedCORS: () => true, issueRefreshToken: () => true, rotateRefreshToken: false },
  );
  const jwt = { jwksUrl: `${issuer}/jwks`, issuer, audience: CLIENT_ID, userClaim: 'sub' };
  const tenant = await world.addTenant({ jwt });
  const app = { url: `${world.url}/t/${tenant.name}`, issuer, clientId: CLIENT_ID };

  return async function logIn(user) {
    const verifier = randomBytes(32).toString('base64url');
    const query = new URLSearchParams({
      client_id: CLIENT_ID,
      redirect_uri: home,
      response_type: 'code',
      scope: 'openid',
      code_challenge: createHash('sha256').update(verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    const tab = await open(`${issuer}/auth?${query}`, { alsoAt: [home, world.url] });
    await logInAtProvider(tab, user);
    await tab.waitForURL(`${home}/?code=*`);
    await tab.evaluate((values) => globalThis.finishLogin(...values), [app, verifier]);
    return appIn(tab, app);
  };
}

/** Calls a method of an object in a tab. An error keeps only its message, so its code is put there. */
const callerOf =
  (handle) =>
  (name, ...values) =>
    handle.evaluate(
      async (object, [name, values]) => {
        try {
          const result = await object[name](...values);
          return result?.group ?? result;
        } catch (error) {
          throw new Error(`${error.code}: ${error.message}`);
        }
      },
      [name, values],
    );

function appIn(tab, app) {
  return {
    tab,
    async unlock(secret = undefined) {
      const handle = await tab.evaluateHandle((values) => globalThis.unlock(...values), [app, secret]);
      const listOf = async (group) =>
        callerOf(await handle.evaluateHandle((account, group) => globalThis.openList(account, group), group));
      return Object.assign(callerOf(handle), { handle, listOf });
    },
    /** The page itself still loads, as it would from a service worker. Returns a function that reconnects. */
    async disconnect() {
      const isRemote = ({ hostname }) => hostname !== 'localhost';
      await tab.route(isRemote, (route) => route.abort('internetdisconnected'));
      return async () => {
        await tab.unroute(isRemote);
        await tab.evaluate(() => dispatchEvent(new Event('online')));
      };
    },
    async newTab() {
      const other = await tab.context().newPage();
      await other.goto(tab.url());
      return appIn(other, app);
    },
  };
}

const shows = (list, titles, more = {}) => soon(() => list('state')).toMatchObject({ titles, pending: 0, ...more });

test('two people with their own passphrases share a list, also offline and in two tabs, until one is removed', async () => {
  const logIn = await startApp();
  const [laptop, phone] = [await logIn('ada'), await logIn('bob')];
  const [ada, bob] = [
    await laptop.unlock({ passphrase: 'correct horse' }),
    await phone.unlock({ passphrase: 'battery staple' }),
  ];
  const group = await ada('create');
  const hers = await ada.listOf(group);
  await hers('add', 'Apples');
  expect(await bob('join', `${site.url}/join#${await ada('invite', group, { access: 'write' })}`)).toBe(group);
  await shows(await bob.listOf(group), ['Apples']);
  const members = [
    { user: 'ada', access: 'manage' },
    { user: 'bob', access: 'write' },
  ];
  // A listing gives what the device already knows if the server takes more than a moment.
  await soon(() => ada('members', group)).toEqual(members);

  const reconnect = await phone.disconnect();
  await phone.tab.reload();
  await expect(phone.unlock({ passphrase: 'correct horse' })).rejects.toThrow('The passphrase is wrong');
  const offline = await phone.unlock({ passphrase: 'battery staple' });
  expect([await offline('groups'), await offline('members', group)]).toEqual([[{ group, access: 'write' }], members]);
  const his = await offline.listOf(group);
  await his('add', 'Bread');
  await shows(his, ['Apples', 'Bread'], { pending: 1 });
  await reconnect();
  await shows(hers, ['Apples', 'Bread']);

  // The first tab has to take up the key that the second makes.
  const secondTab = await (await laptop.newTab()).unlock();
  const alsoHers = await secondTab.listOf(group);
  await shows(alsoHers, ['Apples', 'Bread']);
  await secondTab('remove', group, 'bob');
  await hers('add', 'Coffee');
  await alsoHers('add', 'Dates');
  for (const list of [hers, alsoHers]) await shows(list, ['Apples', 'Bread', 'Coffee', 'Dates'], { error: undefined });
  expect(await ada('members', group, { cached: true })).toEqual([members[0]]);
  await shows(his, ['Apples', 'Bread'], { error: 'forbidden' });
  await soon(() => offline('groups')).toEqual([]);
});

test('a passkey unlocks a browser that holds nothing, and no longer once it is removed', async () => {
  const laptop = await (await startApp())('ada');
  await addAuthenticator(laptop.tab);
  const ada = await laptop.unlock({ passphrase: 'correct horse' });
  const group = await ada('create');
  const list = await ada.listOf(group);
  await list('add', 'Apples');
  await shows(list, ['Apples']);
  const id = await ada.handle.evaluate((account) => globalThis.guide.addPasskey(account));
  expect(await ada('unlocks')).toEqual([{ id, label: 'Passkey' }]);

  async function unlockAfterWiping(account) {
    await account('wipe');
    await laptop.tab.reload();
    return laptop.unlock(
      await laptop.tab.evaluateHandle(async () => ({ key: await globalThis.guide.keyFromPasskey() })),
    );
  }
  const withPasskey = await unlockAfterWiping(ada);
  await shows(await withPasskey.listOf(group), ['Apples']);

  await withPasskey('removeUnlock', id);
  await expect(unlockAfterWiping(withPasskey)).rejects.toThrow('The key does not open the keyring');
});
