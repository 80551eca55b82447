/** A user's account: a keyring of secrets, whose keys are the user's in every group. */
import { LRUCache } from 'lru-cache';
import { sql, type TenantQueries } from '../../db/statements/statements.ts';
import { allKeysOf, currentKeysOf, renewalsFrom } from '../../protocol/keyring/account.ts';
import { type Chain, readChain } from '../../protocol/keyring/chain.ts';
import { ACCOUNT_NAME, type Renewal } from '../../protocol/keyring/link.ts';
import { KiB, MiB } from '../../protocol/limits.ts';
import { Problem, quote } from '../../protocol/problem.ts';
import { fromUtf8 } from '../../protocol/text.ts';
import { lockTenant } from '../../tenants/tenants.ts';
import { lacksHead, type Offer, readOffer } from '../keyrings/offer.ts';
import { bodyLimitFor, requireRoom } from '../keyrings/room.ts';
import type { TenantScope } from '../scope.ts';
import { consultAccounts, findErasedKeys, listMemberSlots, listMemberships, reviseGroupsOf } from './members.ts';

const USER = { tenantId: 'uuid', user: 'text' } as const;
const VERSION = { version: 'integer', tag: 'text' } as const;
/** What an account's row repeats of its keyring. */
export const DERIVED = { head: 'text', currentKey: 'text', allKeys: 'text[]', renewableKeys: 'text[]' } as const;

export const findAccount = sql.oneOrNone('accounts/find', USER, { ...VERSION, keyring: 'bytea', ...DERIVED });
const findTag = sql.oneOrNone('accounts/find-tag', USER, { tag: 'text' });
export const saveAccount = sql.one('accounts/save', { ...USER, keyring: 'bytea', ...DERIVED }, VERSION);
export const listAccountKeys = sql.many(
  'accounts/list-keys',
  { tenantId: 'uuid', users: 'text[]' },
  { user: 'text', currentKey: 'text', allKeys: 'text[]' },
);

export async function describeAccount(db: TenantQueries, user: string) {
  return { user, keyringTag: (await findTag(db, { user }))?.tag ?? null, groups: await listMemberships(db, { user }) };
}

export async function readAccountKeyring(db: TenantQueries, user: string) {
  const account = await findAccount(db, { user });
  if (!account) throw new Problem('no-keyring', `The user ${quote(user)} has no account yet.`);
  return account;
}

/** `read` is given the most bytes that the request's body may have. */
export async function putAccountKeyring(
  { db, quota }: TenantScope,
  user: string,
  read: (limit: number) => Promise<{ keyring: Uint8Array }>,
) {
  const current = (await findAccount(db, { user }))?.keyring;
  const { keyring } = await read(bodyLimitFor(current?.length ?? 0));
  const offer = await readOffer(keyring, ACCOUNT_NAME);
  const { chain } = await judge(db, user, offer);
  await requireRoom(quota, offer, { name: ACCOUNT_NAME, keyring: current }, keyring.length - (current?.length ?? 0));

  const derived = derivedFrom(chain);
  return db.transaction(async (tx) => {
    await lockTenant(tx);
    const { before } = await judge(tx, user, offer);
    const stored = await saveAccount(tx, { user, keyring, ...derived });
    if (before?.currentKey !== derived.currentKey) await consultAccounts(tx, await reviseGroupsOf(tx, user));
    return stored;
  });
}

export function derivedFrom(chain: Chain) {
  const allKeys = allKeysOf(chain).map(({ id }) => id);
  const renewableKeys = allKeys.filter((id) => renewalsFrom(chain, id).length > 0);
  return { head: chain.head.id, currentKey: currentKeysOf(chain).id, allKeys, renewableKeys };
}

async function judge(db: TenantQueries, user: string, offer: Offer) {
  if (!offer.unverified) throw offer.refusal();
  const keys = allKeysOf(offer.unverified);
  if (keys.some((key) => key.user !== user))
    throw new Problem('invalid-request', `The keyring is not that of the token's user, ${quote(user)}.`);
  const ids = keys.map(({ id }) => id);
  if ((await findErasedKeys(db, ids)).length > 0)
    throw new Problem('account-erased', 'This account was erased. Make a new one.');
  const before = await findAccount(db, { user });
  if (before && !offer.unverified.links.has(before.head)) throw lacksHead();
  const chain = await offer.verify(before?.head);
  if (!chain) throw offer.refusal();
  return { before, chain };
}

/** By an account's tag and one of its keys. Every member of a group asks for these, and each takes reading a whole account. */
const knownRenewals = new LRUCache<string, Renewal[]>({
  maxSize: 4 * MiB,
  maxEntrySize: 256 * KiB,
  sizeCalculation: (renewals, key) => key.length + JSON.stringify(renewals).length,
});

async function readRenewals(db: TenantQueries, user: string, key: string): Promise<Renewal[]> {
  const { tag, keyring } = await readAccountKeyring(db, user);
  const renewals = renewalsFrom(await readChain(fromUtf8(keyring), ACCOUNT_NAME, 'all'), key);
  knownRenewals.set(`${tag} ${key}`, renewals);
  return renewals;
}

/** What the next member who uploads must apply to a shared group's keyring. `db` is a snapshot. */
export async function readUpkeep(db: TenantQueries, lineage: string) {
  const slots = await listMemberSlots(db, { lineage });
  const renew: Renewal[] = [];
  for (const { user, key, isRenewed, accountTag } of slots) {
    if (user && isRenewed)
      renew.push(...(knownRenewals.get(`${accountTag} ${key}`) ?? (await readRenewals(db, user, key))));
  }
  return { erased: slots.flatMap(({ user, key }) => (user === null ? key : [])), renew };
}
