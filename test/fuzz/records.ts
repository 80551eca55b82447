/** No message of records may throw, and the records that it gives must come through a snapshot unchanged. */
import { deepStrictEqual, ok } from 'node:assert';
import { gzipSync } from 'node:zlib';
import { decodeChange, encodeChange } from '../../src/client/log/change.ts';
import { Fold } from '../../src/client/records/fold.ts';
import { encodeBatch, encodeSnapshot, joinLists } from '../../src/client/records/parts.ts';
import { View } from '../../src/client/records/view.ts';

const timestamp = '2026-01-01T00:00:00.000Z-0000-0123456789abcdef';
const record = { collection: 'c', id: 'x' };
const WRITES = [
  { ...record, set: { a: 1, b: ['é', null] } },
  { ...record, id: 'y', delete: true },
  { ...record, id: 'z', set: { a: 2 }, unset: ['b'], since: '' },
  { ...record, id: 'w', set: { a: 0 }, create: true, since: '' },
  { ...record, id: 'w', trash: 1, since: '' },
  { ...record, id: 'v', restore: '' },
  { ...record, since: '', text: { field: 'body', edits: [['w', 0, 1]], updates: [Uint8Array.of(0, 0)] } },
];

/** Resolves to undefined if the contents cannot be read. */
async function tableOf(contents) {
  const fold = new Fold();
  let isReadable = true;
  const messages = contents.map((content) => ({ timestamp, content }));
  await fold.add(messages, (_, changes) => (isReadable &&= changes !== undefined));
  return isReadable ? fold.table : undefined;
}

async function snapshotOf(table) {
  await table.flush();
  return encodeSnapshot(table.pages());
}

/** A query's scan and a look-up by id must agree. */
function recordsOf(table) {
  const records = [...table.collections.values()].flatMap((rows) => {
    const ids = [...rows.ids()].filter((id) => Object.keys(rows.fields(id) ?? {}).length > 0).sort();
    deepStrictEqual([...new View({ table }, Date.now).ids(rows.name)].sort(), ids);
    return ids.map((id) =>
      JSON.stringify([rows.name, id, Object.entries(rows.fields(id)).sort(([a], [b]) => (a < b ? -1 : 1))]),
    );
  });
  return records.sort();
}

export async function seeds() {
  const plain = WRITES.slice(0, 3);
  const list = JSON.stringify(plain.map((write) => ({ ...write, at: timestamp })));
  return [
    Buffer.from(JSON.stringify({ v: 1, ...WRITES[0] })),
    ...encodeBatch(WRITES),
    joinLists(plain.flatMap((write) => encodeBatch([write]))),
    Buffer.concat([Buffer.from('{"v":2,"snapshot":true}\n'), gzipSync(list, { level: 0 })]),
    ...(await snapshotOf(await tableOf(encodeBatch(WRITES)))),
    encodeChange({ cursor: 'a', messages: [{ timestamp, isEncrypted: false, content: Uint8Array.of(1) }] }),
  ];
}

export async function fuzz(bytes) {
  if (bytes[0] <= 2) return void decodeChange(bytes);
  const table = await tableOf([bytes]);
  if (!table) return;
  const before = recordsOf(table);
  // Rewriting each page shows whether its columns say what its history does.
  for (const rows of table.collections.values())
    for (const number of [...rows.pages.keys()]) rows.rewrite(number, () => {});
  const after = await tableOf(await snapshotOf(table));
  ok(after, 'The snapshot cannot be read.');
  deepStrictEqual(recordsOf(after), before);
}
