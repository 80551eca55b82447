import { createHash } from 'node:crypto';
import { importWorkload, makePage } from '../../src/cli/replay/workload.ts';

const DAY_MS = 86_400_000;
// Fixed, because the shape of a trie depends on the date.
const TODAY = Date.parse('2026-01-15T00:00:00Z');

export function pagesOf(workload, total, pageSize, first = 0) {
  const starts = Array.from({ length: Math.ceil(total / pageSize) }, (_, index) => index * pageSize);
  return starts.map((start) => makePage(workload, first + start, Math.min(pageSize, total - start)));
}

/** A large import that ends the day before the small syncs begin, in pages of 40,000. */
export function backlog(total) {
  return pagesOf(importWorkload('backlog', total, TODAY - DAY_MS), total, 40_000);
}

/** One device's edits, each a sync of its own. */
export function smallSyncs(syncs, size, device = 'device', gapMs = 20_000) {
  const millisOf = (index) => TODAY + Math.floor(index / size) * gapMs;
  return pagesOf({ seed: device, millisOf }, syncs * size, size);
}

/** Two sittings a day, at varying times of the morning and the evening, each of five minutes. */
export function fiveYears(scale, messagesAMinute = 6) {
  const days = Math.ceil(1825 * scale);
  const startMinute = (sitting) =>
    (sitting % 2 ? 18 : 7) * 60 + (createHash('sha256').update(`${sitting}`).digest()[0] % 240);
  const starts = Array.from(
    { length: days * 2 },
    (_, sitting) => TODAY - (days - (sitting >> 1)) * DAY_MS + startMinute(sitting) * 60_000,
  );
  const perSitting = 5 * messagesAMinute;
  const millisOf = (index) =>
    starts[Math.floor(index / perSitting)] + ((index % perSitting) * 60_000) / messagesAMinute;
  return pagesOf({ seed: 'five years', millisOf }, starts.length * perSitting, 40_000);
}
