/** Actual's web app and a real provider, in Chromium. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { expect, onTestFinished, test } from 'vitest';
import { actualClient, logIn, PASSWORD } from '../../support/actual.ts';
import { ALLOW_LOOPBACK, CLIENT } from '../../support/openid.ts';
import { useServer } from '../../support/server.ts';
import { startDevice, transactions } from '../actual-device.ts';
import { actualPackage } from '../actual-server.ts';
import { signIn } from '../actual-web.ts';
import { press } from '../browser.ts';
import { act, picture, section, useBrowser } from './console.ts';

const world = useServer({ ...ALLOW_LOOPBACK, SYNCLINE_WEB_ROOT: actualPackage('web/build') });
const { open, openConsole } = useBrowser();

async function startProvider(redirectUri) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(url, {
    clients: [{ ...CLIENT, redirect_uris: [redirectUri] }],
    claims: { email: ['email'], profile: ['preferred_username'] },
    findAccount: (_context, name) => ({ accountId: name, claims: () => ({ sub: name, preferred_username: name }) }),
    pkce: { required: () => true },
  });
  server.on('request', provider.callback());
  return url;
}

async function logInAtProvider(page, name) {
  await page.locator('[name=login]').fill(name);
  await page.locator('[name=password]').fill('any');
  await press(page, 'Sign-in');
  await press(page, 'Continue');
}

test('a household switches OpenID on, shares one of two budgets with a second user, and takes it back', {
  timeout: 300_000,
}, async () => {
  const { name } = await world.addTenant({ name: 'smiths', password: PASSWORD });
  const url = `${world.url}/t/${name}`;
  const issuer = await startProvider(`${world.url}/openid/callback/${name}`);
  const device = await startDevice({ serverURL: url, password: PASSWORD });
  const { account, cloudFileId: sharedId } = await device.createBudget('Shared');
  await device.call('addTransactions', account, transactions(1, 123_456));
  await device.call('sync');
  const secret = await (await logIn(url)).createBudget('secret', 'file', { 'x-actual-name': 'Presents' });

  async function connect() {
    const page = await open(`${world.url}/config-server`, { alsoAt: issuer });
    onTestFinished(() => picture(page, `openid-end`));
    await page.getByPlaceholder('https://example.com').fill(url);
    await press(page, /^Connect$/);
    return page;
  }
  const goTo = async (page, item) => {
    await page.getByRole('button', { name: /Server online|ada/ }).click();
    await page.getByText(item).click();
  };

  const ada = await connect();
  await signIn(ada);
  await ada.getByText('Shared', { exact: true }).click();
  await ada.getByRole('link', { name: /Checking/ }).waitFor();
  await ada.goto(`${world.url}/settings`);
  await press(ada, 'Start using OpenID');
  await ada.locator('#issuer-field').fill(issuer);
  await ada.locator('#clientid-field').fill(CLIENT.client_id);
  await ada.locator('#clientsecret-field').fill(CLIENT.client_secret);
  await press(ada.getByRole('dialog'), /^OK$/);
  await ada.getByPlaceholder('Enter server password').fill(PASSWORD);
  await press(ada, 'Start using OpenID');
  await logInAtProvider(ada, 'ada');
  await ada.getByText('Shared', { exact: true }).click();
  await ada.getByRole('link', { name: /Checking/ }).waitFor();

  await goTo(ada, 'User Directory');
  await press(ada, 'Add new user');
  await ada.locator('#name-field').fill('bo');
  await press(ada.getByRole('dialog'), /^Add$/);
  await ada.getByTestId('row').filter({ hasText: 'bo' }).waitFor();
  await picture(ada, 'user-directory');
  await goTo(ada, 'User Access');
  const tick = ada.getByTestId('row').filter({ hasText: 'bo' }).getByRole('checkbox').first();
  const sharedWith = async () =>
    (await world.admin.request('GET', `/v1/admin/tenants/${name}/budgets`)).body.budgets.flatMap(
      (budget) => budget.sharedWith,
    );
  await tick.click();
  await expect.poll(sharedWith).toEqual(['bo']);

  const bo = await connect();
  const redirected = bo.waitForRequest(/openid-cb\?token=/);
  await press(bo, 'Sign in with OpenID');
  await logInAtProvider(bo, 'bo');
  const asBo = actualClient(url, new URL((await redirected).url()).searchParams.get('token'));
  await bo.getByText('Shared', { exact: true }).waitFor();
  expect(await bo.getByText('Presents').count()).toBe(0);
  await bo.getByText('Shared', { exact: true }).click();
  await bo.getByRole('link', { name: /Checking.*1,234\.56/ }).waitFor();
  expect([(await asBo.download(sharedId)).status, (await asBo.download(secret.fileId)).status]).toEqual([200, 403]);

  const operator = await openConsole(world.url, { tenant: name });
  await section(operator, 'Budgets').getByText('Owned by ada, shared with bo').waitFor();
  await picture(operator, 'console-users');

  await tick.click();
  await expect.poll(sharedWith).toEqual([]);
  const refused = bo
    .context()
    .waitForEvent('response', (reply) => reply.url().endsWith('/sync/sync') && reply.status() === 403);
  await bo.reload();
  await refused;

  await press(operator, 'Login rules');
  await operator.getByLabel('the shared password still logs in').check();
  await picture(operator, 'login-rules', false);
  await press(operator, 'Save');
  await act(section(operator, 'Users').getByRole('row', { name: /^bo/ }), 'Unlink', 'Unlink');
  await operator.getByText('Awaits a login').waitFor();
  expect((await actualClient(url).call('/account/login', { loginMethod: 'password', password: PASSWORD })).status).toBe(
    200,
  );
  await act(operator, 'Turn OpenID off', 'Delete the users');
  await section(operator, 'Users').waitFor({ state: 'detached' });
  await ada.reload();
  await signIn(ada);
});
