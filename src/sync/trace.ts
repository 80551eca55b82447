export type Phase = 'decode' | 'insert' | 'trie' | 'commit' | 'read' | 'encode';

/** What one request did, for its log line, its `Server-Timing` header and the metrics. */
export class Trace {
  /** Milliseconds in each phase. */
  readonly phases: Partial<Record<Phase, number>> = {};
  tenant: string | undefined;
  group: string | undefined;
  inserted: number | undefined;
  duplicates: number | undefined;
  returned: number | undefined;
  retries: number | undefined;
  /** Why the request was refused. */
  code: string | undefined;
  /** What went wrong on our side. */
  error: unknown;

  /** Adds the time since `start` to a phase, and returns the present. */
  lap(phase: Phase, start: number): number {
    const now = performance.now();
    this.phases[phase] = (this.phases[phase] ?? 0) + now - start;
    return now;
  }

  /** Each call of the result adds the time since the one before to a phase. */
  stopwatch(): (phase: Phase) => void {
    let time = performance.now();
    return (phase) => {
      time = this.lap(phase, time);
    };
  }

  count(counter: 'inserted' | 'duplicates' | 'returned' | 'retries', amount: number): void {
    this[counter] = (this[counter] ?? 0) + amount;
  }

  /** Takes on the times and retries of a commit that several requests shared. */
  absorb(shared: Trace): void {
    for (const [phase, ms] of Object.entries(shared.phases) as [Phase, number][]) {
      this.phases[phase] = (this.phases[phase] ?? 0) + ms;
    }
    this.count('retries', shared.retries ?? 0);
  }
}
