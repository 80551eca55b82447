/** Whole multiples of this are counted apart, so that nothing overflows before the sum itself does. */
const HUGE = 2 ** 997;

/** A sum that is rounded only when it is read, so neither the order of its amounts nor one that was taken away leaves a trace. */
export interface Sum {
  /** Smallest first, and no two have a binary digit in the same place. */
  parts: number[];
  huge: number;
}

export function addTo(sum: Sum, amount: number): void {
  const huge = Math.trunc(amount / HUGE);
  sum.huge += huge;
  addPart(sum.parts, amount - huge * HUGE);
}

/** What an addition rounds off becomes a part of its own. This is Shewchuk's method. */
function addPart(parts: number[], amount: number): void {
  let sum = amount;
  let kept = 0;
  for (const part of parts) {
    const rounded = sum + part;
    const taken = rounded - sum;
    const error = sum - (rounded - taken) + (part - taken);
    if (error) parts[kept++] = error;
    sum = rounded;
  }
  parts[kept++] = sum;
  if (parts.length > kept) parts.length = kept;
}

/** The number nearest to the sum. */
export function nearestTo({ parts: [...parts], huge }: Sum): number {
  addPart(parts, huge * HUGE);
  let sum = 0;
  let error = 0;
  while (parts.length > 0 && !error) {
    const part = parts.pop() as number;
    error = part - (sum + part - sum);
    sum += part;
  }
  // Halfway between two numbers, the parts that are left decide.
  const other = sum + 2 * error;
  return other - sum === 2 * error && Math.sign(error) * (parts.pop() ?? 0) > 0 ? other : sum;
}
