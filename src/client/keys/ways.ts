/** What a keyring may be opened with. */
import type { GroupKey } from './aes.ts';
import type { Identity } from './identity.ts';
import type { Password } from './secrets.ts';

/** Finds a member's own among `slots`, which are by id, with the keys of their account. */
export type SlotFinder = (slots: Record<string, unknown>) => Promise<Identity | undefined>;

export type Way = GroupKey | Password | SlotFinder;

export const isKey = (way: Way): way is GroupKey => 'secret' in way;
export const isPassword = (way: Way): way is Password => 'stretch' in way;
export const isSlotFinder = (way: Way): way is SlotFinder => typeof way === 'function';
