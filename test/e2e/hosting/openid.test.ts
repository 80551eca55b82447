/** Actual's web app and a real provider, in Chromium. */
import { expect, onTestFinished, test } from 'vitest';
import { actualClient, addHousehold, logIn, PASSWORD } from '../../support/actual.ts';
import { ALLOW_LOOPBACK, CLIENT, openIdSteps } from '../../support/openid.ts';
import { useServer } from '../../support/server.ts';
import { startDevice, transactions } from '../actual-device.ts';
import { actualPackage } from '../actual-server.ts';
import { signIn } from '../actual-web.ts';
import { press } from '../browser.ts';
import { logInAtProvider, startProvider } from '../provider.ts';
import { act, picture, pictures, section, useBrowser } from './console.ts';

const world = useServer({ ...ALLOW_LOOPBACK, SYNCLINE_WEB_ROOT: actualPackage('web/build') });
const { open, openConsole } = useBrowser();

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
  await ada.locator('#clientsecret-field').fill('mistyped');
  await press(ada.getByRole('dialog'), /^OK$/);
  await ada.getByText('The provider does not take this client ID and secret').waitFor();
  await picture(ada, 'app-mistyped-secret', false);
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
  // A returning user has the app's service worker. It answers the last redirect, which then shows as no request.
  await bo.evaluate(() => navigator.serviceWorker.ready);
  const visited = [];
  bo.on('framenavigated', (frame) => visited.push(new URL(frame.url())));
  await press(bo, 'Sign in with OpenID');
  await logInAtProvider(bo, 'Bo');
  await bo.getByText('Shared', { exact: true }).waitFor();
  const asBo = actualClient(url, visited.find(({ pathname }) => pathname === '/openid-cb').searchParams.get('token'));
  expect(await bo.getByText('Presents').count()).toBe(0);
  await bo.getByText('Shared', { exact: true }).click();
  await bo.getByRole('link', { name: /Checking.*1,234\.56/ }).waitFor();
  expect([(await asBo.download(sharedId)).status, (await asBo.download(secret.fileId)).status]).toEqual([200, 403]);

  const operator = await openConsole(world.url, { tenant: name });
  await section(operator, 'Budgets').getByText('Owned by ada, shared with bo').waitFor();
  await picture(operator, 'console-users');

  await tick.click();
  await expect.poll(sharedWith).toEqual([]);
  await bo.reload();
  await bo.getByText('Unable to authenticate with server').waitFor();
  await bo.goto(url);
  await bo.getByText('Someone opened a budget that is not shared with them').waitFor();
  expect(await bo.locator('main').textContent()).not.toMatch(/\b(bo|ada)\b|Shared|Presents/);
  await operator.reload();
  await section(operator, 'Needs attention').getByText('Its owner can share it').waitFor();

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

test('a login that fails at the provider ends on a page with the cause, and the password corrects a wrong secret', async () => {
  const home = await addHousehold(world, { name: 'joneses' });
  const issuer = await startProvider(`${world.url}/openid/callback/joneses`);
  const steps = openIdSteps(home.url, { url: issuer });
  await steps.enable(home);
  const page = await open(home.url, { alsoAt: issuer });
  // Loading the app would take seconds each time.
  await page.route(/openid-cb/, (route) => route.fulfill({ body: '' }));
  async function goToProvider() {
    await page.context().clearCookies();
    await page.goto((await steps.start()).body.data.returnUrl);
  }
  async function tryAs(name) {
    await goToProvider();
    await logInAtProvider(page, name);
    await page.waitForURL(`${world.url}/**`, { waitUntil: 'commit' });
    return actualClient(home.url, new URL(page.url()).searchParams.get('token'));
  }
  async function expectPage(name, words) {
    await page.getByRole('heading', { name }).waitFor();
    await page.getByText(words).waitFor();
    expect(await page.getByRole('button', { name: 'Back to Actual' }).evaluate(({ href }) => href)).toBe(
      `${world.url}/`,
    );
  }

  const ada = await tryAs('ada');
  await ada.call('/admin/users', { userName: 'cy', role: 'BASIC', enabled: false });
  await tryAs('cy');
  await expectPage('Your user is disabled', 'to enable it under "User Directory"');
  await tryAs('di');
  await expectPage('You are not a user here yet', 'Your provider knows you as "di".');
  await pictures(page, 'login-unknown');
  await page.reload();
  await expectPage('The login is no longer valid', 'Try again.');
  await goToProvider();
  await page.getByRole('link', { name: 'Cancel' }).click();
  await expectPage('The login was cancelled', 'You can try again.');

  await world.admin.request('PUT', '/v1/admin/tenants/joneses/openid/secret', { clientSecret: 'mistyped' });
  await tryAs('ada');
  await expectPage('The client ID or secret is wrong', 'Nobody can log in until they are corrected.');
  await pictures(page, 'login-wrong-secret');
  await page.getByRole('link', { name: 'correct the settings' }).click();
  async function enter(label, value) {
    await page.getByLabel(label).fill(value);
    await page.getByLabel(label).press('Enter');
  }
  await enter('password', 'a guess');
  await page.getByText("That is not your household's password.").waitFor();
  await pictures(page, 'settings-password');
  await enter('password', PASSWORD);
  await enter('Client secret', 'mistyped again');
  await page.getByText('The provider does not take this client ID and secret').waitFor();
  await pictures(page, 'settings');
  await enter('Client secret', CLIENT.client_secret);
  await expectPage('The settings are saved', 'You can log in now.');
  const users = (await (await tryAs('ada')).get('/admin/users')).body;
  expect(users.map(({ userName }) => userName)).toEqual(['ada', 'cy']);
});

test('the app at 127.0.0.1 logs in where OpenID was set up at localhost', async () => {
  await world.addTenant({ name: 'default', password: PASSWORD });
  const home = await logIn(world.url.replace('127.0.0.1', 'localhost'));
  await home.createBudget('b', 'file', { 'x-actual-name': 'Groceries' });
  const issuer = await startProvider(`${home.url}/openid/callback`);
  await openIdSteps(home.url, { url: issuer }).enable(home);

  const app = await open(world.url, { alsoAt: issuer });
  await app.context().route(`${home.url}/**`, (route) => route.continue());
  await app.getByPlaceholder('Enter server password').fill(PASSWORD);
  await press(app, 'Start using OpenID');
  await logInAtProvider(app, 'ada');
  await app.getByText('Groceries').waitFor();
  expect(new URL(app.url()).origin).toBe(world.url);

  await app.goto(`${world.url}/t/default`);
  await app.getByRole('heading', { name: 'If nobody can log in' }).waitFor();
  await pictures(app, 'household-openid');
});
