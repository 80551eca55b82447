/** Text that merges. Its updates are opaque here, and only `syncline/yjs` reads them. */
import type { Log } from '../log/log.ts';
import type { Outbox } from '../sync/outbox.ts';

/** The edits that one writer numbered from `from`, up to and without `to`. */
export type Run = [writer: string, from: number, to: number];

export interface TextEdit<Update = Uint8Array> {
  field: string;
  /** Which edits the updates stand for. By these, a device without Yjs can tell whether a log has an edit. */
  edits: Run[];
  updates: Update[];
}

export interface UnsentMerger {
  run(outbox: Outbox): Promise<void>;
}

/** What `syncline/yjs` knows of updates. Without it, text is passed on as it is. */
export interface TextMerging {
  /** Returns a text that gives the same document, and holds nothing that was deleted from it. */
  fold(text: Text): Text;
  /** Folding takes time with the whole text, so this leaves it as it is until the later updates are a good part of that. */
  foldIfGrown(text: Text): Text;
  /** Returns what makes one message of each text's unsent edits, before an upload. */
  mergerFor(log: Log): UnsentMerger;
  /** The characters that the updates insert. */
  typed(updates: Uint8Array[]): string;
}

const isRun = ([writer, from, to]: Run) => typeof writer === 'string' && from >= 0 && to > from;

export const isValidEdit = ({ field, edits }: TextEdit) => typeof field === 'string' && edits.every(isRun);

/** The edits of one field that were made after the same deletion. Their order and any repeats make no difference. */
export class Text {
  readonly field: string;
  readonly since: string;
  readonly updates: Uint8Array[] = [];
  readonly #runs = new Map<string, Run[]>();

  constructor(field: string, since: string) {
    this.field = field;
    this.since = since;
  }

  has(edits: readonly Run[]): boolean {
    return edits.every(([writer, from, to]) => this.#runs.get(writer)?.some((run) => run[1] <= from && to <= run[2]));
  }

  /** Returns whether the edit added anything. */
  add({ edits, updates }: TextEdit): boolean {
    if (this.has(edits)) return false;
    for (let [writer, from, to] of edits) {
      const apart: Run[] = [];
      for (const run of this.#runs.get(writer) ?? []) {
        if (run[1] > to || run[2] < from) apart.push(run);
        else [from, to] = [Math.min(from, run[1]), Math.max(to, run[2])];
      }
      this.#runs.set(writer, [...apart, [writer, from, to]]);
    }
    for (const update of updates) this.updates.push(update);
    return true;
  }

  get bytes(): number {
    return this.updates.reduce((sum, { length }) => sum + length, 0);
  }

  /** One edit that stands for them all. */
  whole(): TextEdit {
    return { field: this.field, edits: [...this.#runs.values()].flat(), updates: this.updates };
  }
}
