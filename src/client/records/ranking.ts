import { firstWhere } from '../search-sorted.ts';

/** Items in order, where changing one costs a search and not a sort. No two may tie. */
export class Ranking<Item extends { id: string }> {
  readonly items: Item[];
  readonly byId: Map<string, Item>;
  readonly #order: (a: Item, b: Item) => number;

  constructor(items: Item[], order: (a: Item, b: Item) => number) {
    [this.items, this.byId, this.#order] = [items.sort(order), new Map(items.map((item) => [item.id, item])), order];
  }

  /** Replaces the items with these ids by what `itemOf` gives, if anything. Returns whether any was there, or is now. */
  update(ids: Iterable<string>, itemOf: (id: string) => Item | undefined): boolean {
    const { items, byId } = this;
    const indexFor = (item: Item) => firstWhere(items, (other) => this.#order(other, item) >= 0);
    let hasChanged = false;
    for (const id of ids) {
      const before = byId.get(id);
      const now = itemOf(id);
      if (before) items.splice(indexFor(before), 1);
      if (now) items.splice(indexFor(now), 0, now);
      if (now) byId.set(id, now);
      else byId.delete(id);
      hasChanged ||= before !== now;
    }
    return hasChanged;
  }
}
