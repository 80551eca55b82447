/** What a household and its host read when something is refused. */
import { expect, test } from 'vitest';
import { addHousehold, logIn, PASSWORD } from '../../support/actual.ts';
import { message } from '../../support/messages.ts';
import { useServer } from '../../support/server.ts';
import { actualPackage } from '../actual-server.ts';
import { signIn } from '../actual-web.ts';
import { press } from '../browser.ts';
import { act, begin, picture, pictures, section, useBrowser } from './console.ts';

const world = useServer({ SYNCLINE_WEB_ROOT: actualPackage('web/build') });
const { open, openConsole } = useBrowser();

const ask = async (name, path = '') => (await world.admin.request('GET', `/v1/admin/tenants/${name}${path}`)).body;

/** The app's request may still be on its way, so the page is loaded until it has the words. */
async function expectWords(page, words) {
  const read = async () => (await page.reload()) && (await page.locator('main').innerText());
  await expect.poll(read, { timeout: 30_000, interval: 250 }).toMatch(words);
  expect(await page.locator('main').innerText()).not.toMatch(/tenant|operator/i);
}

test('a budget that was made at the limit is registered later, and a SimpleFIN token that was not saved is listed', async () => {
  await world.addTenant({ name: 'default', password: PASSWORD, quota: { maxGroups: 0 } });
  const app = await open(world.url);
  await signIn(app);
  await press(app, /Start (fresh|budgeting)/);
  await app.getByText('This file is not a cloud file').waitFor();
  await picture(app, 'app-register');

  const [page, host] = [await open(`${world.url}/t/default`), await openConsole(world.url, { tenant: 'default' })];
  await expectWords(page, /The limit on budgets is reached.*There was no room to upload a budget/s);
  await pictures(page, 'household-no-room');
  await act(host, 'Quota', 'Save', { 'Budgets and groups': '' });
  await section(host, 'Needs attention').getByText('The limit on budgets').waitFor({ state: 'detached' });
  const row = section(host, 'Devices').getByRole('row', { name: /There was no room to upload a budget/ });
  await row.getByText('open the budget on that device, and choose "Register"').waitFor();
  await pictures(host, 'tenant-attention');

  // The app's welcome may lie on top of this notice.
  await app.locator('button', { hasText: 'Register' }).dispatchEvent('click');
  await expectWords(page, /Nothing is wrong on this server.*Bank sync\s+It is not set up here/s);
  expect((await ask('default', '/budgets')).budgets).toMatchObject([{ name: 'My Finances' }]);
  await pictures(page, 'household-well');

  await app.goto(`${world.url}/bank-sync`);
  await app.getByTestId('bank-sync-provider-simpleFin').getByRole('button', { name: 'Set up' }).click();
  await app.locator('#token-field').fill('a token');
  await press(app, 'Save and continue');
  await expectWords(page, /Someone tried to use bank sync, which is not set up/);
  await host.reload();
  await section(host, 'Needs attention').getByText('Set it up under "Bank sync"').waitFor();

  // The console and the page promise this of a suspension.
  await act(host, 'Suspend', 'Suspend');
  await app.goto(`${world.url}/budget`);
  await app.getByText('Server offline').waitFor();
  await app.getByText('Usual Expenses').waitFor();
});

test('a household that is full, suspended or erased reads so on its page, and its host reads it first', async () => {
  const home = await addHousehold(world, { name: 'smiths', quota: { maxBytes: 100_000 } });
  const budget = await home.createBudget('secret-plans', 'x'.repeat(95_000));
  await home.trySync(budget, { messages: [{ ...message(0), content: btoa('x'.repeat(6000)) }] });
  const nearly = await addHousehold(world, { name: 'adamses', quota: { maxBytes: 100_000 } });
  const ahead = { ...message(0), timestamp: '2999-01-01T00:00:00.000Z-0000-0123456789abcdef' };
  await nearly.trySync(await nearly.createBudget('b', 'x'.repeat(92_000)), { messages: [ahead] });
  await world.addTenant({ name: 'visited', openBootstrap: true });
  await logIn(`${world.url}/t/visited`, PASSWORD, 'bootstrap');

  const host = await openConsole(world.url);
  const attention = section(host, 'Needs attention');
  await attention.getByRole('row', { name: /adamses.*clock is ahead.*One device.*set it right/ }).waitFor();
  expect((await attention.getByRole('rowheader').allTextContents()).slice(0, 3)).toEqual([
    'smiths',
    'adamses',
    'visited',
  ]);
  for (const state of [/^smiths Full/, /^adamses Nearly full/, /^visited Claimed by a visitor/])
    await host.getByRole('row', { name: state }).waitFor();
  await pictures(host, 'attention');
  await act(attention, 'Confirm visitor', 'I know them');
  await host.getByRole('row', { name: /^visited Active/ }).waitFor();

  const page = await open(home.url);
  await expectWords(page, /Storage is full.*Nothing is lost.*ask whoever runs this server for more room/s);
  await pictures(page, 'household-full');

  await attention.getByRole('link', { name: 'smiths' }).click();
  await press(host, 'Suspend');
  await host.getByText('Their own page says that syncing is suspended').waitFor();
  await pictures(host, 'suspend', false);
  await press(host.getByRole('dialog'), 'Suspend');
  await expectWords(page, /Syncing is suspended.*Ask them to resume it.*Your budgets are safe/s);
  await pictures(page, 'household-suspended');

  await act(host, 'Erase', 'Erase for good', { 'Type its name': 'smiths' });
  await expectWords(page, /No budgets are kept at this address.*on your devices are still there.*Export data/s);
  await pictures(page, 'household-removed');
  const removed = await page.content();
  await page.goto(`${world.url}/t/never-was`);
  expect(await page.content()).toBe(removed);
});

