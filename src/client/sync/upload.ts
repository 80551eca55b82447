import type { Message } from '../../protocol/page.ts';
import { SynclineError } from '../errors.ts';
import { retrying, type Task } from '../net/retry.ts';
import { isLarge, mayBeDueToSize, sizeOf, sizeOfAll } from './pages.ts';

export interface Destination {
  send(page: Message[], leftToUpload: number): Promise<void>;
  /** Makes requests without messages, until all is downloaded. */
  download(): Promise<void>;
}

export interface Load {
  messages: readonly Message[];
  /** If so, a large message gets one try, not two. */
  hasFailedBefore?: boolean;
  /** Whether a message still has to go when its turn comes. Another tab may have sent it. */
  isWanted(message: Message): boolean;
  /** Takes messages that were refused for their own sake. The others go on. */
  setAside(messages: readonly Message[], refusal: SynclineError): void;
}

/** Cuts messages into pages, and finds the ones that keep a page from getting through. */
export class Upload {
  readonly #task: Task;
  readonly #destination: Destination;
  readonly #load: Load;
  #queue: readonly Message[];
  /** The current page is the wanted part of the queue up to here. */
  #end = 0;
  #page: Message[] = [];
  #mostMessages: number;
  /** A large message that has failed once on its own. */
  #suspect: Message | undefined;
  /** Looked up at the first refusal. From then on a batch shares no page, so that it is refused whole. */
  #batches: Map<Message, Message[]> | undefined;

  constructor(task: Task, destination: Destination, load: Load) {
    this.#task = task;
    this.#destination = destination;
    this.#load = load;
    this.#queue = load.messages;
    this.#mostMessages = task.settings.pageSize;
  }

  /** Uploads, and downloads to the end of the log. Returns a refusal that no other page would have escaped. */
  async run(): Promise<SynclineError | undefined> {
    let refusal: SynclineError | undefined;
    while (this.#queue.length > 0 && !refusal) {
      try {
        await retrying(this.#task, this.#sendPage, (error) => !this.#mayBeTooLargeAlone(error));
        this.#queue = this.#queue.slice(this.#end);
      } catch (error) {
        if (this.#page.length === 0 || !(error instanceof SynclineError)) throw error;
        refusal = await this.#recover(error);
      }
    }
    await this.#destination.download();
    return refusal;
  }

  readonly #sendPage = async (): Promise<void> => {
    const { journal, settings, uploadBytes } = this.#task;
    await journal.refresh();
    const first = this.#queue[0] as Message;
    const batch = this.#batches?.get(first);
    const last = Math.min(this.#queue.length, batch ? settings.pageSize : this.#mostMessages);
    let bytes = sizeOf(first);
    for (this.#end = 1; this.#end < last; this.#end++) {
      const next = this.#queue[this.#end] as Message;
      bytes += sizeOf(next);
      if (bytes > uploadBytes.current || this.#batches?.get(next) !== batch) break;
    }
    this.#page = this.#queue.slice(0, this.#end).filter(this.#load.isWanted);
    try {
      await this.#destination.send(this.#page, this.#queue.length - this.#end);
    } catch (error) {
      if (this.#page.length > 1 && mayBeDueToSize(error)) uploadBytes.failed(sizeOfAll(this.#page));
      throw error;
    }
    if (bytes > uploadBytes.current && this.#page.length === this.#end) uploadBytes.succeeded();
  };

  async #recover(error: SynclineError): Promise<SynclineError | undefined> {
    const page = this.#page;
    if (error.code === 'quota-exceeded' && error.quota !== 'maxGroups') {
      await this.#sendWhatFits(error);
    } else if (error.status === 413 && page.length > 1) {
      this.#task.uploadBytes.failed(sizeOfAll(page));
    } else if (this.#mayBeTooLargeAlone(error) && page[0] !== this.#suspect && !this.#load.hasFailedBefore) {
      // If a request without the message fails too, the link is down and this throws.
      await this.#destination.download();
      this.#suspect = page[0];
    } else if (error.status === 413 || this.#mayBeTooLargeAlone(error)) {
      const unitOf = await this.#units();
      this.#setAside(unitOf(page[0] as Message), tooLarge(page, error));
    } else if (error.code === 'forbidden') {
      this.#setAside(this.#queue, error);
    } else if (error.status === 400 || error.status === 403) {
      return error;
    } else {
      throw error;
    }
    return undefined;
  }

  #mayBeTooLargeAlone(error: SynclineError): boolean {
    return this.#page.length === 1 && isLarge(this.#page) && mayBeDueToSize(error);
  }

  /** Returns a function that gives all the messages which stand or fall with one. */
  async #units(): Promise<(message: Message) => Message[]> {
    this.#batches ??= await this.#task.model.findBatches(this.#load.messages);
    return (message) => this.#batches?.get(message) ?? [message];
  }

  #setAside(messages: readonly Message[], refusal: SynclineError): void {
    const refused = new Set(messages);
    this.#load.setAside(messages, refusal);
    this.#queue = this.#queue.filter((message) => !refused.has(message));
  }

  /** Smallest first, in pages that halve. Once one message or batch does not fit, none of its size or more will. */
  async #sendWhatFits(refusal: SynclineError): Promise<void> {
    const page = this.#page;
    const unitOf = await this.#units();
    const weigh = (message: Message) => sizeOfAll(unitOf(message));
    const first = page[0] as Message;
    if (page.every((message) => unitOf(first).includes(message))) {
      this.#setAside(
        this.#queue.filter((message) => weigh(message) >= weigh(first)),
        refusal,
      );
    } else {
      this.#mostMessages = Math.ceil(page.length / 2);
    }
    this.#queue = [...this.#queue].sort((a, b) => weigh(a) - weigh(b));
  }
}

/** A browser hides a proxy's 413 from another origin, so its error alone would blame the network. */
function tooLarge(page: Message[], cause: SynclineError): SynclineError {
  const detail = `A message of ${sizeOfAll(page)} bytes does not get through, and is set aside. ${cause.message}`;
  return new SynclineError(cause.code, detail, { status: cause.status, timestamp: page[0]?.timestamp, cause });
}
