/** The index of the first item that passes `test`, or the length. All that pass must follow all that fail. */
export function firstWhere<Item>(sorted: readonly Item[], test: (item: Item) => boolean): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(sorted[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}
