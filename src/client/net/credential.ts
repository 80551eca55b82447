import { fromUrlSafe, parseJson } from '../bytes.ts';
import { SynclineError, wrongAccount } from '../errors.ts';

type TokenFunction = () => string | Promise<string>;
export type TokenSource = string | TokenFunction;

const KEY_PREFIX = 'slk_';
/** The operator's lists show this much of an API key, so it is no secret. */
const KEY_LABEL_LENGTH = 8;

/** All the replicas that were given one function share its call, because it may spend a refresh token that works once. */
const calls = new WeakMap<TokenFunction, { result: Promise<string>; startedAt: number }>();

export const isToken = (token: unknown): token is string => typeof token === 'string' && /^\s*[!-~]+\s*$/.test(token);

interface Claims {
  iss?: unknown;
  sub?: unknown;
  syncline?: { groups: string[] };
}

function claimsOf(token: string): Claims {
  try {
    return { ...parseJson<object>(fromUrlSafe(token.split('.')[1] as string)) };
  } catch {
    throw new SynclineError(
      'token-failed',
      'The token is neither a JWT nor an API key. It may be the text of an error page.',
    );
  }
}

/** Names the tenant and the user that a token is for. It only tells people apart, so the signature is not checked. */
export function ownerOf(token: string): string {
  if (token.startsWith(KEY_PREFIX)) return token.slice(0, KEY_LABEL_LENGTH);
  const { iss, sub } = claimsOf(token);
  return JSON.stringify([iss, sub]);
}

/** Tokens that name no user share a store, so one of them may open it only if the server would show it the group too. */
export function mayOpen(token: string, group: string): boolean {
  const { sub, syncline } = token.startsWith(KEY_PREFIX) ? {} : claimsOf(token);
  const covers = (name: string) => (name.endsWith('*') ? group.startsWith(name.slice(0, -1)) : group === name);
  return sub !== undefined || !syncline || syncline.groups.some(covers);
}

/** The app's token, which is fetched once and kept until the server refuses it. */
export class Credential {
  /** Set if the store is named after one person, whose writes must not go out under another's token. */
  owner: string | undefined;
  readonly #source: TokenSource;
  readonly #timeoutMs: number;
  #token: string | undefined;

  constructor(source: TokenSource, timeoutMs: number) {
    this.#source = source;
    this.#timeoutMs = timeoutMs;
  }

  get canRenew(): boolean {
    return typeof this.#source === 'function';
  }

  async token(): Promise<string> {
    if (this.#token !== undefined) return this.#token;
    const token = await this.#fetch();
    if (this.owner !== undefined && this.owner !== ownerOf(token)) throw wrongAccount();
    this.#token = token;
    return token;
  }

  /** Drops `refused`, unless a newer token has already taken its place. */
  forget(refused = this.#token): void {
    if (this.#token === refused) this.#token = undefined;
  }

  async #fetch(): Promise<string> {
    try {
      const value = typeof this.#source === 'function' ? await this.#call(this.#source) : this.#source;
      if (!isToken(value)) throw new Error('it did not return a token.');
      return value.trim();
    } catch (cause) {
      throw new SynclineError('token-failed', `The token function failed: ${String(cause)}`, { cause });
    }
  }

  /** A call that has outlasted the timeout may never end, so it holds up no other. */
  async #call(source: TokenFunction): Promise<string> {
    const running = calls.get(source);
    if (running && performance.now() - running.startedAt < this.#timeoutMs) return running.result;
    const call = { result: Promise.resolve(source()), startedAt: performance.now() };
    calls.set(source, call);
    return call.result.finally(() => calls.get(source) === call && calls.delete(source));
  }
}
