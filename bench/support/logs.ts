/**
 * One log of messages on some server, as a device uses it. `prepare` does the device's own work for a page
 * ahead of time. `upload` and `download` resolve to the milliseconds that the server took, and check its answer.
 */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { addToFingerprint, emptyFingerprint } from '../../src/cli/replay/fingerprint.ts';
import { decodePages, encodeEnvelopes, scanBody } from '../../src/protocol/envelopes.ts';
import { stringField } from '../../src/protocol/protobuf.ts';
import { pageFromJson } from '../../src/protocol/sync-json.ts';
import { decodeSyncResponse, PROTOBUF_TYPE, requestFields } from '../../src/protocol/sync-protobuf.ts';
import { EMPTY_TRIE, foldIntoTrie, hashByMinute } from '../../src/protocol/trie.ts';
import { trieToJson } from '../../src/protocol/trie-json.ts';
import { post } from './http.ts';
import { timed } from './measure.ts';
import { smallSyncs } from './workloads.ts';

async function timedPost(url, headers, body) {
  const start = performance.now();
  const answer = await post(url, headers, body);
  return { answer, ms: performance.now() - start };
}

const fingerprintOf = (pages) => pages.reduce(addToFingerprint, emptyFingerprint());

const CODECS = {
  protobuf: {
    type: PROTOBUF_TYPE,
    messages: encodeEnvelopes,
    request: (messages = new Uint8Array(0), cursor, limit) =>
      Buffer.concat([messages, ...requestFields({ cursor, limit })]),
    reply: decodeSyncResponse,
  },
  json: {
    type: 'application/json',
    messages: (page) =>
      JSON.stringify(page.messages().map((one) => ({ ...one, content: Buffer.from(one.content).toString('base64') }))),
    request: (messages = '[]', cursor = '', limit = null) =>
      Buffer.from(`{"messages":${messages},"cursor":"${cursor}","limit":${limit}}`),
    reply(bytes) {
      const reply = JSON.parse(bytes);
      return { ...reply, page: pageFromJson(reply.messages) };
    },
  },
};

export function v1Log(url, apiKey, codecName, group = randomUUID()) {
  const codec = CODECS[codecName];
  const headers = { authorization: `Bearer ${apiKey}`, 'content-type': codec.type };
  const sent = emptyFingerprint();
  let lastCursor;

  async function sync(messages, cursor, limit) {
    const body = codec.request(messages, cursor, limit);
    const { answer, ms } = await timedPost(`${url}/v1/groups/${group}/sync`, headers, body);
    return { ...codec.reply(answer), ms };
  }

  return {
    group,
    prepare: (page) => ({ messages: codec.messages(page), length: page.length, ...addToFingerprint(sent, page) }),
    async upload({ messages, length, count, hash }) {
      const reply = await sync(messages, lastCursor);
      assert.deepEqual([reply.inserted, reply.count, reply.hash, reply.page.length], [length, count, hash, 0]);
      lastCursor = reply.cursor;
      return reply.ms;
    },
    /** Takes up a log that holds messages already. */
    async resume() {
      const { page, cursor, hasMore } = await sync();
      assert(page.length > 0 && !hasMore);
      addToFingerprint(sent, page);
      lastCursor = cursor;
      return this;
    },
    async download(limit = undefined) {
      const replies = [await sync(undefined, undefined, limit)];
      while (replies.at(-1).hasMore) replies.push(await sync(undefined, replies.at(-1).cursor, limit));
      assert.deepEqual(fingerprintOf(replies.map(({ page }) => page)), sent);
      return replies.reduce((sum, { ms }) => sum + ms, 0);
    },
  };
}

const EPOCH = '1970-01-01T00:00:00.000Z-0000-0000000000000000';
let requests = 0;

/** Actual's server allows 500 requests a minute for one address. These are only text in a header. */
function nextAddress() {
  const number = Math.floor(requests++ / 200);
  return { 'x-forwarded-for': `198.18.${(number >> 8) & 255}.${number & 255}` };
}

