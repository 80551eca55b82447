/** Stages an archive's groups. Most are small, and commits of their own would cost more than their rows, so they share them. */
import { sql } from '../../db/statements/statements.ts';
import { insertKeyring } from '../../groups/keyrings/versions.ts';
import type { TenantScope } from '../../groups/scope.ts';
import { type Staging, storeLog } from '../../groups/staging.ts';
import { KiB } from '../../protocol/limits.ts';
import type { Page } from '../../protocol/page.ts';
import { EMPTY_LOG } from '../../sync/state.ts';
import type { ArchiveProgress, Entry } from './entries.ts';
import { storeAttachments } from './store-attachments.ts';

type GroupEntry = Entry & { kind: 'group' };

const listTaken = sql.many('archives/list-taken', { tenantId: 'uuid', names: 'text[]' }, { name: 'text' });

const MAX_WAITING_GROUPS = 64;
const MAX_WAITING_BYTES = 256 * KiB;

const keyringBytesOf = ({ keyringVersions }: GroupEntry) =>
  keyringVersions.reduce((sum, { keyring }) => sum + keyring.length, 0);

interface Listeners {
  progress: ArchiveProgress | undefined;
  /** The tenant has a group of this name. It must read the entry to its end, or throw. */
  onTaken(entry: GroupEntry): Promise<void>;
  onStored(entry: GroupEntry, groupId: number, messages: number): void;
}

export function receiveGroups(scope: TenantScope, staging: Staging, { progress, onTaken, onStored }: Listeners) {
  const { db } = scope;
  const waiting: GroupEntry[] = [];
  let waitingBytes = 0;

  async function flush(): Promise<void> {
    if (waiting.length === 0) return;
    const offered = waiting.splice(0);
    waitingBytes = 0;
    const taken = new Set((await listTaken(db, { names: offered.map(({ name }) => name) })).map(({ name }) => name));
    for (const entry of offered) if (taken.has(entry.name)) await onTaken(entry);
    const entries = offered.filter(({ name }) => !taken.has(name));
    if (entries.length === 0) return;

    const areKeyringsSmall = entries.reduce((sum, entry) => sum + keyringBytesOf(entry), 0) <= MAX_WAITING_BYTES;
    const groupIds = await staging.addAppGroups(entries.map(({ name }) => name));
    const staged = entries.map((entry, at) => ({ entry, groupId: groupIds[at] as number }));
    const keyrings = staged.flatMap(({ entry: { keyringVersions }, groupId }) =>
      keyringVersions.map((version, at) =>
        insertKeyring.query({ groupId, ...version, replacedAt: keyringVersions[at + 1]?.createdAt }),
      ),
    );
    // A round trip holds several copies of all that it sends.
    if (!areKeyringsSmall) for (const keyring of keyrings) await db.run(keyring);
    else if (keyrings.length > 0) await db.batch(...keyrings);
    const fills = staged.map(async ({ entry, groupId }) => {
      await storeAttachments(db, groupId, entry.attachments);
      // This lets the first write guess its outcome, and so do without claiming the state row.
      scope.states.rememberRead(groupId, EMPTY_LOG);
      onStored(entry, groupId, await storeLog(scope, groupId, entry.pages, progress?.add));
    });
    // No write may still be under way when a failure ends the import.
    await Promise.allSettled(fills);
    await Promise.all(fills);
  }

  return {
    /** Reads the entry to its end, but may leave it waiting for `flush`. */
    async add(entry: GroupEntry): Promise<void> {
      waitingBytes += keyringBytesOf(entry);
      const room = entry.attachmentCount > 0 ? 0 : MAX_WAITING_BYTES - waitingBytes;
      const { pages, bytes, isWhole } = await readAhead(entry.pages, room);
      waiting.push({ ...entry, pages });
      waitingBytes += bytes;
      if (!isWhole || waiting.length === MAX_WAITING_GROUPS) await flush();
    },
    flush,
  };
}

/** Reads pages until they end or fill `room`. The `pages` of its result are all of them, read or not. */
async function readAhead(source: Entry['pages'], room: number) {
  const rest = (async function* () {
    yield* source;
  })();
  const read: Page[] = [];
  let bytes = 0;
  while (bytes < room) {
    const { done, value } = await rest.next();
    if (done) return { pages: read, bytes, isWhole: true };
    read.push(value);
    // A page keeps its whole frame in memory, which may hold far more than its messages.
    bytes += value.source.byteLength;
  }
  async function* pages() {
    yield* read.splice(0);
    yield* rest;
  }
  return { pages: pages(), bytes, isWhole: false };
}
