/** Folds messages into a table. The records that an app sees, a compaction and a repair each have a fold of their own. */
import type { Message } from '../../protocol/page.ts';
import type { Cipher, PlainMessage } from '../keys/cipher.ts';
import type { Log } from '../log/log.ts';
import { Pacer, throwIfAborted } from '../waiting.ts';
import { Decoder, openInBatches, type Unit } from './decoder.ts';
import type { RecordKey, Write } from './format.ts';
import { readGzippedSnapshot } from './gzipped-snapshot.ts';
import { END_OF_TIME, Page } from './page.ts';
import { ONE_LIST } from './parts.ts';
import { Table } from './table.ts';

const RELEASE_AFTER_PAGES = 16;

/** A record that has changed, and whether by a deletion or a text edit. */
export type Changed = RecordKey & Pick<Write, 'delete' | 'trash' | 'restore' | 'text'>;

/** `changes` is undefined if the unit cannot be read. */
export type OnUnit = (unit: Unit, changes: Changed[] | undefined) => void;

interface Piece {
  page?: Page;
  /** Throws if the page is malformed. */
  read(): Write[];
}

/** Yields a snapshot, page by page. Throws if it is malformed or from a newer client. */
export async function* readSnapshot({ snapshot }: Unit): AsyncGenerator<Piece> {
  if (!snapshot?.body) throw new Error('The snapshot has an unknown version.');
  if (snapshot.version === ONE_LIST) {
    const writes = await readGzippedSnapshot(snapshot.body);
    for (let at = 0; at < writes.length; at += 1000) yield { read: () => writes.slice(at, at + 1000) };
    return;
  }
  for (const page of Page.split(snapshot.body)) {
    yield { page, read: () => page.check() };
    page.release();
  }
}

type Source = Pick<Log, 'withdrawals' | 'checkedSnapshots'>;

export class Fold {
  table = new Table();
  /** Whether to leave out what a compaction has dropped from the trash. Then the order of writes matters. */
  skipsEmptied = false;
  readonly decoder = new Decoder();
  readonly #log: Source | undefined;
  readonly #signal: AbortSignal | undefined;

  /** What `log` has withdrawn is left out, also where a snapshot has folded it. */
  constructor(log?: Source, signal?: AbortSignal) {
    this.#log = log;
    this.#signal = signal;
  }

  /** Each unit shows whole. `beforePause` is called whenever the page is about to get a turn. */
  async add(messages: readonly PlainMessage[], onUnit: OnUnit, beforePause?: () => void): Promise<void> {
    const pacer = new Pacer(this.#signal);
    for (const message of messages) {
      const unit = this.#log?.withdrawals.has(message.timestamp) ? undefined : this.decoder.take(message);
      if (unit?.snapshot) {
        beforePause?.();
        const changes = await this.#addSnapshot(unit).catch(() => undefined);
        throwIfAborted(this.#signal);
        onUnit(unit, changes);
      } else if (unit) {
        onUnit(
          unit,
          unit.writes?.filter(
            (write) => this.#stands(write) && this.table.apply(unit.timestamp, write, this.skipsEmptied),
          ),
        );
      }
      if (!pacer.isDue) continue;
      beforePause?.();
      await pacer.pause();
    }
  }

  /** Leaves out what `cipher` does not open. */
  async addSealed(cipher: Cipher, messages: readonly Message[], onUnit: OnUnit): Promise<void> {
    throwIfAborted(this.#signal);
    for await (const opened of openInBatches(cipher, messages)) await this.add(opened, onUnit);
  }

  readonly #stands = ({ at }: Write): boolean => !at || !this.#log?.withdrawals.has(at);

  /** It works on a copy, since a snapshot takes many tasks, and may turn out to be malformed. */
  async #addSnapshot(unit: Unit): Promise<Changed[]> {
    const table = this.table.copy();
    const pacer = new Pacer(this.#signal);
    const changes: Changed[] = [];
    const log = this.#log;
    const name = unit.parts.join();
    let merged = 0;
    for await (const { page, read } of readSnapshot(unit)) {
      await pacer.pause();
      // A compaction leaves the pages as they were in which no record has changed.
      if (page && table.holds(page)) continue;
      const isSound = log?.checkedSnapshots.has(name) && log.withdrawals.understood.size === 0;
      const writes = isSound ? undefined : read();
      if (page && (writes ?? []).every(this.#stands) && table.adopt(page)) {
        for (const id of page.ids) changes.push({ collection: page.collection, id });
        continue;
      }
      for (const write of (writes ?? read()).filter(this.#stands)) {
        const { collection, id, text, trash, restore } = write;
        if (table.apply(text ? END_OF_TIME : unit.timestamp, write, this.skipsEmptied))
          changes.push({ collection, id, text, trash, restore, delete: write.delete });
        if (pacer.isDue) await pacer.pause();
      }
      // Both lists of pages are in much the same order, so what this one had decoded is of little use to the next.
      if (++merged % RELEASE_AFTER_PAGES === 0) table.release();
    }
    log?.checkedSnapshots.add(name);
    this.table = table;
    return changes;
  }
}
