import { joinBytes } from '../../protocol/bytes.ts';
import { describeBytes, KiB, MAX_CONTENT_BYTES, MiB } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/page.ts';
import { isBytes } from '../bytes.ts';
import { checkArgument, SynclineError } from '../errors.ts';
import type { Change } from './change.ts';
import type { Log } from './log.ts';

/** No more appends join a save that has grown to this size. */
const SHARED_SAVE_BYTES = 8 * MiB;
/** A message of this size is never set aside for its size, so sharing one holds no write up. */
const SHARED_MESSAGE_BYTES = 15 * KiB;

/** Returns one content that stands for several. */
export type Join = (contents: Uint8Array[]) => Uint8Array;

type Writer = Pick<Log, 'journal' | 'clock' | 'keychain'>;

/** Appends that become one message, or one append that becomes several. */
interface Parcel {
  contents: Uint8Array[];
  bytes: number;
  join: Join | undefined;
  timestamps: string[];
}

interface Save {
  parcels: Parcel[];
  bytes: number;
  done: Promise<void>;
}

/** Timestamps, encrypts and saves contents. Appends that wait for the store together share one write. */
export class Appender {
  readonly #writer: Writer;
  /** The save that has not begun yet. */
  #next: Save | undefined;

  constructor(writer: Writer) {
    this.#writer = writer;
  }

  /** Saves all of the contents or none, and returns their timestamps. With `join`, a small one may share its message. */
  async append(contents: readonly Uint8Array[], join?: Join): Promise<string[]> {
    const { journal, keychain } = this.#writer;
    checkContents(contents, keychain.overhead);
    const bytes = contents.reduce((sum, { length }) => sum + length, 0);
    const save = this.#next && this.#next.bytes < SHARED_SAVE_BYTES && !journal.isClosed ? this.#next : this.#queue();
    const last = save.parcels.at(-1);
    const isSmall = contents.length === 1 && bytes <= SHARED_MESSAGE_BYTES;
    const shares = join && isSmall && last?.join === join && last.bytes + bytes <= SHARED_MESSAGE_BYTES;
    const parcel: Parcel = shares ? last : { contents: [], bytes: 0, join: isSmall ? join : undefined, timestamps: [] };
    if (!shares) save.parcels.push(parcel);
    for (const content of copyAll(contents)) parcel.contents.push(content);
    parcel.bytes += bytes;
    save.bytes += bytes;
    await save.done;
    return parcel.timestamps;
  }

  #queue(): Save {
    const parcels: Parcel[] = [];
    const close = () => {
      if (this.#next?.parcels === parcels) this.#next = undefined;
    };
    let change: Addition | undefined;
    const saved = this.#writer.journal.commit(async () => {
      close();
      // If another tab writes first, reuse the change: encrypting is slow, and the timestamps cannot collide with that
      // tab's, which has a different node id.
      if (change) return change;
      const byParcel = parcels.map(({ contents, join }) => (join && contents.length > 1 ? [join(contents)] : contents));
      if (byParcel.every(({ length }) => length === 0)) return undefined;
      change = await changeThatAdds(this.#writer, byParcel.flat());
      const timestamps = change.messages.map(({ timestamp }) => timestamp);
      let end = 0;
      for (const [index, { length }] of byParcel.entries()) {
        end += length;
        (parcels[index] as Parcel).timestamps = timestamps.slice(end - length, end);
      }
      return change;
    });
    this.#next = { parcels, bytes: 0, done: saved.finally(close) };
    return this.#next;
  }
}

type Addition = Change & { messages: Message[] };

/** Timestamps and encrypts contents, as unsent messages. It must be called inside the commit that saves them. */
export async function changeThatAdds({ journal, clock, keychain }: Writer, contents: Uint8Array[]): Promise<Addition> {
  const timestamps = clock.stamp(contents.length, journal.ledger.latest);
  const messages = await keychain.seal(
    contents.map((content, at) => ({ timestamp: timestamps[at] as string, content })),
  );
  return { messages, unsent: messages.length, lastWritten: timestamps.at(-1), clock: clock.unsavedCorrection() };
}

/** Rejects contents that the server would always refuse. */
function checkContents(contents: readonly Uint8Array[], overhead: number): void {
  checkArgument(Array.isArray(contents), 'append takes an array of Uint8Array, such as append([bytes]).');
  const notBytes = contents.findIndex((content) => !isBytes(content));
  checkArgument(notBytes < 0, `contents[${notBytes}] is not a Uint8Array. TextEncoder turns text into one.`);
  const tooLarge = contents.findIndex(({ length }) => length + overhead > MAX_CONTENT_BYTES);
  if (tooLarge < 0) return;
  const limit = describeBytes(MAX_CONTENT_BYTES - overhead);
  throw new SynclineError(
    'message-too-large',
    `contents[${tooLarge}] is over ${limit}. Split it into several messages.`,
  );
}

/** Copies the contents, since the caller may reuse its buffers at once. One shared buffer is faster than many. */
function copyAll(contents: readonly Uint8Array[]): Uint8Array[] {
  const joined = joinBytes(contents);
  let end = 0;
  return contents.map(({ length }) => {
    end += length;
    return joined.subarray(end - length, end);
  });
}
