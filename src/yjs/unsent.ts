/** Each keystroke is saved at once, as a message of its own. Before an upload, those of one text become one. */

import { changeThatAdds } from '../client/log/append.ts';
import type { Change } from '../client/log/change.ts';
import type { Log } from '../client/log/log.ts';
import { Decoder, textKeyOf } from '../client/records/decoder.ts';
import { entryOf, type Write } from '../client/records/format.ts';
import { encodeBatch } from '../client/records/parts.ts';
import { Text, type TextEdit } from '../client/records/text.ts';
import type { Outbox } from '../client/sync/outbox.ts';
import type { Message } from '../protocol/page.ts';
import { merge } from './updates.ts';

interface UnsentEdit {
  write: Write;
  parts: Message[];
}

export class TextMerger {
  readonly #log: Log;
  /** Unsent messages that are no text, so that a long outbox is not decrypted again by every sync. */
  #others = new Set<string>();

  constructor(log: Log) {
    this.#log = log;
  }

  async run(outbox: Outbox): Promise<void> {
    const { journal } = this.#log;
    if (journal.ledger.unsent.size < 2) return this.#others.clear();
    await journal.commit(async () => {
      const mergeable: UnsentEdit[][] = [];
      for (const edits of await this.#editsByText()) {
        const parts = edits.flatMap((edit) => edit.parts);
        const refusal = outbox.reasonToWait((parts[0] as Message).timestamp);
        const unrefused = parts.filter(({ timestamp }) => !outbox.has(timestamp));
        // Later edits may depend on one that is set aside, so they wait with it.
        if (refusal && unrefused.length > 0) outbox.setAside(unrefused, refusal);
        if (!refusal && edits.length > 1) mergeable.push(edits);
      }
      return mergeable.length > 0 ? this.#replace(mergeable) : undefined;
    });
  }

  async #editsByText(): Promise<Iterable<UnsentEdit[]>> {
    const { journal, keychain } = this.#log;
    const { ledger } = journal;
    const byText = new Map<string, UnsentEdit[]>();
    this.#others = new Set([...this.#others].filter((timestamp) => ledger.unsent.has(timestamp)));
    const candidates = ledger.unsentMessages().filter(({ timestamp }) => !this.#others.has(timestamp));
    for await (const unit of new Decoder().open(keychain, candidates)) {
      const [key, write] = [textKeyOf(unit), unit.writes?.[0]];
      const parts = unit.parts.map((timestamp) => ledger.unsent.get(timestamp) as Message);
      if (key && write) entryOf(byText, key, () => []).push({ write, parts });
      else for (const part of unit.parts) this.#others.add(part);
    }
    return byText.values();
  }

  /** The merged edits take new timestamps, since the server may have stored the old ones and its reply been lost. */
  async #replace(texts: UnsentEdit[][]): Promise<Change> {
    const contents = texts.flatMap((edits) => encodeBatch([mergeWrites(edits.map(({ write }) => write))]));
    const withdrawn = texts.flat().flatMap(({ parts }) => parts.map(({ timestamp }) => timestamp));
    return { withdrawn, isMerge: true, ...(await changeThatAdds(this.#log, contents)) };
  }
}

function mergeWrites(writes: Write[]): Write {
  const first = writes[0] as Write & { text: TextEdit };
  const text = new Text(first.text.field, '');
  for (const write of writes) text.add(write.text as TextEdit);
  return { ...first, text: { ...text.whole(), updates: [merge(text.updates)] } };
}
