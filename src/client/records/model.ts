import type { Message } from '../../protocol/page.ts';
import type { Log } from '../log/log.ts';
import type { Model, SnapshotRequest } from '../sync/model.ts';
import type { Outbox } from '../sync/outbox.ts';
import { findBatches } from './decoder.ts';
import { findLost } from './replaced.ts';
import { foldedReader, takeSnapshot } from './snapshot.ts';
import type { TextMerging, UnsentMerger } from './text.ts';

/** Reads a replica's messages as records, for its syncs. It works whether or not the app has opened the records. */
export class RecordModel implements Model {
  /** Without it, text is passed on as it is. */
  text: TextMerging | undefined;
  readonly #log: Log;
  #merger: UnsentMerger | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  findBatches = (messages: readonly Message[]) => findBatches(this.#log.keychain, messages);
  mergeUnsent = async (outbox: Outbox) => {
    this.#merger ??= this.text?.mergerFor(this.#log);
    await this.#merger?.run(outbox);
  };
  findLost = (isOnServer: (message: Message) => boolean, signal: AbortSignal) =>
    findLost(this.#log, isOnServer, signal);
  snapshot = (request: SnapshotRequest) => takeSnapshot(this.#log, request, this.text);
  readFolded = () => foldedReader(this.#log);
}
