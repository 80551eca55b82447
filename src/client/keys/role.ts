import type { Renewal } from '../../protocol/keyring/link.ts';
import type { Certify } from './extend.ts';
import type { Identity } from './identity.ts';
import type { SlotFinder } from './ways.ts';

/** What a group's replica needs of the account that opens it. */
export interface Membership {
  find: SlotFinder;
  /** The account's current keys, and the renewals that lead to them from its slot in the group. */
  renew(own: Identity): Promise<{ identity: Identity; renewals: Renewal[] }>;
  /** Brings the account up to date. It rejects if that is locked out. */
  refresh(signal: AbortSignal): Promise<void>;
  isLockedOut(): boolean;
}

/** A replica has neither. An account's groups have `membership`, and its own keyring has `certify`. */
export interface Role {
  membership?: Membership;
  certify?: Certify;
}
