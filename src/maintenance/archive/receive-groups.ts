/** Stages an archive's groups. Most are small, and commits of their own would cost more than their rows, so they share them. */
import { insertKeyring } from '../../groups/keyrings/versions.ts';
import type { TenantScope } from '../../groups/scope.ts';
import { type Staging, storeLog } from '../../groups/staging.ts';
import { KiB } from '../../protocol/limits.ts';
import type { Page } from '../../protocol/page.ts';
import type { ArchiveProgress, Entry } from './entries.ts';
import { storeAttachments } from './store-attachments.ts';

type GroupEntry = Entry & { kind: 'group' };

const MAX_WAITING_GROUPS = 32;
const MAX_WAITING_BYTES = 256 * KiB;

const keyringBytesOf = ({ keyringVersions }: GroupEntry) =>
  keyringVersions.reduce((sum, { keyring }) => sum + keyring.length, 0);

interface Listeners {
  progress: ArchiveProgress | undefined;
  onStored(entry: GroupEntry, groupId: number, messages: number): void;
}

export function receiveGroups(scope: TenantScope, staging: Staging, { progress, onStored }: Listeners) {
  const { db } = scope;
  const waiting: GroupEntry[] = [];
  let waitingBytes = 0;

  async function flush(): Promise<void> {
    if (waiting.length === 0) return;
    const entries = waiting.splice(0);
    const areKeyringsSmall = entries.reduce((sum, entry) => sum + keyringBytesOf(entry), 0) <= MAX_WAITING_BYTES;
    waitingBytes = 0;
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
