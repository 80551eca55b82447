/** Holds the client to test/vectors. No value there comes from the client, so a failure means that a format has changed. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { chunkName, DATA_BYTES } from '../../src/client/attachments/format.ts';
import { deriveKey, memoryStore, openRecords, openReplica } from '../../src/client/index.ts';
import { hashOfKey, importKey, openBox } from '../../src/client/keys/aes.ts';
import { createCipher } from '../../src/client/keys/cipher.ts';
import { openStored, readKeyring } from '../../src/client/keys/keyring.ts';
import { encodeChange } from '../../src/client/log/change.ts';
import { Ledger } from '../../src/client/log/ledger.ts';
import { Fold } from '../../src/client/records/fold.ts';
import { encodeSnapshot } from '../../src/client/records/parts.ts';
import { hashTimestamp } from '../../src/protocol/hash.ts';
import { formatTimestamp, parseTimestamp } from '../../src/protocol/timestamp.ts';
import { addMinuteHash, EMPTY_TRIE, foldIntoTrie } from '../../src/protocol/trie.ts';
import { trieToJson } from '../../src/protocol/trie-json.ts';
import { loadDoc } from '../../src/yjs/index.ts';
import { fromHex, toBase64, toHex, toText, vectors } from './vectors.ts';

const plain = ({ timestamp, text = '', hex = '' }) => ({
  timestamp,
  isEncrypted: false,
  content: new Uint8Array([...Buffer.from(text), ...fromHex(hex)]),
});
const listOf = ({ timestamp, version = 2, writes }) =>
  plain({ timestamp, text: `{"v":${version}}\n${JSON.stringify(version === 2 ? writes : [writes])}` });

const trashOf = (db) =>
  Object.fromEntries(
    db
      .deleted('notes')
      .get()
      .map(({ id, deletedAt, ...fields }) => [id, fields]),
  );

/** WebCrypto whose random bytes are the given ones, in turn. */
const withNonces = (...nonces) => ({ subtle: crypto.subtle, getRandomValues: () => nonces.shift() });

const ordersOf = (items) =>
  items.length <= 1
    ? [items]
    : items.flatMap((item, at) => ordersOf(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));

/** Opens a replica that has no connection, on a store that holds `change`. */
async function replicaWith(change, { store = memoryStore(), ...options } = {}) {
  await store.write(0, encodeChange(change), false);
  const fetch = () => Promise.reject(new TypeError('There is no server.'));
  const replica = await openReplica({ url: 'http://127.0.0.1', group: 'g', token: 't', store, fetch, ...options });
  onTestFinished(() => replica.close());
  return replica;
}

async function recordsWith(messages) {
  const [replica, skipped] = [await replicaWith({ messages }), []];
  const db = await openRecords(replica, { onError: (error) => skipped.push(error.timestamp ?? error) });
  const rowsOf = (name) => Object.fromEntries(db.list(name).map(({ id, ...fields }) => [id, fields]));
  return { replica, db, skipped, shown: Object.fromEntries(db.collections().map((name) => [name, rowsOf(name)])) };
}

async function messagesOf(replica) {
  const messages = [];
  for await (const message of replica.messages()) messages.push(message);
  return messages;
}

async function foldOf(messages) {
  const fold = new Fold();
  await fold.add(messages, () => {});
  return fold;
}

describe('timestamps', () => {
  const { canonical, spellings, refused } = vectors('timestamps');

  test.each(canonical)('$text has its parts and its hash', ({ text, hash, ...parts }) => {
    expect(parseTimestamp(text)).toEqual(parts);
    expect(formatTimestamp(parts)).toBe(text);
    expect(hashTimestamp(text)).toBe(hash);
  });

  test('a replica lists messages in their order', async () => {
    const timestamps = canonical.map(({ text }) => text);
    const replica = await replicaWith({ messages: timestamps.toReversed().map((timestamp) => plain({ timestamp })) });
    expect((await messagesOf(replica)).map(({ timestamp }) => timestamp)).toEqual(timestamps);
  });

  test.each(spellings)('$given is normalised', ({ given, canonical }) => {
    expect(formatTimestamp(parseTimestamp(given))).toBe(canonical);
  });

  test.each(refused)('%s is refused', (text) => {
    expect(() => parseTimestamp(text)).toThrow(expect.objectContaining({ code: 'invalid-timestamp' }));
  });
});

