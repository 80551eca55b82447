/** Reads a snapshot of version 2, which is one gzipped list of writes. It gives up at the first write that is bad. */

import { Gunzip } from 'fflate';
import { joinBytes } from '../../protocol/bytes.ts';
import { parseJson } from '../bytes.ts';
import { Pacer } from '../waiting.ts';
import type { Write } from './format.ts';
import { attachUpdates, isValid, MAX_LIST_BYTES } from './parts.ts';

/** So little inflates to at most a megabyte. */
const STEP_BYTES = 1024;
/** Each value takes tens of bytes in memory, however few it takes in JSON. */
const MAX_VALUES_IN_A_WRITE = 1_000_000;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Array.from('"\\,[]{}', (sign) =>
  sign.charCodeAt(0),
);

const malformed = () => new Error('The snapshot is malformed.');

/** Finds where each element of a JSON array ends, and leaves the parsing to `JSON.parse`. */
class ListSplitter {
  readonly writes: Write[] = [];
  /** What follows the array. */
  readonly rest: Uint8Array[] = [];
  hasEnded = false;
  #element: Uint8Array[] = [];
  #depth = 0;
  #values = 0;
  #isInText = false;
  #isEscaped = false;

  push(bytes: Uint8Array): void {
    let start = 0;
    let at = 0;
    for (; at < bytes.length && !this.hasEnded; at++) {
      const byte = bytes[at];
      if (this.#isInText) {
        this.#isInText = this.#isEscaped || byte !== QUOTE;
        this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      } else if (this.#depth === 0) {
        if (byte !== OPEN_LIST) throw malformed();
        [this.#depth, start] = [1, at + 1];
      } else if (this.#depth === 1 && (byte === COMMA || byte === CLOSE_LIST)) {
        this.hasEnded = byte === CLOSE_LIST;
        this.#endElement(bytes.subarray(start, at));
        start = at + 1;
      } else if (byte === QUOTE) {
        this.#isInText = true;
      } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
        this.#depth--;
      } else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
        if (byte !== COMMA) this.#depth++;
        if (++this.#values > MAX_VALUES_IN_A_WRITE) throw malformed();
      }
    }
    (this.hasEnded ? this.rest : this.#element).push(new Uint8Array(bytes.subarray(start)));
  }

  #endElement(end: Uint8Array): void {
    const json = joinBytes([...this.#element.splice(0), end]);
    this.#values = 0;
    if (json.length === 0 && this.hasEnded && this.writes.length === 0) return;
    const write = parseJson<Write>(json);
    if (!isValid(write)) throw malformed();
    this.writes.push(write);
  }
}

export async function readGzippedSnapshot(gzipped: Uint8Array): Promise<Write[]> {
  const list = new ListSplitter();
  const pacer = new Pacer();
  let size = 0;
  const gunzip = new Gunzip((bytes) => {
    size += bytes.length;
    if (size > MAX_LIST_BYTES) throw malformed();
    list.push(bytes);
  });
  for (let at = 0; at < gzipped.length; at += STEP_BYTES) {
    gunzip.push(gzipped.subarray(at, at + STEP_BYTES), at + STEP_BYTES >= gzipped.length);
    if (pacer.isDue) await pacer.pause();
  }
  // A newline comes between the list and its text updates.
  if (!list.hasEnded || !attachUpdates(list.writes, joinBytes(list.rest).subarray(1))) throw malformed();
  return list.writes;
}
