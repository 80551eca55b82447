/** Bounds an `LRUCache` by its entries. Its option `max` would allocate room for all at once, 6 MB in an idle server. */
export const upToEntries = (most: number) => ({ maxSize: most, sizeCalculation: () => 1 });
