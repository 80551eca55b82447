/** The user's key pairs. Each key of the account's keyring is the seed of one, and the newest is the current one. */
import { allKeysOf, currentKeysOf, renewalsFrom } from '../../protocol/keyring/account.ts';
import type { Chain } from '../../protocol/keyring/chain.ts';
import { type Renewal, SIGNED } from '../../protocol/keyring/link.ts';
import { wrongAccount } from '../errors.ts';
import { type GroupKey, idOfHash } from '../keys/aes.ts';
import type { Certify } from '../keys/extend.ts';
import { type Identity, identityOf } from '../keys/identity.ts';
import type { Keychain } from '../keys/keychain.ts';
import type { Membership } from '../keys/role.ts';

/** `userOf` is asked only for a new account. */
export function certifier(userOf: () => Promise<string>): Certify {
  return async (chains, keys) => {
    if (new Set(chains.map((chain) => currentKeysOf(chain).user)).size > 1) throw wrongAccount();
    const identity = await identityOf(keys.at(-1)?.bytes as Uint8Array);
    const renewed = new Set(chains.flatMap(allKeysOf).flatMap(({ renewals }) => renewals.map(({ from }) => from)));
    const renewals: Renewal[] = [];
    // After a merge, there is more than one key without a successor.
    for (const { body } of chains.flatMap(({ links }) => [...links.values()])) {
      if (!body.account || renewed.has(body.account.id)) continue;
      const seed = keys.find(({ id }) => id === idOfHash(body.key as string))?.bytes;
      if (seed) renewals.push(await renew(await identityOf(seed), identity));
      renewed.add(body.account.id);
    }
    const user = chains[0] ? currentKeysOf(chains[0]).user : await userOf();
    return { identity, account: { ...identity.keys, user, renewals } };
  };
}

async function renew(old: Identity, next: Identity): Promise<Renewal> {
  const terms = { ...next.keys, from: old.keys.id };
  return { ...terms, signatures: [await old.sign(SIGNED.renewal(terms)), await next.sign(SIGNED.renewal(terms))] };
}

export class UserKeys {
  readonly #keychain: Keychain;
  readonly #identities = new Map<string | undefined, Promise<Identity>>();

  constructor(keychain: Keychain) {
    this.#keychain = keychain;
  }

  current(): Promise<Identity> {
    return this.#identityOf(this.#keychain.keys.at(-1) as GroupKey);
  }

  readonly find: Membership['find'] = async (slots) => {
    for (const key of [...this.#keychain.keys].reverse()) {
      const identity = await this.#identityOf(key);
      if (slots[identity.keys.id]) return identity;
    }
    return undefined;
  };

  readonly renew: Membership['renew'] = async (own) => {
    const identity = await this.current();
    if (identity.keys.id === own.keys.id) return { identity, renewals: [] };
    const renewals = renewalsFrom((await this.#keychain.stored())?.chain as Chain, own.keys.id);
    return renewals.at(-1)?.id === identity.keys.id ? { identity, renewals } : { identity: own, renewals: [] };
  };

  forget(): void {
    this.#identities.clear();
  }

  #identityOf({ id, bytes }: GroupKey): Promise<Identity> {
    if (!this.#identities.has(id)) this.#identities.set(id, identityOf(bytes as Uint8Array));
    return this.#identities.get(id) as Promise<Identity>;
  }
}
