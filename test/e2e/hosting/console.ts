/** The console in Chromium. With SCREENSHOTS naming a folder, the tests leave pictures there. */
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { ADMIN_TOKEN } from '../../support/server.ts';
import { launchBrowser, openPage, press } from '../browser.ts';

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  async function open(url, options) {
    const page = await openPage(browser, url, options);
    onTestFinished(() => page.context().close());
    return page;
  }

  /** Signs in, and fails the test if the page crashes, breaks its policy or asks another server for anything. */
  async function openConsole(url, { tenant = undefined, ...options } = {}) {
    const page = await open(`${url}/admin/console${tenant ? `/#/tenants/${tenant}` : ''}`, options);
    const faults = [];
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on('console', (line) => /Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on('request', (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
    onTestFinished(() => expect(faults).toEqual([]));
    await page.reload();
    await page.getByLabel('Admin token').fill(` ${ADMIN_TOKEN} `);
    await press(page, 'Sign in');
    await page.getByRole('heading', { name: tenant ?? 'Tenants', exact: true }).waitFor();
    return page;
  }
  return { open, openConsole };
}

export const section = (page, name) => page.getByRole('region', { name });

/** Presses an action's button, fills in its dialog, and goes ahead. */
export async function begin(place, button, confirm, fields = {}) {
  const dialog = (place.page?.() ?? place).getByRole('dialog');
  await press(place, button);
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await press(dialog, confirm);
  return dialog;
}

/** Also waits for the action's end, since the dialog's own words may match those that a test looks for next. */
export async function act(...steps) {
  const dialog = await begin(...steps);
  await dialog.locator('[aria-busy=true]').waitFor({ state: 'detached' });
  return dialog;
}

export async function picture(page, name, fullPage = true) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage });
}

/** On a desktop and on a phone, where nothing may stick out. */
export async function pictures(page, name, fullPage = true) {
  // A page's words can be found before its style sheet has come.
  await page.waitForLoadState();
  const desktop = page.viewportSize();
  await picture(page, name, fullPage);
  await page.setViewportSize({ width: 390, height: 844 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(390);
  await picture(page, `${name}-390`, fullPage);
  await page.setViewportSize(desktop);
}