/** Sets the password of a new server or tenant, and returns a login's token. */
export async function bootstrapActual(url) {
  const answer = await post(
    `${url}/account/bootstrap`,
    { 'content-type': 'application/json' },
    '{"password":"benchmark"}',
  );
  return JSON.parse(answer).data.token;
}

function readActualReply(answer) {
  let merkle;
  const count = scanBody(answer, (_tag, reader) => {
    const length = reader.varint();
    merkle = answer.subarray(reader.take(length), reader.at);
  });
  return { count, merkle };
}

/** A new budget, over Actual's protocol. */
export async function actualLog(url, token) {
  const fileId = randomUUID();
  const fileHeaders = {
    'x-actual-file-id': fileId,
    'x-actual-name': 'Benchmark',
    'x-actual-format': '2',
    'content-type': 'application/encrypted-file',
  };
  const { groupId } = JSON.parse(
    await post(
      `${url}/sync/upload-user-file`,
      { ...fileHeaders, 'x-actual-token': token, ...nextAddress() },
      'snapshot',
    ),
  );

  const request = (envelopes, since) =>
    Buffer.concat([envelopes, ...stringField(2, fileId), ...stringField(3, groupId), ...stringField(6, since)]);
  const sync = (body) =>
    timedPost(
      `${url}/sync/sync`,
      { 'content-type': 'application/actual-sync', 'x-actual-token': token, ...nextAddress() },
      body,
    );
  const sent = emptyFingerprint();
  const minutes = new Map();
  let since = EPOCH;

  return {
    groupId,
    prepare(page) {
      const body = request(encodeEnvelopes(page), since);
      since = page.timestamp(page.length - 1);
      hashByMinute([page], minutes);
      return { body, root: `"hash":${addToFingerprint(sent, page).hash}}` };
    },
    async upload({ body, root }) {
      const { answer, ms } = await sync(body);
      const { count, merkle } = readActualReply(answer);
      assert.deepEqual([count, merkle.subarray(-root.length).toString()], [0, root]);
      return ms;
    },
    /** Checks only the number of messages, so that the load's own work stays small. */
    async fetchAll() {
      assert.equal(readActualReply((await sync(request(new Uint8Array(0), EPOCH))).answer).count, sent.count);
    },
    async download() {
      const { answer, ms } = await sync(request(new Uint8Array(0), EPOCH));
      const { count, merkle } = readActualReply(answer);
      assert.deepEqual(fingerprintOf([...decodePages(answer, count, Number.POSITIVE_INFINITY)]), sent);
      assert.equal(merkle.toString(), trieToJson(foldIntoTrie(EMPTY_TRIE, minutes)));
      return ms;
    },
  };
}

/** Uploads the pages in turn, and resolves to the time of each. */
export async function uploadAll(log, pages) {
  const times = [];
  for (const prepared of pages.map(log.prepare)) times.push(await log.upload(prepared));
  return times;
}

/** Each device sends the pages to a log of its own, all at once. The first page creates the log, and is not timed. */
export async function timeCrowd(newLog, devices, pages) {
  const work = [];
  for (let device = 0; device < devices; device++) {
    const log = await newLog();
    const [first, ...rest] = pages.map(log.prepare);
    await log.upload(first);
    work.push(async () => {
      for (const prepared of rest) await log.upload(prepared);
    });
  }
  return timed(() => Promise.all(work.map((run) => run())));
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Another tenant's small syncs for as long as `work` takes. A refusal of one ends the benchmark. */
export async function withNeighbour(log, work) {
  const waits = [];
  let isBusy = true;
  async function keepSyncing() {
    for (let round = 0; isBusy; round++) {
      waits.push(await log.upload(log.prepare(smallSyncs(1, 10, `neighbour ${round}`)[0])));
      await sleep(50);
    }
  }
  const stop = () => {
    isBusy = false;
  };
  const [result] = await Promise.all([work().finally(stop), keepSyncing()]);
  return { result, waits };
}
