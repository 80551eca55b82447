import { expect, test } from 'vitest';
import {
  addNote,
  button,
  openNote,
  openSecondTab,
  problems,
  setOffline,
  shownNote,
  soon,
  synced,
  syncState,
  textOf,
  titles,
  typeAt,
  useNotesApp,
} from './app.ts';

const app = useNotesApp();
const { createNotebook, anotherDevice, twoDevices } = app;

test('a note reaches the other profile as text, markup included, and the database cannot read it', async () => {
  const note = ['<script>window.ran = true</script>', '<img src="x" onerror="window.ran = true"> A bicycle 家計 🏠'];
  const { both } = await twoDevices(...note);
  for (const page of both) {
    await soon(() => page.locator('nav :is(strong, span)').allTextContents()).toEqual(note);
    expect([await page.evaluate(() => window.ran), await page.locator('#root :is(script, img)').count()]).toEqual([
      undefined,
      0,
    ]);
  }
  const rows = await app.world.sql("SELECT encode(content, 'escape') AS text FROM messages");
  expect(rows.length).toBeGreaterThanOrEqual(2);
  expect(JSON.stringify([rows, app.world.logs])).not.toMatch(/script|bicycle|editedAt/);
});

test('edits of different paragraphs are both kept, made at once or offline through a reload', async () => {
  const { laptop, phone, both } = await twoDevices('Trip', 'boots\n\nmap');
  await Promise.all([typeAt(laptop, 'Control+Home', 'Walking '), typeAt(phone, 'Control+End', ' of Skye')]);
  for (const page of both) await soon(() => textOf(page)).toBe('Walking boots\n\nmap of Skye');
  await synced(...both);

  await setOffline(true, ...both);
  await typeAt(laptop, 'Control+Home', 'Dry ');
  await typeAt(phone, 'Control+End', ', folded');
  for (const page of both) {
    await page.reload();
    await soon(() => syncState(page)).toMatch(/^Offline · \d+ changes? saved here$/);
  }
  await setOffline(false, ...both);
  for (const page of both) await soon(() => textOf(page)).toBe('Dry Walking boots\n\nmap of Skye, folded');
  await synced(...both);
});

test("another device's edits leave the caret where it is, and undo takes back only one's own", async () => {
  const { laptop, phone } = await twoDevices('Trip', 'one three');
  await laptop.locator('.cm-content').press('Control+Home');
  await laptop.keyboard.press('Control+ArrowRight');
  await typeAt(phone, 'Control+Home', '');
  // A pause between two keys would make two steps to undo.
  await phone.keyboard.insertText('zero ');
  await soon(() => textOf(laptop)).toBe('zero one three');
  await laptop.keyboard.type(' two');
  await soon(() => textOf(phone)).toBe('zero one two three');
  await phone.keyboard.press('Control+z');
  await soon(() => textOf(laptop)).toBe('one two three');
  await button(phone, 'Redo').click();
  await soon(() => textOf(laptop)).toBe('zero one two three');

  await laptop.locator('#title').press('Home');
  await phone.fill('#title', 'Trip north');
  await soon(() => laptop.inputValue('#title')).toBe('Trip north');
  await laptop.keyboard.type('Our ');
  await soon(() => phone.inputValue('#title')).toBe('Our Trip north');
});

test('a reload straight after typing keeps the last key, and the open note', async () => {
  const page = await createNotebook();
  await addNote(page, 'Older');
  await addNote(page, 'Newer');
  await openNote(page, 'Older');
  await soon(() => page.inputValue('#title')).toBe('Older');
  for (const round of [1, 2, 3]) {
    // A slow device: each save takes longer than a reload.
    await page.evaluate(() => {
      const encrypt = crypto.subtle.encrypt.bind(crypto.subtle);
      crypto.subtle.encrypt = (...args) =>
        new Promise((resolve) => setTimeout(resolve, 300)).then(() => encrypt(...args));
    });
    await typeAt(page, 'Control+End', 'last words.');
    await page.reload();
    await soon(() => shownNote(page)).toEqual(['Older', 'last words.'.repeat(round)]);
  }
});

test('a double click makes one note, and a change that lands during a click does not lose it', async () => {
  const { laptop, phone } = await twoDevices('First', 'text');
  await button(laptop, 'New note').dblclick();
  await synced(laptop);
  expect(await titles(laptop)).toEqual(['First', 'Untitled']);

  await soon(() => titles(phone)).toEqual(['First', 'Untitled']);
  await phone.locator('nav a', { hasText: 'Untitled' }).hover();
  await phone.mouse.down();
  await laptop.fill('#title', 'Second');
  await soon(() => titles(phone)).toEqual(['First', 'Second']);
  await phone.mouse.up();
  await soon(() => phone.inputValue('#title')).toBe('Second');
});