test.each(vectors('trie').cases)('the trie: $name', ({ timestamps, hash, trie }) => {
  const [ledger, minutes] = [new Ledger(), new Map()];
  ledger.apply({ messages: timestamps.map((timestamp) => plain({ timestamp })) });
  expect(ledger.hash).toBe(hash);
  for (const text of timestamps)
    addMinuteHash(minutes, Math.floor(parseTimestamp(text).millis / 60_000), hashTimestamp(text));
  expect(trieToJson(foldIntoTrie(EMPTY_TRIE, minutes))).toBe(trie);
});

describe('ciphertext', () => {
  const { key, sealed, refused, derived } = vectors('ciphertext');
  const read = async ({ timestamp, content }) => {
    const messages = [{ timestamp, isEncrypted: true, content: fromHex(content) }];
    const replica = await replicaWith({ messages }, { key: fromHex(key) });
    return (await messagesOf(replica)).map((message) => toText(message.content));
  };

  test.each(sealed)('$plaintext opens, and is sealed to the same bytes', async (vector) => {
    expect(await read(vector)).toEqual([vector.plaintext]);
    const cipher = createCipher(withNonces(fromHex(vector.nonce)), [await importKey(crypto, fromHex(key))]);
    const [message] = await cipher.seal([plain({ timestamp: vector.timestamp, text: vector.plaintext })]);
    expect(toHex(message.content)).toBe(vector.content);
  });

  test.each(refused)('it does not open with $name', async (vector) => {
    expect(await read(vector)).toEqual([]);
  });

  test.each(derived)('deriveKey: $name', async ({ passphrase, salt, key }) => {
    expect(toHex(await deriveKey(passphrase, salt))).toBe(key);
  });
});

describe('ciphertext of version 2', () => {
  const { keys, sealed, refused } = vectors('ciphertext').version2;
  const load = (key) => importKey(crypto, fromHex(key));
  async function open({ timestamp, content }) {
    const cipher = createCipher(crypto, await Promise.all(keys.map(({ key }) => load(key))));
    const [opened] = await cipher.open([{ timestamp, isEncrypted: true, content: fromHex(content) }]);
    return opened && toText(opened);
  }

  test.each(keys)('a key has the id $id', async ({ key, hash, id }) => {
    expect([(await load(key)).id, await hashOfKey(crypto, fromHex(key))]).toEqual([id, toBase64(fromHex(hash))]);
  });

  test.each(sealed)('$plaintext opens, and is sealed to the same bytes', async (vector) => {
    expect(await open(vector)).toBe(vector.plaintext);
    const cipher = createCipher(withNonces(fromHex(vector.nonce)), [await load(vector.key)], { namesKey: true });
    const [message] = await cipher.seal([plain({ timestamp: vector.timestamp, text: vector.plaintext })]);
    expect(toHex(message.content)).toBe(vector.content);
  });

  test.each(refused)('it does not open with $name', async (vector) => {
    expect(await open(vector)).toBeUndefined();
  });
});

