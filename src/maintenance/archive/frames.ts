/**
 * An archive is a signature, a version and frames. A frame is a type (1 byte), a length (4), a payload and
 * a checksum (32), which covers the checksum before it too, so no frame can be dropped, repeated or moved.
 * docs/reference/formats.md describes the format.
 */
import { createHash } from 'node:crypto';
import { KiB, MiB } from '../../protocol/limits.ts';

const SIGNATURE = Buffer.from('SYNCLINE');
/** Each version only adds to the one before, so one reader opens them all. */
const VERSION = 3;
const START_BYTES = SIGNATURE.length + 4;
const HEAD_BYTES = 5;
const CHECKSUM_BYTES = 32;
/** Room for the largest message that any route stores. */
const MAX_PAYLOAD_BYTES = 33 * MiB;
/** A frame's length may be damaged, so it gets no more room than this until this much of it has arrived. */
const FIRST_ROOM_BYTES = MiB;
const WRITE_BYTES = 64 * KiB;

export interface Frame {
  /** One letter. */
  type: string;
  payload: Uint8Array;
}

export interface ReadFrame extends Frame {
  /** The archive's. */
  version: number;
}

const FAULTS = {
  'not-an-archive': 'The file is not a Syncline archive',
  'unknown-version': 'The archive has a format that this Syncline cannot read',
  'cut-off': 'The archive is cut off',
  altered: 'The archive was altered',
  malformed: 'The archive is malformed',
};

export class ArchiveError extends Error {
  override readonly name = 'ArchiveError';
  readonly fault: keyof typeof FAULTS;

  constructor(fault: keyof typeof FAULTS, detail: string) {
    super(`${FAULTS[fault]}: ${detail.replace(/\.$/, '')}.`);
    this.fault = fault;
  }
}

/** `what` is sound as far as this Syncline can tell, but to skip it would lose data. */
export function tooNew(what: string): ArchiveError {
  return new ArchiveError('unknown-version', `${what}. Import it with a newer Syncline`);
}

function checksumOf(previous: Uint8Array, head: Uint8Array, payload: Uint8Array): Buffer {
  return createHash('sha256').update(previous).update(head).update(payload).digest();
}

export async function* encodeFrames(frames: AsyncIterable<Frame> | Iterable<Frame>): AsyncGenerator<Uint8Array, void> {
  let previous: Buffer = Buffer.concat([SIGNATURE], START_BYTES);
  previous.writeUInt32BE(VERSION, SIGNATURE.length);
  yield previous;
  // Most frames are tiny, and a write for each would cost more than all else that an export does.
  const gathered: Uint8Array[] = [];
  let gatheredBytes = 0;
  for await (const { type, payload } of frames) {
    // What could not be read back must not be written.
    if (payload.length > MAX_PAYLOAD_BYTES) throw new Error(`A frame of ${payload.length} bytes is too large.`);
    const head = Buffer.alloc(HEAD_BYTES, type);
    head.writeUInt32BE(payload.length, 1);
    previous = checksumOf(previous, head, payload);
    gathered.push(head, payload, previous);
    gatheredBytes += HEAD_BYTES + payload.length + CHECKSUM_BYTES;
    if (gatheredBytes < WRITE_BYTES) continue;
    // A large payload is not copied.
    yield* payload.length < WRITE_BYTES
      ? [Buffer.concat(gathered)]
      : [Buffer.concat(gathered.slice(0, -2)), payload, previous];
    gathered.length = gatheredBytes = 0;
  }
  if (gatheredBytes > 0) yield Buffer.concat(gathered);
}

/** Yields a frame only after its checksum has passed. */
export async function* decodeFrames(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<ReadFrame, void> {
  const take = byteTaker(chunks);
  let previous = await take(START_BYTES);
  const version = readVersion(previous);

  for (let at = START_BYTES; ; ) {
    const cutOff = () => new ArchiveError('cut-off', `it ends inside the frame at byte ${at}`);
    const head = await take(HEAD_BYTES);
    if (head.length === 0) return;
    if (head.length < HEAD_BYTES) throw cutOff();
    const length = head.readUInt32BE(1);
    if (length > MAX_PAYLOAD_BYTES) throw new ArchiveError('altered', `the frame at byte ${at} claims ${length} bytes`);

    const payload = await take(length);
    const checksum = await take(CHECKSUM_BYTES);
    if (checksum.length < CHECKSUM_BYTES) throw cutOff();
    if (!checksum.equals(checksumOf(previous, head, payload))) {
      throw new ArchiveError('altered', `the frame at byte ${at} fails its checksum`);
    }
    yield { type: head.toString('latin1', 0, 1), payload, version };
    previous = checksum;
    at += HEAD_BYTES + length + CHECKSUM_BYTES;
  }
}

function readVersion(start: Buffer): number {
  if (!SIGNATURE.equals(start.subarray(0, SIGNATURE.length))) {
    throw new ArchiveError('not-an-archive', `it does not start with ${SIGNATURE}`);
  }
  if (start.length < START_BYTES) throw new ArchiveError('cut-off', 'it ends inside its version');
  const version = start.readUInt32BE(SIGNATURE.length);
  if (version === 0) throw new ArchiveError('altered', 'its version is 0');
  if (version > VERSION) throw tooNew(`its version is ${version}, and the highest known is ${VERSION}`);
  return version;
}

/** The function that it returns gives the next `length` bytes, or fewer at the end. */
function byteTaker(chunks: AsyncIterable<Uint8Array>): (length: number) => Promise<Buffer> {
  const iterator = chunks[Symbol.asyncIterator]();
  let rest: Uint8Array = new Uint8Array(0);
  return async (length) => {
    let taken = Buffer.allocUnsafe(Math.min(length, FIRST_ROOM_BYTES));
    for (let filled = 0; filled < length; ) {
      if (rest.length === 0) {
        const next = await iterator.next();
        if (next.done) return taken.subarray(0, filled);
        rest = next.value;
      }
      const part = rest.subarray(0, length - filled);
      if (filled + part.length > taken.length) {
        const first = taken;
        taken = Buffer.allocUnsafe(length);
        first.copy(taken, 0, 0, filled);
      }
      taken.set(part, filled);
      filled += part.length;
      rest = rest.subarray(part.length);
    }
    return taken;
  };
}