test('Undo takes back a cleared title before the text that was typed earlier, by button and by key', async () => {
  const page = await createNotebook();
  await addNote(page, 'Trip', 'boots');
  await page.fill('#title', '');
  await button(page, 'Undo').click();
  await soon(() => shownNote(page)).toEqual(['Trip', 'boots']);
  await page.locator('#title').press('Control+z');
  await soon(() => shownNote(page)).toEqual(['Trip', '']);
  await page.keyboard.press('Control+Shift+z');
  await soon(() => shownNote(page)).toEqual(['Trip', 'boots']);
  await button(page, 'Redo').click();
  await soon(() => shownNote(page)).toEqual(['', 'boots']);
});

test('the status tells a refusal, a failing server and a silent one apart, for as long as each lasts', async () => {
  const page = await createNotebook();
  await addNote(page, 'Trip');
  await synced(page);
  const { token } = (await app.tenant.request('POST', '/v1/tokens', { groups: ['another'], access: 'write' })).body;
  const swapToken = (route) =>
    route.continue({ headers: { ...route.request().headers(), authorization: `Bearer ${token}` } });
  const fail = (route) => route.fulfill({ status: 500, headers: { 'access-control-allow-origin': '*' } });
  for (const [answer, state] of [
    [swapToken, /forbidden/],
    [fail, /^The server has a problem \(500\) · 1 change saved here$/],
    [() => {}, /^The server does not answer · 1 change saved here$/],
  ]) {
    // A key that comes ten seconds after the note's last change of date would save a new date, as a second change.
    await page.locator('#title').press('s');
    await synced(page);
    await page.route('**/sync', answer);
    await typeAt(page, 'Control+End', '!');
    await soon(() => syncState(page)).toMatch(state);
    await page.unroute('**/sync');
    await page.reload();
    await synced(page);
  }
  expect([await textOf(page), await problems(page)]).toEqual(['!!!', []]);
});

test('two tabs share their notes offline, and the one left open uploads them', async () => {
  const first = await createNotebook();
  const second = await openSecondTab(first);
  await setOffline(true, first);
  await addNote(first, 'From the first');
  await addNote(second, 'From the second');
  for (const tab of [first, second]) await soon(() => titles(tab)).toEqual(['From the first', 'From the second']);

  await first.close();
  await setOffline(false, second);
  const phone = await anotherDevice(first);
  await soon(() => titles(phone)).toEqual(['From the first', 'From the second']);
});

test('the list sorts titles as people do, and a search shows where it matches', async () => {
  const page = await createNotebook();
  await addNote(page, 'Zoo 10', `Die große Straße ${'und so weiter '.repeat(20)}nach Łódź`);
  await addNote(page, 'Éclair café', 'oat milk (2)');
  await addNote(page, 'Zoo 2', 'Milk thistle, x^2');
  await addNote(page, 'apple');
  await page.getByLabel('Sort by').selectOption('Title');
  await soon(() => page.locator('nav strong').allTextContents()).toEqual(['apple', 'Éclair café', 'Zoo 2', 'Zoo 10']);

  const shown = async () => [await titles(page), await page.locator('nav mark').allTextContents()];
  for (const [search, found, marked] of [
    ['MILK', ['Zoo 2', 'Éclair café'], ['milk', 'Milk']],
    [' cafe  milk ', ['Éclair café'], ['café', 'milk']],
    ['(2', ['Éclair café'], ['(2']],
    ['^', ['Zoo 2'], ['^']],
    ['strasse', ['Zoo 10'], ['Straße']],
    ['lodz', ['Zoo 10'], ['Łódź']],
  ]) {
    await page.getByLabel('Search').fill(search);
    await soon(shown).toEqual([found, marked]);
  }
  const [mark, list] = [await page.locator('nav mark').boundingBox(), await page.locator('nav ul').boundingBox()];
  expect(mark.x + mark.width).toBeLessThan(list.x + list.width);

  await page.getByLabel('Search').fill('tea');
  await page.getByText('No note matches.').waitFor();
  await addNote(page, 'New');
  await soon(() => titles(page)).toContain('New');
});

test('a phone shows the list and a note in turn, upright or sideways', async () => {
  const page = await createNotebook({ viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true });
  for (const [width, height] of [
    [360, 640],
    [740, 340],
    [740, 340],
  ]) {
    await page.setViewportSize({ width, height });
    await addNote(page, 'Long', 'x'.repeat(300));
    expect((await page.locator('article').boundingBox()).height).toBeGreaterThan(height * 0.7);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    await button(page, '‹ Notes').tap();
    await page.locator('nav').waitFor();
    const [list, last] = [await page.locator('nav ul').boundingBox(), await page.locator('nav a').last().boundingBox()];
    expect(last.y + last.height).toBeLessThanOrEqual(list.y + list.height + 1);
  }
});
