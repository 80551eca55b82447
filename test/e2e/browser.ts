import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

const launchOptions = () => ({
  executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-gpu', '--disable-quic'],
});

/** The system's Chromium. Each of its contexts is a separate profile, which is kept in memory. */
export const launchBrowser = () => chromium.launch(launchOptions());

/** A Chromium with one new profile on disk, which is removed when it closes. */
export const launchProfileOnDisk = () => chromium.launchPersistentContext('', launchOptions());

/** Opens `url` in a new profile that can reach no other origin than its own and `alsoAt`. */
export async function openPage(browser, url, { alsoAt = undefined, ...options } = {}) {
  const context = await browser.newContext({ locale: 'en-US', ...options });
  // Actual's app would look for a newer release of itself.
  await context.route(
    ({ origin }) => origin !== new URL(url).origin && origin !== alsoAt,
    (route) => route.abort(),
  );
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  await page.goto(url);
  return page;
}

export const press = (page, name) => page.getByRole('button', { name }).first().click();
