import fc from 'fast-check';

const RUNS_IN_A_ROUND = 50;

/** A test keeps all that it has opened until it ends, so a long run is split into tests, each with a seed of its own. */
export function modelRounds(usualRuns) {
  const runs = Number(process.env.MODEL_RUNS ?? usualRuns);
  return Array.from({ length: Math.ceil(runs / RUNS_IN_A_ROUND) }, (_, round) => ({
    seed: fc.readConfigureGlobal().seed + round,
    numRuns: Math.min(RUNS_IN_A_ROUND, runs - round * RUNS_IN_A_ROUND),
  }));
}
