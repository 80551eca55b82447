/**
 * A name is resolved to a log without a lock, so the answer may be out of date by the time that it is used. The work then
 * fails with `GroupChanged`, since every write checks the log's revision. That makes it safe to remember the answer too.
 */
import { LRUCache } from 'lru-cache';
import { upToEntries } from '../../cache-size.ts';
import { Problem } from '../../protocol/problem.ts';
import { GroupChanged } from '../../sync/state.ts';

/** Changes that come in a row take the same locks as the attempts do, so one request may lose to each of them. */
const MAX_ATTEMPTS = 10;

/** Runs `attempt`, which resolves a name and works on its log, until the log does not change between the two. */
export async function retryIfChanged<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof GroupChanged) || count === MAX_ATTEMPTS) throw error;
    }
  }
}

/** A message that the log already holds is never refused for these, so they are wrong if the log is another by now. */
export const isAboutMessages = (error: unknown) =>
  error instanceof Problem && ['clock-drift', 'quota-exceeded'].includes(error.code);

/** What the names of recent syncs stood for. */
export class KnownGroups<Group extends object> extends LRUCache<string, Group> {
  constructor() {
    super(upToEntries(10_000));
  }

  /** Runs `work` on the remembered group, or else on the one that `lookUp` finds. */
  async use<Result>(
    key: string,
    { lookUp, fits }: { lookUp(): Promise<Group>; fits?(known: Group): boolean },
    work: (group: Group, isRemembered: boolean) => Promise<Result>,
  ): Promise<Result> {
    const known = this.get(key);
    const isRemembered = known !== undefined && (fits?.(known) ?? true);
    const group = isRemembered ? known : await lookUp();
    this.set(key, group);
    try {
      return await work(group, isRemembered);
    } catch (error) {
      this.delete(key);
      // The refusal may be about a log that the name no longer stands for.
      throw isRemembered && isAboutMessages(error) ? new GroupChanged() : error;
    }
  }
}
