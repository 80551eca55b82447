/** Actual's own web app, served by Syncline, in Chromium. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PASSWORD } from '../support/actual.ts';
import { useServer } from '../support/server.ts';
import { actualPackage } from './actual-server.ts';
import { dismissWelcome, signIn, WELCOME } from './actual-web.ts';
import { launchBrowser, openPage, press } from './browser.ts';

const world = useServer({ SYNCLINE_WEB_ROOT: actualPackage('web/build') });
let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

const newProfile = () => openPage(browser, world.url);

test('the app says that a wrong URL is no server, and its form then takes the right one', async () => {
  const [suspended, home] = [await world.addTenant(), await world.addTenant({ password: PASSWORD })];
  await world.admin.request('PATCH', `/v1/admin/tenants/${suspended.name}`, { suspended: true });
  const page = await newProfile();
  const crashes = [];
  page.on('pageerror', (error) => crashes.push(error.message));
  // The tenant "default" does not exist yet, so the app starts without a server.
  await press(page, 'Connect to a sync server');
  for (const path of ['/t/nobody', `/t/${suspended.name}`, `/t/${home.name}/budget`]) {
    await page.getByPlaceholder('https://example.com').fill(world.url + path);
    const answered = page.context().waitForEvent('response', (reply) => reply.url().includes(`${path}/account/`));
    await press(page, /^Connect$/);
    await answered;
    await page.getByText(/does not look like an Actual server/).waitFor();
  }
  await page.getByPlaceholder('https://example.com').fill(`${world.url}/t/${home.name}`);
  await press(page, /^Connect$/);
  await page.getByRole('heading', { name: /Sign in/ }).waitFor();
  expect(crashes).toEqual([]);
  await page.context().close();
  world.logs.length = 0;
});

test('a budget made in one browser profile opens in another, with no error banner', async () => {
  await world.addTenant({ name: 'default', openBootstrap: true });
  const first = await newProfile();
  await first.getByPlaceholder('Password', { exact: true }).fill(PASSWORD);
  await first.getByPlaceholder('Confirm password').fill(PASSWORD);
  await press(first, 'OK');
  await signIn(first);
  await press(first, /Start (fresh|budgeting)/);
  // The end of loading closes any dialog that is open.
  await dismissWelcome(first);
  await expect.poll(() => world.logs.map(({ route }) => route), { timeout: 60_000 }).toContain('/sync/sync');
  await press(first, 'Add account');
  await press(first, 'Create a local account');
  await first.getByLabel('Name').fill('Ménage');
  await first.getByLabel('Balance').fill('1234.56');
  await press(first, /^Create$/);
  await first.getByRole('link', { name: /Ménage/ }).waitFor();
  await expect.poll(() => world.logs.some(({ inserted }) => inserted > 0), { timeout: 60_000 }).toBe(true);

  const second = await newProfile();
  await signIn(second);
  await second.getByText('My Finances').click();
  await second.getByRole('link', { name: /Ménage.*1,234\.56/ }).waitFor();

  for (const page of [first, second])
    expect(await page.getByRole('alert').filter({ hasNotText: WELCOME }).allTextContents()).toEqual([]);
  const refused = world.logs.filter(({ status }) => status >= 400);
  expect(refused.map(({ route, status }) => `${status} ${route}`)).toEqual([]);
});
