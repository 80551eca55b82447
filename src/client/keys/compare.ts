/** How the server's keyring stands to the device's. */
import { contains, isShared } from '../../protocol/keyring/chain.ts';
import { areRelated } from '../../protocol/keyring/merge.ts';
import { type GroupKey, idOfHash } from './aes.ts';
import type { Context } from './envelope.ts';
import { type Keyring, openKeyring } from './keyring.ts';

/** A keyring counts as later than itself. */
export type Relation = 'later' | 'earlier' | 'fork' | 'unrelated';

/**
 * `keys` are those that the device has of either. Between chains the answer is signed. Across versions, or an adoption, it
 * only says which error fits, and the device still takes no keyring that it cannot open.
 */
export async function compare(
  context: Context,
  own: Keyring | undefined,
  theirs: Keyring,
  keys: readonly GroupKey[],
): Promise<Relation> {
  const ours = own?.chain;
  const { chain, header } = theirs;
  if (ours && chain && isShared(ours) === isShared(chain)) {
    if (contains(chain, ours)) return 'later';
    if (contains(ours, chain)) return 'earlier';
    return areRelated(ours.head, chain.head) ? 'fork' : 'unrelated';
  }
  // The id of a non-extractable key is unknown.
  const holds = (wanted: string) => keys.some(({ id }) => id === wanted || !id);
  if (chain && ours && isShared(ours))
    return holds(idOfHash(chain.rotation.body.key as string)) ? 'earlier' : 'unrelated';
  if (chain) return [...chain.links.values()].some(({ body }) => body.follows?.some(holds)) ? 'later' : 'unrelated';

  const opened = await openKeyring(context, theirs, keys);
  if (!opened) return 'unrelated';
  const isEarlier = own && (own.header.v !== 1 || (header.v === 1 && own.header.generation > header.generation));
  if (!isEarlier) return 'later';
  return opened.keys.every(({ id }) => !id || holds(id)) ? 'earlier' : 'unrelated';
}
