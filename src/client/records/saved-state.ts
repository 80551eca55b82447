/**
 * A table in the store, so that a launch replays nothing. Its blobs are sealed: a manifest, the changed rows, and then the
 * pages, a few to a blob. It is derived from the log, and is made again from that if anything is wrong with it.
 */
import { joinBytes } from '../../protocol/bytes.ts';
import { KiB } from '../../protocol/limits.ts';
import type { Message } from '../../protocol/page.ts';
import { parseJson, randomId, utf8 } from '../bytes.ts';
import type { Cipher } from '../keys/cipher.ts';
import type { Blobs } from '../store/blobs.ts';
import type { Place } from './collection.ts';
import { Page } from './page.ts';
import { type Entry, writePages } from './page-writer.ts';
import { Table } from './table.ts';

const VERSION = 1;
const BLOB_BYTES = 700 * KiB;
/** Takes the place of a message's timestamp as associated data, and no timestamp looks like it. */
const labelOf = (id: string) => `state ${id}`;

interface Manifest {
  v: number;
  /** For each further blob, the random id that it is sealed with. */
  ids: string[];
  /** For each changed row, in order, the place of the row that it stands in for. */
  places: Place[];
  /** The messages that the table does not stand for, though its place in the log is past them. */
  pending: string[];
}

/** A blob of pages that is in the store. */
export interface Bundle {
  blob: string;
  id: string;
  pages: Page[];
}

export interface Saved {
  /** What the store's entry names. */
  blobs: string[];
  bundles: Bundle[];
}

interface Shelf {
  blobs: Blobs;
  cipher: Cipher & { isPlain: boolean };
}

async function read({ blobs, cipher }: Shelf, blob: string | undefined, id: string): Promise<Uint8Array> {
  const content = blob && (await blobs.get(blob));
  const [plain] = content ? await cipher.open([{ timestamp: labelOf(id), isEncrypted: !cipher.isPlain, content }]) : [];
  if (!plain) throw new Error('The saved state is damaged, or has another key.');
  return plain;
}

/** Resolves to undefined if it cannot be used. `known` are bundles that need not be read again. */
export async function loadState(shelf: Shelf, blobs: string[], known: readonly Bundle[]) {
  try {
    const { v, ids, places, pending } = parseJson<Manifest>(await read(shelf, blobs[0], 'manifest'));
    if (v !== VERSION) return undefined;
    const load = async (id: string, at: number): Promise<Bundle> => {
      const blob = blobs[at + 1] as string;
      return (
        known.find((bundle) => bundle.blob === blob) ?? {
          blob,
          id,
          pages: [...Page.split(await read(shelf, blob, id))],
        }
      );
    };
    const [changed, ...bundles] = await Promise.all(ids.map(load));
    const table = new Table();
    for (const { pages } of bundles) for (const page of pages) table.collection(page.collection).pages.push(page);
    let next = 0;
    for (const page of changed?.pages ?? [])
      for (const [row, id] of page.ids.entries())
        table.collection(page.collection).change(id, page.rowAt(row), places[next++] as Place);
    return { table, pending, saved: { blobs, bundles } };
  } catch {
    return undefined;
  }
}

/** Takes the table as it is when this is called. `added` collects the new blobs, which the caller must name or delete. */
export async function storeState(
  shelf: Shelf,
  table: Table,
  pending: string[],
  kept: readonly Bundle[],
  added: string[],
): Promise<Saved> {
  const collections = [...table.collections.values()];
  const places = collections.flatMap(({ changed }) => Array.from(changed.values(), ({ place }) => place));
  const changedPages = collections.flatMap(({ name, changed }) =>
    writePages(
      name,
      Array.from(changed, ([id, { row }]): Entry => [id, row]),
    ),
  );
  const planned = plan(table.pages(), kept);

  async function put(id: string, content: Uint8Array): Promise<string> {
    const [sealed] = await shelf.cipher.seal([{ timestamp: labelOf(id), content }]);
    added.push(await shelf.blobs.put((sealed as Message).content));
    return added.at(-1) as string;
  }
  const all: Bundle[] = [];
  for (const bundle of [changedPages, ...planned]) {
    const id = randomId();
    all.push(
      'blob' in bundle
        ? bundle
        : { id, pages: bundle, blob: await put(id, joinBytes(bundle.map(({ bytes }) => bytes))) },
    );
  }
  const manifest: Manifest = { v: VERSION, ids: all.map(({ id }) => id), places, pending };
  return {
    blobs: [await put('manifest', utf8(JSON.stringify(manifest))), ...all.map(({ blob }) => blob)],
    bundles: all.slice(1),
  };
}

/** Cuts the pages, in order, into bundles that the store has already and runs that it needs. */
function plan(pages: Page[], kept: readonly Bundle[]): (Bundle | Page[])[] {
  const byFirstPage = new Map(kept.map((bundle) => [bundle.pages[0], bundle]));
  const planned: (Bundle | Page[])[] = [];
  let room = 0;
  for (let at = 0; at < pages.length; ) {
    const page = pages[at] as Page;
    const bundle = byFirstPage.get(page);
    if (bundle?.pages.every((own, offset) => own === pages[at + offset])) {
      planned.push(bundle);
      [at, room] = [at + bundle.pages.length, 0];
      continue;
    }
    if (page.bytes.length > room) room = BLOB_BYTES;
    if (room === BLOB_BYTES) planned.push([]);
    (planned.at(-1) as Page[]).push(page);
    [at, room] = [at + 1, room - page.bytes.length];
  }
  return planned;
}
