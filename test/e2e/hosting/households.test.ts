/** From an empty server to a household at work, with the console and Actual's web app on one host. */
import { expect, test } from 'vitest';
import { logIn, PASSWORD } from '../../support/actual.ts';
import { useServer } from '../../support/server.ts';
import { actualPackage } from '../actual-server.ts';
import { dismissWelcome, signIn } from '../actual-web.ts';
import { press } from '../browser.ts';
import { act, PHONE, picture, pictures, section, useBrowser } from './console.ts';

const world = useServer({ SYNCLINE_WEB_ROOT: actualPackage('web/build') });
const { open, openConsole } = useBrowser();

async function choosePassword(page, password, repeated = password) {
  await page.getByLabel('Password', { exact: true }).fill(password);
  await page.getByLabel('Type it again').fill(repeated);
  // The form shows before the script that ignores a second click has run.
  await page.waitForLoadState();
  // A double click, whose second click comes while the first is being answered.
  await page.getByRole('button', { name: 'Set password' }).evaluate((button) => {
    button.click();
    setTimeout(() => button.click(), 15);
  });
}

test('a household is invited, makes a budget, shows in the console, and is logged out', async () => {
  // The host's own tenant has a set-up form, into which the household must not be led.
  await world.addTenant({ name: 'default', openBootstrap: true });
  const operator = await openConsole(world.url);
  await act(operator, 'New tenant', 'Create', { Name: ' Smiths ' });
  const dialog = await act(operator, 'Invite', 'Create link');
  const link = await dialog.getByLabel('Invitation link').inputValue();
  await picture(operator, 'invite', false);
  await press(dialog, 'Done');

  const invitation = await open(link);
  await choosePassword(invitation, PASSWORD);
  const address = await invitation.locator('code').textContent();
  expect(address).toBe(`${world.url}/t/smiths`);
  expect(await invitation.getByRole('link', { name: "Your household's page" }).getAttribute('href')).toBe(address);
  await pictures(invitation, 'directions');

  const [app] = await Promise.all([invitation.context().waitForEvent('page'), press(invitation, 'Open Actual')]);
  app.setDefaultTimeout(60_000);
  await app.getByPlaceholder('https://example.com').waitFor();
  await picture(app, 'config-server');
  await app.getByPlaceholder('https://example.com').fill(address);
  await press(app, /^Connect$/);
  await signIn(app);
  await press(app, /Start (fresh|budgeting)/);
  await dismissWelcome(app);
  await expect.poll(() => world.logs.map(({ route }) => route), { timeout: 60_000 }).toContain('/t/:tenant/sync/sync');

  await operator.reload();
  await section(operator, 'Budgets')
    .getByRole('rowheader', { name: /My Finances/ })
    .waitFor();
  expect(await operator.getByLabel('Server address').inputValue()).toBe(address);
  await section(operator, 'API keys').getByText('There are no keys.').waitFor();
  await act(section(operator, 'Devices').getByRole('row', { name: /Chrome on Linux/ }), 'Log out', 'Log out');
  await operator.getByText('No device is logged in').waitFor();
  await expect.poll(() => operator.evaluate(() => document.activeElement.ariaLabel)).toBe('Devices');
  await app.reload();
  await app.getByRole('heading', { name: /Sign in/ }).waitFor();

  // The app's service worker now answers for most of this host, but not for these pages.
  await app.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  await app.goto(`${world.url}/admin/console/`);
  await app.getByLabel('Admin token').waitFor();
  for (const typed of [address, `${world.url}/t/Smiths`, `${address}/budget`]) {
    await app.goto(typed);
    await app.getByRole('heading', { name: 'Budgets of smiths' }).waitFor();
  }
  await app.goto(link);
  await app.getByRole('heading', { name: 'This link has been used' }).waitFor();
  expect(await app.locator('code').textContent()).toBe(address);
  await pictures(app, 'used-link');
  expect((await world.admin.request('GET', '/v1/admin/tenants/default')).body.hasPassword).toBe(false);
});

test('on a phone, a link outlasts a typo and its trailing full stop, and a new one opens in the same tab', async () => {
  const { name } = await world.addTenant({ password: 'forgotten' });
  const invite = async () => (await world.admin.request('POST', `/v1/admin/tenants/${name}/invites`)).body.url;
  const page = await open(`${await invite()}).`, PHONE);
  await choosePassword(page, 'x');
  await page.getByText('A password must have at least 8 characters.').waitFor();
  await choosePassword(page, 'one', 'another');
  await page.getByText('The two passwords differ').waitFor();
  await picture(page, 'phone-invitation');
  expect(page.url()).not.toContain('#');

  const second = await invite();
  await choosePassword(page, 'too late');
  await page.getByText('was replaced').waitFor();
  await page.goto(second);
  await choosePassword(page, ' Grüße & 家計+%20 ');
  await page.getByRole('heading', { name: 'Your password is set' }).waitFor();
  expect((await logIn(`${world.url}/t/${name}`, ' Grüße & 家計+%20 ')).token).toBeDefined();
});
