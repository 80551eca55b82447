/** Devices type into one document through random misfortune. `npm run test:model` runs it at length. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { generateKey, memoryStore } from '../../src/client/index.ts';
import { device, syncAll } from './devices.ts';
import { editor, savedText } from './editors.ts';
import { modelRounds } from './model-rounds.ts';
import { tolerate } from './model-world.ts';
import { loseReply } from './network.ts';
import { HOUR_MS, noNetwork, useQuickPassphrases } from './replicas.ts';
import { useTenant } from './tenant.ts';

const tenant = useTenant();
useQuickPassphrases();
/** The first two are tabs of one device. */
const STORE_OF_TAB = [0, 0, 1, 2];

const [tab, place, length] = [fc.nat(STORE_OF_TAB.length - 1), fc.nat(), fc.integer({ min: 1, max: 4 })];
const step = (weight, kind, fields = {}) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const steps = fc.array(
  fc.oneof(
    step(10, 'type', { tab, place, length }),
    step(3, 'erase', { tab, place, length }),
    step(6, 'sync', { tabs: fc.uniqueArray(tab, { minLength: 1 }) }),
    step(3, 'fail', { tab, work: fc.constantFrom('sync', 'compact'), after: fc.nat(5), isReplyLost: fc.boolean() }),
    step(3, 'compact', { tabs: fc.uniqueArray(tab, { minLength: 1, maxLength: 2 }) }),
    step(2, 'restart', { tab }),
    step(1, 'setClock', { tab, skew: fc.constantFrom(0, -HOUR_MS, HOUR_MS) }),
    step(2, 'backUp'),
    step(2, 'restore', { which: fc.nat() }),
  ),
  { minLength: 20, maxLength: 50, size: 'max' },
);

async function checkHistory(history) {
  const [group, key] = [tenant.newGroup(), generateKey()];
  const devices = STORE_OF_TAB.map(() => ({ store: memoryStore(), skew: 0 }));
  const deviceOf = (tab) => devices[STORE_OF_TAB[tab]];
  const open = (tab) =>
    editor(group, { key, store: deviceOf(tab).store, now: () => Date.now() + deviceOf(tab).skew, retries: 0 });
  const tabs = await Promise.all(STORE_OF_TAB.map((_, tab) => open(tab)));
  const backups = [await group.backUp()];
  // No character is typed twice, so the set of those that were not erased says what the text must hold.
  const expected = new Set();
  let nextCode = 0x4e00;

  const actions = {
    type({ tab, place, length }) {
      const keys = Array.from({ length }, () => String.fromCharCode(nextCode++));
      for (const key of keys) expected.add(key);
      return tabs[tab].type(keys, place % (tabs[tab].text.length + 1));
    },
    erase({ tab, place, length }) {
      const start = place % (tabs[tab].text.length + 1);
      const erased = tabs[tab].shown().slice(start, start + length);
      for (const key of erased) expected.delete(key);
      tabs[tab].text.delete(start, erased.length);
    },
    sync: (step) => Promise.all(step.tabs.map((tab) => tabs[tab].sync())),
    compact: (step) => Promise.all(step.tabs.map((tab) => tabs[tab].compact())),
    async fail({ tab, work, after, isReplyLost }) {
      let passed = 0;
      const fault = isReplyLost ? loseReply : noNetwork;
      tabs[tab].network.fault = (request, send) => (passed++ < after ? send() : fault(request, send));
      await tabs[tab][work]().catch(tolerate('offline'));
      tabs[tab].network.fault = undefined;
    },
    async restart({ tab }) {
      await tabs[tab].replica.close();
      tabs[tab] = await open(tab);
    },
    setClock({ tab, skew }) {
      deviceOf(tab).skew = skew;
    },
    backUp: async () => backups.push(await group.backUp()),
    restore: ({ which }) => backups[which % backups.length](),
  };
  for (const step of history) await actions[step.kind](step);

  const newcomer = await device(group, { key });
  await syncAll(...tabs, newcomer);
  const text = savedText(newcomer);
  expect([...text].sort()).toEqual([...expected].sort());
  for (const one of tabs) expect([one.shown(), savedText(one), one.errors]).toEqual([text, text, []]);
  for (const { replica } of [...tabs, newcomer]) await replica.close();
}

test.each(modelRounds(15))(
  'all devices end with the same text, which has every key that was typed and not erased (seed $seed)',
  { timeout: HOUR_MS },
  (round) => fc.assert(fc.asyncProperty(steps, checkHistory), round),
);