describe.each(vectors('keyring').cases)('a keyring of version 1: $name', (vector) => {
  const { group, keys, keyring } = vector;

  test.each(Object.keys(vector.slotKeys))('its %s slot opens it', async (slot) => {
    const secret = slot === 'recovery' ? { recoveryCode: vector.recoveryCode } : { passphrase: vector.passphrase };
    const replica = await replicaWith({ keyring: toBase64(keyring) }, { group, ...secret });
    const settings = { name: 'AES-GCM', iv: new Uint8Array(12) };
    const probe = async (key) => toHex(await crypto.subtle.encrypt(settings, key, new Uint8Array(0)));
    expect(await probe(replica.key)).toBe(await probe(await (await importKey(crypto, fromHex(keys.at(-1)))).secret()));
  });

  test.each(keys)('the key %s opens it in this group only', async (hex) => {
    const open = async (group) =>
      openStored({ crypto, group }, toBase64(keyring), [await importKey(crypto, fromHex(hex))]);
    const opened = await open(group);
    expect(opened.keys.map(({ bytes }) => toHex(bytes))).toEqual(keys);
    expect((await readKeyring({ crypto, group }, toBase64(keyring))).tag).toBe(vector.tag);
    expect(await open(`${group}2`)).toBeUndefined();
  });

  test('its boxes have the stated associated data', async () => {
    for (const [index, box] of JSON.parse(keyring).keys.entries()) {
      const key = await (await importKey(crypto, fromHex(keys[index]))).secret();
      const others = await openBox(crypto, key, Buffer.from(box, 'base64'), Buffer.from(vector.associatedData[index]));
      expect(toHex(others)).toBe(keys.toSpliced(index, 1).join(''));
    }
    expect(toHex(Buffer.from(vector.associatedData[0]))).toMatch(new RegExp(`^${vector.associatedDataStart}`));
  });
});

test.each(vectors('attachments').cases)('an attachment: $name', async ({ key, id, index, type, data, content }) => {
  const store = memoryStore();
  await store.chunks.put(chunkName(id, index), fromHex(content));
  const replica = await replicaWith({}, { store, ...(key && { key: fromHex(key) }) });
  const blob = await replica.attachments.get(id, { start: index * DATA_BYTES });
  expect({ type: blob.type, data: await blob.text() }).toEqual({ type, data });
});

test.each([...vectors('records').cases, ...vectors('notices').cases])('records: $name', async (vector) => {
  const { messages, records, trash, texts = [], unreadable = [], abandoned = [], listed } = vector;
  for (const order of ordersOf(messages.map(plain))) {
    const { replica, db, shown, skipped } = await recordsWith(order);
    expect(shown).toEqual(records);
    expect(skipped).toEqual(unreadable);
    if (trash) expect(trashOf(db)).toEqual(trash);
    for (const { collection, id, field, text } of texts)
      expect(String((await loadDoc(db, collection, id, field)).getText())).toBe(text);
    if (listed) expect((await messagesOf(replica)).map(({ timestamp }) => timestamp)).toEqual(listed);
    expect([...(await foldOf(order)).decoder.abandoned]).toEqual(abandoned);
  }
});

describe('merges', () => {
  const { cases, updates } = vectors('merges');

  async function snapshotOf(messages) {
    const { table } = await foldOf(messages);
    await table.flush();
    const [content] = encodeSnapshot(table.pages());
    return { timestamp: '2026-03-02T00:00:00.000Z-0000-cccccccccccccccc', isEncrypted: false, content };
  }

  test.each(cases)('$name', async ({ messages, result, trash = null }) => {
    async function resultOf(log) {
      const { db, skipped } = await recordsWith(log);
      return { result: db.get('notes', 'n1') ?? null, trash: trashOf(db).n1 ?? null, skipped };
    }
    const expected = { result, trash, skipped: [] };
    for (const order of ordersOf(messages.map(listOf))) {
      expect(await resultOf(order)).toEqual(expected);
      for (let count = 1; count <= order.length; count++) {
        const snapshot = await snapshotOf(order.slice(0, count));
        expect(await resultOf([snapshot, ...order.slice(count)])).toEqual(expected);
        expect(await resultOf([...order, snapshot])).toEqual(expected);
      }
    }
  });

  test.each(updates)("an update's since: $name", async ({ messages, set, since }) => {
    const { replica, db } = await recordsWith(messages.map(listOf));
    await db.update('notes', 'n1', set);
    const [header, list] = toText((await messagesOf(replica)).at(-1).content).split('\n');
    expect([header, JSON.parse(list)]).toEqual(['{"v":2}', [{ collection: 'notes', id: 'n1', set, since }]]);
  });
});
