import { ACCOUNT_HEADER } from '../../protocol/headers.ts';
import type { Message } from '../../protocol/page.ts';
import { isSame } from '../bytes.ts';
import { hasCode, wrongAccount } from '../errors.ts';
import { getKeyring } from '../net/api.ts';
import type { Task } from '../net/retry.ts';
import { scanLog } from './pages.ts';

/**
 * The credential's tenant is not the store's. The store takes the new one only if the app says so, or if the group has
 * moved there, as by an archive.
 */
export async function changeTenant(task: Task, isAskedFor: boolean): Promise<void> {
  const { account } = task.http;
  if (!account || !(isAskedFor || (await holdsSameGroup(task, account)))) throw wrongAccount();
  await task.journal.commit(() => ({ account }));
}

/** Runs `work` again if it was refused only because the group has moved to the credential's tenant. */
export function despiteMove<T>(task: Task, work: (task: Task) => Promise<T>): Promise<T> {
  return work(task).catch(async (error) => {
    if (!hasCode(error, 'wrong-account')) throw error;
    await changeTenant(task, false);
    return work(task);
  });
}

async function holdsSameGroup(task: Task, account: string): Promise<boolean> {
  const { facts, unsent, count } = task.journal.ledger;
  const headers = { [ACCOUNT_HEADER]: account };
  if (facts.keyring !== undefined && facts.keyring === (await getKeyring(task, headers))?.keyring) return true;
  if (count === 0) return false;
  const findConfirmed = (timestamps: string[]) =>
    task.reader.find(timestamps.filter((timestamp) => !unsent.has(timestamp)));
  const readFolded = task.model.readFolded();
  for await (const page of scanLog(task, headers)) {
    const own = await findConfirmed(page.map(({ timestamp }) => timestamp));
    const isOwn = ({ timestamp, content }: Message) =>
      own.has(timestamp) && isSame((own.get(timestamp) as Message).content, content);
    if (page.some(isOwn) || (await findConfirmed(await readFolded(page))).size > 0) return true;
  }
  return false;
}
