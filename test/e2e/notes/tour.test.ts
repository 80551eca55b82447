/** Every page at 390 px, by keyboard alone, in both browsers. With SCREENSHOTS naming a folder, it leaves pictures there. */
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import puppeteer from 'puppeteer-core';
import { expect, onTestFinished, test } from 'vitest';
import { PREFERENCES } from '../firefox-preferences.ts';
import { button, openNote, PASSPHRASE, PASSWORD, soon, textOf, typeAt, useNotesApp } from './app.ts';

const app = useNotesApp();
const viewport = { width: 390, height: 780 };
const TITLE = 'What to pack for a week on Skye';
const PAPERS = { dark: 'rgb(27, 29, 31)', light: 'rgb(255, 254, 251)' };

/** Playwright cannot drive the system's Firefox, so the tour keeps to the calls that Puppeteer has too. */
const BROWSERS = {
  async Chromium() {
    const page = await app.visit({ viewport });
    return { page, setScheme: (colorScheme) => page.emulateMedia({ colorScheme }) };
  },
  async Firefox() {
    const browser = await puppeteer.launch({
      browser: 'firefox',
      executablePath: execFileSync('which', ['firefox-esr'], { encoding: 'utf8' }).trim(),
      extraPrefsFirefox: PREFERENCES,
      defaultViewport: viewport,
      timeout: 120_000,
    });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(app.backend.byNumber, { timeout: 120_000 });
    // Firefox cannot be told to change its preference while it runs.
    const force = (scheme) => document.documentElement.style.setProperty('color-scheme', scheme);
    return { page, setScheme: (scheme) => page.evaluate(force, scheme) };
  },
};

/** Runs in the page. It lists what sticks out of the screen, and the text whose contrast is below 4.5. */
function findFaults() {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  function lightness(color) {
    canvas.fillStyle = color;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => (value / 255) ** 2.2);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  }
  function groundOf(element) {
    const { backgroundColor } = getComputedStyle(element);
    return backgroundColor === 'rgba(0, 0, 0, 0)' ? groundOf(element.parentElement) : backgroundColor;
  }
  return [...document.querySelectorAll('#root :is(h2, p, a, button, label, input, select, textarea, small, mark)')]
    .filter((element) => {
      if (!element.checkVisibility()) return false;
      const { left, right } = element.getBoundingClientRect();
      const [ink, ground] = [getComputedStyle(element).color, groundOf(element)].map(lightness);
      const isCutOff = element.matches('textarea') && element.scrollHeight > element.clientHeight + 1;
      return left < 0 || right > innerWidth || isCutOff || Math.max(ink / ground, ground / ink) < 4.5;
    })
    .map((element) => element.outerHTML);
}

/** Runs in the page. It says where the control with that name is, seen from the one that has the keyboard. */
function wayTo(name) {
  const controls = (document.querySelector('dialog') ?? document).querySelectorAll(
    'a, button, input, textarea, summary',
  );
  const control = [...controls].find(
    (one) =>
      one.checkVisibility() && (one.ariaLabel ?? one.labels?.[0]?.textContent ?? one.textContent).startsWith(name),
  );
  if (!control) return 'absent';
  if (control === document.activeElement) return 'here';
  return control.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING ? 'back' : 'on';
}

function byKeyboard(page) {
  const { keyboard } = page;
  const hasFocus = (name) => soon(() => page.evaluate(wayTo, name)).toBe('here');
  return {
    hasFocus,
    /** It tabs towards the control, since past the page's end the keyboard would be the browser's. */
    async press(name) {
      await soon(() => page.evaluate(wayTo, name)).not.toBe('absent');
      for (let tabs = 0; ; tabs++) {
        const way = await page.evaluate(wayTo, name);
        if (way === 'here') return keyboard.press('Enter');
        expect(tabs, name).toBeLessThan(40);
        if (way === 'back') await keyboard.down('Shift');
        await keyboard.press('Tab');
        if (way === 'back') await keyboard.up('Shift');
      }
    },
    /** Fills in a form, whose `first` field must have the keyboard by itself. */
    async enter(first, ...values) {
      await hasFocus(first);
      for (const [at, value] of values.entries()) {
        await keyboard.type(value);
        await keyboard.press(at < values.length - 1 ? 'Tab' : 'Enter');
      }
    },
  };
}

test.each(Object.keys(BROWSERS))('in %s, each page works by keyboard and is legible on a phone', async (name) => {
  const { page, setScheme } = await BROWSERS[name]();
  const { hasFocus, press, enter } = byKeyboard(page);
  // biome-ignore lint/performance/useDomNodeTextContent: What a phone hides must not count.
  const shows = (text) => soon(() => page.evaluate(() => document.body.innerText)).toContain(text);
  async function check(step, text) {
    await shows(text);
    for (const [scheme, paper] of Object.entries(PAPERS)) {
      await setScheme(scheme);
      await soon(() => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)).toBe(paper);
      await soon(() => page.evaluate(findFaults)).toEqual([]);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${scheme}-${step}.png` });
    }
  }
  async function closeDialog(opener) {
    await page.keyboard.press('Escape');
    await hasFocus(opener);
  }

  await check('sign-in', 'Sign in to Notes');
  await press('I am new here');
  await check('sign-up', 'Sign up for Notes');
  await enter('Your name', 'Ada', `${randomUUID()}@example.com`, PASSWORD);
  await enter('New passphrase', PASSPHRASE, 'correct hors');
  await check('passphrase', 'The two passphrases differ.');
  await enter('The same again', 'e');
  await check('code', 'Your recovery code');
  await press('I have saved it');
  await check('first', 'Your first notebook');
  await enter('Name', 'Home');
  // The app goes to the notebook once its name is saved, which closes any note.
  await shows('Synced');

  await press('New note');
  await enter('Title', TITLE);
  await page.keyboard.type('boots, map');
  await check('note', 'boots, map');
  await press('Delete');
  await hasFocus('Undo');
  await check('deleted', 'This note is in the trash.');
  await press('‹ Notes');
  await press('Trash');
  await check('trash', 'A deleted note stays');
  await press('Restore');
  await shows('Image');
  await press('‹ Notes');
  await press('Search');
  await page.keyboard.type('map');
  await check('list', 'boots, map');

  await press('Home');
  await press('Bring in');
  await check('notebooks', 'Its passphrase');
  await closeDialog('Home');
  await press('Account');
  await check('account', 'Passkeys');
  await closeDialog('Account');
  await press('Share');
  await press('Link for writing');
  await check('share', 'Copy');
  const link = await page.evaluate(() => document.activeElement.value);
  const bob = await app.newUser({ name: 'Bob', url: link });
  await button(bob, 'Join').click();
  await check('members', 'Bob');
  await closeDialog('Share');

  await press('Lock');
  await press('Use the recovery code');
  await check('recover', 'Recover your notes');
  await press('Use the passphrase');
  await check('unlock', 'Hello, Ada');
  await enter('Passphrase', PASSPHRASE);
  await press(TITLE);
  await openNote(bob, TITLE);
  await soon(() => textOf(bob)).toBe('boots, map');
  await typeAt(bob, 'Control+End', ', tent');
  await shows('boots, map, tent');
});
