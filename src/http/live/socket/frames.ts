/** What travels over the live socket, and the reasons for which the server closes it. */
import { z } from 'zod';
import { KiB } from '../../../protocol/limits.ts';
import type { ProblemCode } from '../../../protocol/problem.ts';
import type { Change } from '../../../sync/feed/feed.ts';

/** Room for any token that fits in a request's headers, and a group's name. */
export const MAX_FRAME_BYTES = 20 * KiB;
export const UNWATCHED_MS = 5000;

export interface Closing {
  code: number;
  /** The protocol allows 123 bytes. */
  reason: string;
}

export const CLOSINGS = {
  stopping: { code: 1001, reason: 'The server is stopping. Connect again in a moment.' },
  binary: { code: 1003, reason: 'Send JSON in text frames, not binary ones.' },
  unwatched: { code: 1008, reason: `The socket had no accepted watch for ${UNWATCHED_MS / 1000} s.` },
  crowded: { code: 1013, reason: 'Too many sockets have no accepted watch. Connect again later.' },
} satisfies Record<string, Closing>;

const malformed = (reason: string): Closing => ({ code: 1007, reason });

const id = z.int('"id" must be a safe integer.');

const clientFrame = z.discriminatedUnion(
  'type',
  [
    z.object({
      type: z.literal('watch'),
      id,
      group: z.string('"group" must be a string.'),
      token: z.string('"token" must be a string.'),
      messages: z.boolean('"messages" must be true or false.').default(false),
    }),
    z.object({ type: z.literal('unwatch'), id }),
  ],
  'A frame must be an object whose "type" is "watch" or "unwatch".',
);

export type ClientFrame = z.infer<typeof clientFrame>;
export type WatchFrame = Extract<ClientFrame, { type: 'watch' }>;

export type ServerFrame =
  | ({ type: 'change'; id: number; group: string } & Change)
  | {
      type: 'ended';
      id: number;
      status: number;
      code: ProblemCode;
      detail: string;
      retryAfterSeconds: number | undefined;
    }
  | { type: 'heartbeat' };

/** No reason repeats any of the text, which may hold a token. */
export function parseFrame(text: string): ClientFrame | Closing {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return malformed('A frame is not valid JSON.');
  }
  const { data, error } = clientFrame.safeParse(value);
  return data ?? malformed(error.issues[0]?.message ?? 'A frame is malformed.');
}
