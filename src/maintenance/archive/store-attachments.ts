import type { TenantDatabase } from '../../db/database.ts';
import { importChunk } from '../../groups/files/attachment-chunks.ts';
import { type Attachment, addAttachment } from '../../groups/files/attachments.ts';
import { appendChunk, countChunks } from '../../groups/files/chunks.ts';
import { MiB } from '../../protocol/limits.ts';
import type { AttachmentEntry } from './entries.ts';

const MAX_WAITING = 100;
const MAX_WAITING_BYTES = MiB;

/** Stores a staged group's attachments. Those of one chunk share commits, where each would otherwise take two. */
export async function storeAttachments(
  db: TenantDatabase,
  groupId: number,
  attachments: AsyncIterable<AttachmentEntry> | Iterable<AttachmentEntry>,
): Promise<void> {
  const waiting: { name: string; chunkBytes: number; data: Uint8Array }[] = [];
  let waitingBytes = 0;

  async function flush(): Promise<void> {
    if (waiting.length === 0) return;
    await db.bulkWrite(waitingBytes, () =>
      db.transaction(async (tx) => {
        for (const { name, chunkBytes, data } of waiting) {
          const { id } = await addAttachment(tx, groupId, name, { bytes: data.length, chunkBytes });
          await appendChunk(tx, id, 0, data);
        }
      }),
    );
    waiting.length = waitingBytes = 0;
  }

  for await (const { id: name, chunks, ...size } of attachments) {
    let stored: Attachment | undefined;
    let number = 0;
    for await (const chunk of chunks) {
      if (countChunks(size) === 1 && chunk instanceof Uint8Array) {
        waiting.push({ name, chunkBytes: size.chunkBytes, data: chunk });
        waitingBytes += chunk.length;
      } else {
        stored ??= await addAttachment(db, groupId, name, size);
        await importChunk(db, stored, number++, chunk);
      }
    }
    if (waiting.length === MAX_WAITING || waitingBytes >= MAX_WAITING_BYTES) await flush();
  }
  await flush();
}
