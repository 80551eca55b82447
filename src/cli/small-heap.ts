/** Kept for memory and speed: each of these flags gains over a tenth on a server's peak, an export's, or a crowd's time. */
import { subscribe } from 'node:diagnostics_channel';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { MiB } from '../protocol/limits.ts';

const SERVERS_YOUNG_HEAP_BYTES = 8 * MiB;
const CROWD_REQUESTS = 8;

/**
 * Pages are large buffers with few objects beside them. V8 frees such a buffer when its young heap fills, and by
 * default lets that grow so large that it seldom does. The process then holds 100 MB more, and runs full collections.
 */
export function keepYoungHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/**
 * A crowd's requests outlive so small a young heap, and copying them would take a quarter of the time. So it may grow
 * while many requests come between two collections. V8 takes a limit only at launch, and this one is checked between
 * tasks, so a task that keeps very many objects can pass it.
 */
export function keepYoungHeapModest(): void {
  let requests = 0;
  subscribe('http.server.request.start', () => requests++);
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    // The capacity is a power of two, less some headers.
    const hasRoom = young && young.space_used_size + young.space_available_size <= SERVERS_YOUNG_HEAP_BYTES / 2;
    setFlagsFromString(`--semi-space-growth-factor=${hasRoom && requests >= CROWD_REQUESTS ? 2 : 1}`);
    requests = 0;
  }).observe({ type: 'gc' });
}

/** V8 would let the old heap grow fourfold between collections, and many large replies at once fill it with garbage. */
export function keepOldHeapModest(): void {
  setFlagsFromString('--heap-growing-percent=100');
}

/** For commands that stream a whole log, often inside a server's container. It trades time for memory. */
export function keepOldHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=25');
}
