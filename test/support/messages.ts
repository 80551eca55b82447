import { merkle, Timestamp } from '@actual-app/crdt';
import { viewOf } from '../../src/protocol/bytes.ts';
import { Page } from '../../src/protocol/page.ts';

export const EPOCH = Date.parse('2025-03-01T09:30:00.000Z');
export const NODE = 'a219e7a71cc18912';

export function stamp(millis, counter = 0, node = NODE) {
  return new Timestamp(millis, counter, node).toString();
}

/** The text of a timestamp as it is stored. */
export function timestampOf(packed) {
  const page = new Page(1, viewOf(packed));
  page.setPackedTimestamp(0, page.source, 0, packed.length);
  return page.timestamp(0);
}

/** Message number `index` in JSON form, always the same. Numbers are seven seconds apart. */
export function message(index, overrides = {}) {
  const content = Buffer.from(`content ${index}`).toString('base64');
  return { timestamp: stamp(EPOCH + index * 7000), content, isEncrypted: index % 3 === 0, ...overrides };
}

export function messages(count, first = 0) {
  return Array.from({ length: count }, (_, index) => message(first + index));
}

export const timestampsOf = (list) => list.map(({ timestamp }) => timestamp);

export const byTimestamp = (list) => list.toSorted((a, b) => (a.timestamp < b.timestamp ? -1 : 1));

/** The pruned trie, as Actual's own package builds it. */
export function referenceTrie(timestamps, trie = {}) {
  return merkle.prune(timestamps.reduce((grown, text) => merkle.insert(grown, Timestamp.parse(text)), trie));
}

export function referenceHash(timestamps) {
  return timestamps.reduce((hash, text) => hash ^ Timestamp.parse(text).hash(), 0);
}
