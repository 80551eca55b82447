/** Steps in Actual's web app. */
import { PASSWORD } from '../support/actual.ts';
import { press } from './browser.ts';

export const WELCOME = 'Welcome to Actual!';

export async function signIn(page) {
  await page.getByRole('heading', { name: /Sign in/ }).waitFor();
  await page.getByPlaceholder('Password').fill(PASSWORD);
  await press(page, 'Sign in');
}

export const dismissWelcome = (page) => press(page.getByRole('alert').filter({ hasText: WELCOME }), 'Close');
