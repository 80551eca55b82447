/** Saves the messages that a watch has carried, in place of a sync. */
import type { CarriedPage } from '../../protocol/carried-page.ts';
import { KEYRING_HEADER, NO_KEYRING } from '../../protocol/headers.ts';
import type { Message } from '../../protocol/page.ts';
import { fromBase64 } from '../bytes.ts';
import type { Ledger } from '../log/ledger.ts';
import { isCanonical } from '../log/wire.ts';
import type { GroupSummary } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { changeOf, differenceOf } from './exchange.ts';

export const isHeld = (ledger: Ledger, summary: GroupSummary) => !differenceOf(ledger, summary);

/**
 * Takes each page that continues from the store's cursor under the device's keyring, and leaves out any other. Resolves to
 * false if the device has met something that it cannot read.
 */
export async function saveCarried({ journal, keychain, inbox }: Task, pages: readonly CarriedPage[]): Promise<boolean> {
  const skipped = inbox.skipped.size;
  await journal.commit(async ({ facts }) => {
    const tag = (await keychain.headers())[KEYRING_HEADER];
    const messages: Message[] = [];
    let { cursor } = facts;
    for (const page of pages) {
      if (page.after !== cursor || (page.keyringTag ?? NO_KEYRING) !== tag) continue;
      messages.push(...page.messages.map(toMessage));
      cursor = page.cursor;
    }
    return cursor ? changeOf(journal, messages, cursor) : undefined;
  });
  await inbox.drained();
  return inbox.skipped.size <= skipped && !(await keychain.keyMismatch());
}

function toMessage({ timestamp, content, isEncrypted }: CarriedPage['messages'][number]): Message {
  if (!isCanonical(timestamp)) throw new Error('A carried timestamp is malformed.');
  return { timestamp, content: fromBase64(content), isEncrypted: isEncrypted === true };
}
