/** Saving a keyring, on the server and in the store. */
import { unsavedFacts } from '../device.ts';
import { hasCode } from '../errors.ts';
import { putKeyring, type ServerKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { type Keyring, supersedes } from './keyring.ts';

const MAX_RACES = 8;
const MAX_FORMER = 4;

/** Runs `attempt` again whenever another device has replaced the keyring first. */
export async function despiteRaces<T>(attempt: () => Promise<T>): Promise<T> {
  for (let races = 1; ; races++) {
    try {
      return await attempt();
    } catch (error) {
      if (races >= MAX_RACES || !hasCode(error, 'keyring-changed')) throw error;
    }
  }
}

/** Stores `next`, if it follows the stored one. */
export async function keepKeyring(task: Task, next: Keyring): Promise<void> {
  const { journal, keychain } = task;
  await journal.commit(async ({ facts }) => {
    const stored = await keychain.stored();
    if (stored?.text === next.text || !supersedes(next, stored)) return unsavedFacts(task);
    const ended = stored && endedPartOf(task, stored, next);
    const formerKeys = ended ? [ended, ...(facts.formerKeys ?? [])].slice(0, MAX_FORMER) : undefined;
    return { ...unsavedFacts(task), keyring: next.text, formerKeys };
  });
  await keychain.stored(next);
  await keychain.follow();
}

/** What lets a key whose slot ends still open what the store holds. It has no salts, so an old passphrase opens nothing. */
function endedPartOf(task: Task, { header, text }: Keyring, next: Keyring): string | undefined {
  if (header.v === 1) return next.chain && text;
  if (next.header.v === 1) return undefined;
  const kept = next.header.slots;
  const { role, opened } = task.keychain;
  const mayHaveOpened = (id: string) => !role.membership || id === opened?.identity?.keys.id;
  const ended = Object.entries(header.slots).filter(([id]) => !kept[id] && mayHaveOpened(id));
  const slots = Object.fromEntries(ended.map(([id, { box, wrapped }]) => [id, { box, wrapped }]));
  return ended.length > 0 ? btoa(JSON.stringify({ ...header, slots })) : undefined;
}

/** Puts a keyring on the server, and then keeps it. */
export async function publishKeyring(task: Task, next: Keyring, replaced: ServerKeyring | undefined) {
  await task.keychain.requireNoLaterThan(next);
  const stored = await putKeyring(task, next.text, replaced);
  await keepKeyring(task, next);
  task.keychain.verdict = { tag: stored.tag };
  return stored;
}