test('a tenant whose troubles cannot be loaded does not pass for one that is well', async () => {
  const { name } = await world.addTenant();
  const host = await openConsole(world.url, { tenant: name });
  await host.route('**/status', (route) => route.abort());
  await host.reload();
  await host.getByText('What needs attention is not known. The server cannot be reached.').waitFor();
});

test('a rollback takes the earliest time that it offers, and words other times in the zone of the host', async () => {
  const home = await addHousehold(world);
  await home.createBudget();
  await world.sql(
    `WITH aged AS (UPDATE files SET stored_at = $2 WHERE tenant_id = $1)
    UPDATE budget_logs SET live_from = $2 WHERE tenant_id = $1`,
    [home.tenant.id, '2024-03-01T20:10:42.500Z'],
  );
  const host = await openConsole(world.url, { tenant: home.tenant.name, timezoneId: 'Asia/Kolkata' });
  const dialog = await act(host, 'Roll back', 'Roll back', { 'Go back to': '2024-03-02T01:39' });
  await dialog.getByText('Enter a date and a time, from Mar 2, 2024, 1:40 AM on.').waitFor();
  await pictures(host, 'rollback-fault', false);

  // The file from that time is replaced while the dialog is open, so only the server can refuse it.
  const storeAt = (time) => world.sql('UPDATE files SET stored_at = $2 WHERE tenant_id = $1', [home.tenant.id, time]);
  await storeAt('2024-03-05T10:00Z');
  await dialog.getByLabel('Go back to').fill('2024-03-02T01:40');
  await press(dialog, 'Roll back');
  await dialog.getByText('The earliest time that can be reached is Mar 5, 2024, 3:30 PM.').waitFor();
  await storeAt('2024-03-01T20:10:42.500Z');
  await press(dialog, 'Roll back');
  await dialog.getByText('The budget is back at Mar 2, 2024, 1:40 AM.').waitFor();
});

test('a wrong value gets a sentence beside its field, whether the browser or the server refuses it', async () => {
  const { name } = await world.addTenant();
  const host = await openConsole(world.url, { tenant: name });
  const dialog = host.getByRole('dialog');
  for (const [action, field, value, words] of [
    ['Login rules', /^Hours/, '0', 'Enter a number of hours above 0'],
    ['Quota', 'Storage in MB', '-1', 'Enter a number such as 500 or 1.5'],
    ['Quota', 'Budgets and groups', '99999999999', 'Enter a whole number such as 5'],
    ['Set password', 'New password', 'x', 'Choose one of 8 to 1,024 characters.'],
    ['Bank sync', 'Its address', 'bank:5006', 'Enter an address such as http://bank-'],
    ['Erase', 'Type its name', 'another', `Type ${name} to erase it.`],
  ]) {
    await press(host, action);
    if (action === 'Login rules') await dialog.getByLabel('A login lasts').selectOption('hours');
    await dialog.getByLabel(field).fill(value);
    await host.keyboard.press('Enter');
    await dialog.locator('label:has([aria-invalid]:focus)').filter({ hasText: field }).getByText(words).waitFor();
    if (action === 'Login rules') await pictures(host, 'field-fault', false);
    await press(dialog, 'Cancel');
  }
});

test('devices of one kind have different names, and a dialog that hangs can be closed without losing its key', async () => {
  const home = await addHousehold(world);
  const chrome = { 'user-agent': 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36' };
  for (const device of [home, await logIn(home.url)])
    await device.request('GET', '/account/validate', undefined, chrome);
  const host = await openConsole(world.url, { tenant: home.tenant.name });
  for (const { id } of (await ask(home.tenant.name, '/devices')).devices)
    await host
      .getByText(`Chrome on Linux #${id.slice(0, 4)}`)
      .first()
      .waitFor();

  const held = [];
  await host.route('**/keys', (route) => held.push(route));
  const dialog = await begin(host, 'New key', 'Create key');
  await dialog.getByText('Closing this does not stop it.').waitFor();
  await pictures(host, 'hanging', false);
  await press(dialog, 'Close');
  await act(host, 'Quota', 'Cancel');
  // The list of keys is not answered either, and must not hold the new one back.
  await held.find((route) => route.request().method() === 'POST').continue();
  const key = await dialog.getByLabel('API key').inputValue();
  expect((await ask(home.tenant.name, '/keys')).keys.map(({ prefix }) => prefix)).toContain(key.slice(0, 8));
});
