import type { ProblemCode } from '../protocol/problem.ts';

/** The server's codes, and those that arise on the device. docs/build/client.md explains each. */
export type ErrorCode =
  | ProblemCode
  | 'invalid-argument'
  | 'offline'
  | 'token-failed'
  | 'bad-reply'
  | 'out-of-sync'
  | 'undecryptable'
  | 'unreadable-record'
  | 'edit-lost'
  | 'compaction-failed'
  | 'listener-failed'
  | 'wrong-group'
  | 'wrong-key'
  | 'wrong-passphrase'
  | 'locked-out'
  | 'recovery-code-needed'
  | 'last-manager'
  | 'keyring-conflict'
  | 'unreadable-keyring'
  | 'store-failed'
  | 'store-damaged'
  | 'store-too-new'
  | 'wiped'
  | 'closed';

/** What an edit held that could not be kept. */
export interface LostEdit {
  collection: string;
  id: string;
  fields: Record<string, unknown>;
  /** Yjs updates, and the characters that they insert. Those are known once the replica has `syncline/yjs`. */
  texts: { field: string; updates: Uint8Array[]; typed: string | undefined }[];
}

interface Details {
  edit?: LostEdit | undefined;
  status?: number | undefined;
  serverTime?: string | undefined;
  quota?: string | undefined;
  retryAfterMs?: number | undefined;
  timestamp?: string | undefined;
  cause?: unknown;
}

export class SynclineError extends Error {
  override readonly name = 'SynclineError';
  readonly code: ErrorCode;
  /** The HTTP status, if there was a reply. */
  readonly status: number | undefined;
  readonly serverTime: string | undefined;
  /** With `quota-exceeded`, the quota that was reached, such as `maxBytes` or `maxGroups`. */
  readonly quota: string | undefined;
  readonly retryAfterMs: number | undefined;
  /** The timestamp of the message that the error is about, if there is one. */
  readonly timestamp: string | undefined;
  /** With `edit-lost`. */
  readonly edit: LostEdit | undefined;

  constructor(code: ErrorCode, message: string, { cause, ...details }: Details = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    Object.assign(this, details);
  }
}

export type Report = (error: SynclineError) => void;

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is SynclineError {
  return error instanceof SynclineError && codes.includes(error.code);
}

/** Wraps any error in a `SynclineError` with `code`. A `SynclineError` is returned unchanged. */
export function withCode(code: ErrorCode, what: string, cause: unknown): SynclineError {
  if (cause instanceof SynclineError) return cause;
  // `String` gives an error's name too, which is all that some browsers' errors have.
  return new SynclineError(code, `${what}: ${String(cause).replace(/^Error: /, '')}`, { cause });
}

export const nameOf = (error: unknown) => (error as Error | undefined)?.name;

export const wrongAccount = () =>
  new SynclineError(
    'wrong-account',
    "The store holds another account's data. Wipe it, or give each account a store of its own.",
    { status: 409 },
  );

export const closedError = () => new SynclineError('closed', 'The replica has been closed.');

/** Whether the same request may succeed later. */
export function isTransient(error: unknown): error is SynclineError {
  if (!(error instanceof SynclineError)) return false;
  const { code, status } = error;
  if (status === undefined) return code === 'offline' || code === 'token-failed' || code === 'bad-reply';
  return status >= 500 || status === 408 || status === 429;
}

export function checkArgument(isValid: boolean, expectation: string): asserts isValid {
  if (!isValid) throw new SynclineError('invalid-argument', expectation);
}

/** Takes what is left of `call`'s options once the known ones are taken out. A misspelt one must not pass unnoticed. */
export function refuseUnknown(call: string, rest: object): void {
  const [name] = Object.keys(rest);
  checkArgument(name === undefined, `${call} has no option "${name}".`);
}
