/** A tenant's stock Actual server, which holds its bank secrets and speaks to the banks' providers. */
import { z } from 'zod';
import { Problem } from '../protocol/problem.ts';
import type { BankSyncSettings } from './settings.ts';

const TIMEOUT_MS = 10_000;
const CLAIM_PREFIX = 'syncline-tenant:';

const loggedIn = z.object({ data: z.object({ token: z.string() }) });
const validated = z.object({ data: z.object({ prefs: z.record(z.string(), z.unknown()) }) });

/** The message names no address, since a household may get to read it. */
export const bankServerFailure = (what: string, cause?: unknown) =>
  new Problem('unavailable', `The server for bank sync ${what}.`, { cause });

/** Resolves to the reply's JSON, or to undefined if it has none. */
async function ask(url: string, token: string | undefined, body?: object): Promise<unknown> {
  const response = await fetch(url, {
    method: body ? 'POST' : 'GET',
    headers: { 'content-type': 'application/json', ...(token && { 'x-actual-token': token }) },
    body: JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((cause: unknown) => {
    throw bankServerFailure('cannot be reached', cause);
  });
  return response.json().catch(() => undefined);
}

async function logIn({ url, password }: BankSyncSettings): Promise<string> {
  const reply = await ask(`${url}/account/login`, undefined, { loginMethod: 'password', password });
  const token = loggedIn.safeParse(reply).data?.data.token;
  if (token === undefined) throw bankServerFailure("refused the password, or is not Actual's");
  return token;
}

/** The accounts that have claimed the server, or undefined if it does not take the token. */
async function readClaims(url: string, token: string): Promise<string[] | undefined> {
  const prefs = validated.safeParse(await ask(`${url}/account/validate`, token)).data?.data.prefs;
  const claims = prefs && Object.keys(prefs).filter((key) => key.startsWith(CLAIM_PREFIX) && prefs[key]);
  return claims?.map((key) => key.slice(CLAIM_PREFIX.length));
}

/**
 * Resolves to a token of the server, which is `knownToken` if that still works. Its secrets are global, so it serves one
 * tenant. The server itself records which, in its preferences, since it may be known by several addresses.
 */
export async function openBankServer(
  settings: BankSyncSettings,
  accountId: string,
  knownToken?: string,
): Promise<string> {
  const { url } = settings;
  const token = knownToken ?? (await logIn(settings));
  const claim = (value: string) =>
    ask(`${url}/account/server-prefs`, token, { prefs: { [CLAIM_PREFIX + accountId]: value } });

  let claims = await readClaims(url, token);
  if (!claims && knownToken) return openBankServer(settings, accountId);
  if (claims?.length === 0) {
    // Each tenant writes a key of its own and looks again, so of two that come at once, no more than one stays.
    await claim('true');
    claims = await readClaims(url, token);
    if (claims?.length !== 1) await claim('');
  }
  if (!claims?.length) throw bankServerFailure('keeps no preferences. It needs a newer Actual');
  if (claims.length === 1 && claims[0] === accountId) return token;
  throw new Problem('already-exists', 'The server for bank sync belongs to another tenant. Each needs its own.');
}

/** For a new setting, which is refused unless it works. */
export async function claimBankServer(settings: BankSyncSettings, accountId: string): Promise<void> {
  try {
    // Syncline would forward to itself without end.
    const info = JSON.stringify(await ask(`${settings.url}/info`, undefined));
    if (info?.includes('"syncline"')) throw bankServerFailure('is a Syncline, not a stock Actual server');
    await openBankServer(settings, accountId);
  } catch (error) {
    if (!(error instanceof Problem && error.code === 'unavailable')) throw error;
    throw new Problem('invalid-request', `bankSync: ${error.message}`, { cause: error.cause });
  }
}
