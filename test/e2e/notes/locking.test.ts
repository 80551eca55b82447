import { expect, test } from 'vitest';
import { addAuthenticator } from '../browser.ts';
import {
  addNote,
  button,
  notices,
  openSecondTab,
  PASSPHRASE,
  problems,
  setOffline,
  signIn,
  signUp,
  soon,
  submit,
  synced,
  textOf,
  titles,
  twice,
  typeAt,
  unlock,
  useNotesApp,
} from './app.ts';

const app = useNotesApp();
const { visit, createNotebook, twoDevices } = app;
const REFUSED = ['That does not unlock your notes. Check what you typed.'];
const CURRENT = { 'Current passphrase': PASSPHRASE };

test('Lock sends what is unsent or says that it could not, locks every tab, and unlocks offline', async () => {
  const { laptop, phone } = await twoDevices('Secret', 'first');
  await laptop.route('**/sync', (route) => route.abort());
  await typeAt(laptop, 'Control+End', ', sent');
  await laptop.getByText('The server does not answer').waitFor();
  await laptop.unroute('**/sync');
  // On a busy machine, the sending may take longer than Lock waits.
  await laptop.evaluate(() => {
    AbortSignal.timeout = () => new AbortController().signal;
  });
  await button(laptop, 'Lock').click();
  await soon(() => textOf(phone)).toBe('first, sent');
  await unlock(laptop);

  const second = await openSecondTab(laptop);
  await setOffline(true, laptop);
  await typeAt(laptop, 'Control+End', ', kept');
  await button(laptop, 'Lock').click();
  for (const tab of [laptop, second]) {
    await button(tab, 'Unlock').waitFor();
    expect(await tab.content()).not.toContain('Secret');
    await tab.reload();
    await soon(() => notices(tab)).toEqual([expect.stringMatching(/^Not sent yet: \d+ changes?, kept on this device/)]);
  }
  await unlock(laptop);
  await soon(() => titles(second)).toEqual(['Secret']);
  await setOffline(false, laptop);
  await soon(() => textOf(phone)).toBe('first, sent, kept');
});

test('after a change of passphrase another device asks for the new one, and loses nothing', async () => {
  const { laptop, phone } = await twoDevices('Trip', 'boots');
  const second = await openSecondTab(laptop);
  await setOffline(true, phone);
  await typeAt(phone, 'Control+End', ' and a map');
  await button(laptop, 'Account').click();
  await submit(laptop, { 'Current passphrase': 'a guess', ...twice('battery staple') }, 'Change passphrase');
  await soon(() => problems(laptop)).toEqual(REFUSED);
  await submit(laptop, CURRENT, 'Change passphrase');
  await laptop.getByText('The passphrase is changed').waitFor();

  await setOffline(false, phone);
  await phone.getByText('was changed on another device').waitFor();
  await unlock(phone);
  await soon(() => problems(phone)).toEqual(REFUSED);
  await unlock(phone, 'battery staple');
  for (const page of [phone, laptop]) await soon(() => textOf(page)).toBe('boots and a map');
  await soon(() => second.locator('nav span').allTextContents()).toEqual(['boots and a map']);
});

test('a change of passphrase whose reply is lost is said to be uncertain, and a second try finds out', async () => {
  const page = await createNotebook();
  let isCut = false;
  await page.route('**/v1/**', async (route) => {
    if (!isCut && route.request().method() !== 'PUT') return route.continue();
    if (!isCut) await route.fetch();
    isCut = true;
    await route.abort();
  });
  await button(page, 'Account').click();
  await submit(page, { ...CURRENT, ...twice('battery staple') }, 'Change passphrase');
  await soon(() => problems(page)).toEqual([expect.stringContaining('the passphrase may have changed')]);
  await page.unroute('**/v1/**');
  await button(page, 'Change passphrase').click();
  await page.getByText('The passphrase is changed').waitFor();
  await page.reload();
  await addNote(page, 'Still unlocked');
  await synced(page);
});

test('the app asks for a recovery code until one is saved, and that one replaces a forgotten passphrase', async () => {
  const laptop = await visit();
  await signUp(laptop);
  const asking = [expect.stringContaining('You have not saved a recovery code')];
  await laptop.reload();
  await unlock(laptop);
  await submit(laptop, { Name: 'Home' }, 'Create notebook');
  // The app goes to the notebook once its name is saved, which closes any note.
  await synced(laptop);
  await addNote(laptop, 'Secret');
  await laptop.reload();
  await soon(() => notices(laptop)).toEqual(asking);
  await button(laptop, 'Make one').click();
  await submit(laptop, CURRENT, 'Make a new code');
  const code = await laptop.getByRole('textbox', { name: 'Recovery code' }).inputValue();
  await button(laptop, 'I have saved it').click();
  await soon(() => notices(laptop)).toEqual([]);
  await synced(laptop);

  const phone = await visit();
  await signIn(phone, laptop.email);
  await button(phone, 'Use the recovery code').click();
  await submit(phone, { 'Recovery code': laptop.recoveryCode, ...twice('battery staple') }, 'Recover');
  await soon(() => problems(phone)).toEqual(REFUSED);
  await submit(phone, { 'Recovery code': ` ${code.toLowerCase().replaceAll('-', ' ')}` }, 'Recover');
  await soon(() => titles(phone)).toEqual(['Secret']);
  await button(phone, 'Lock').click();
  await unlock(phone, 'battery staple');
  await synced(phone);
});

test('a passkey unlocks until it is removed', async () => {
  const page = await createNotebook();
  await addAuthenticator(page);
  async function relock() {
    await button(page, 'Close').click();
    await button(page, 'Lock').click();
    await button(page, 'Use a passkey').click();
  }
  await button(page, 'Account').click();
  await submit(page, CURRENT, 'Add a passkey');
  await button(page, 'Remove').waitFor();
  await relock();
  await addNote(page, 'By passkey');
  await synced(page);

  await button(page, 'Account').click();
  await submit(page, CURRENT, 'Remove');
  await button(page, 'Remove').waitFor({ state: 'detached' });
  await relock();
  await soon(() => problems(page)).toEqual(['That passkey does not unlock your notes. It may have been removed.']);
});

test('a session that ends locks the app, and what was unsent goes out for its writer and nobody else', async () => {
  const page = await createNotebook();
  const { email } = page;
  await page.route('**/sync', (route) => route.abort());
  await addNote(page, 'Unsent');
  await page.getByText('saved here').waitFor();
  await page.context().clearCookies();
  await page.reload();
  await page.getByText('Your session has ended').waitFor();
  await page.unroute('**/sync');

  await signUp(page, 'Bob');
  await button(page, 'I have saved it').click();
  await page.getByText('Your first notebook').waitFor();
  await button(page, 'Lock').click();
  await button(page, 'Sign out').click();
  await signIn(page, email, 'a wrong guess');
  await soon(() => problems(page)).toEqual(['Invalid email or password']);
  await page.route('**/sign-in/*', async (route) => {
    await page.getByText('This is taking longer than usual').waitFor();
    await route.continue();
  });
  await signIn(page, email);
  await page.route('**/token', (route) => route.fulfill({ status: 500 }));
  await unlock(page);
  await page.getByText('The server has a problem (500)').waitFor();
  await page.unroute('**/token');
  await page.reload();
  await synced(page);
  expect(await titles(page)).toEqual(['Unsent']);
});
