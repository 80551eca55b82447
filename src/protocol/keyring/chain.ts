/** Reads a keyring of version 2: a line with the envelope, and then a line for each link, parents first. */
import {
  ACCOUNT_NAME,
  check,
  checkSignatures,
  hashOf,
  isNamedAfterSigner,
  type LinkBody,
  nameAfter,
  parseBody,
  parseJson,
} from './link.ts';
import { historyOf, type Link, mergeStep } from './merge.ts';
import { firstStep, isMember, isSecret, nextStep, type Step } from './roster.ts';

export const KEYRING_VERSION = 2;
/** Each merge reads the whole history, so their number bounds the work. */
export const MAX_MERGES = 100;
const LINKS_AT_ONCE = 256;

export interface Chain {
  /** As its last link has signed it. */
  envelope: string;
  links: ReadonlyMap<string, Link>;
  head: Link;
  /** The link that made the newest key. */
  rotation: Link;
}

/** Whether it is a keyring of members, and not of secrets. */
export const isShared = ({ head }: Chain) => head.slots.some(isMember);

export const contains = (chain: Chain, earlier: Chain) => chain.links.has(earlier.head.id);

export function stepOf(parents: Link[], body: LinkBody): Step {
  const [first, second] = parents;
  check(parents.length <= 2, 'is damaged');
  if (!first) return firstStep(body);
  return second ? mergeStep(first, second, body) : nextStep(first, body);
}

/**
 * Throws a `KeyringError` unless every link is signed and keeps the rules. `trusted` names links that were verified
 * before: their hashes vouch for them and for all that they follow.
 */
export async function readChain(text: string, group: string, trusted: 'all' | readonly string[] = []): Promise<Chain> {
  const [envelope = '', ...lines] = text.split('\n');
  check((parseJson(envelope) as { v?: unknown } | null)?.v === KEYRING_VERSION, 'is not of version 2');
  const links = new Map<string, Link>();
  let merges = 0;
  await inTurns(lines, hashOf, (line, id) => {
    const body = parseBody(line.split('\t', 1)[0] as string);
    const parents = body.parents.flatMap((parent) => links.get(parent) ?? []);
    check(body.group === group, "is another group's");
    check(parents.length === body.parents.length && !links.has(id), 'was altered');
    check(parents.length < 2 || ++merges <= MAX_MERGES, `has over ${MAX_MERGES} merges`);
    check(Boolean(body.account) === (group === ACCOUNT_NAME && Boolean(body.key)), 'is damaged');
    const depth = Math.max(0, ...parents.map((parent) => parent.depth + 1));
    links.set(id, { id, line, body, parents, depth, ...stepOf(parents, body) });
  });

  const head = [...links.values()].at(-1);
  check(head, 'is damaged');
  const history = [...historyOf(head)];
  check(history.length === links.size && head.body.envelope === (await hashOf(envelope)), 'was altered');
  if (trusted !== 'all') {
    const known = new Set(trusted.flatMap((id) => (links.has(id) ? [...historyOf(links.get(id) as Link)] : [])));
    await inTurns(
      history.filter((link) => !known.has(link)),
      verify,
    );
  }
  return { envelope, links, head, rotation: history.find(({ body }) => body.key) as Link };
}

async function verify({ line, body, parents, slots }: Link): Promise<void> {
  await checkSignatures(body, line.split('\t', 1)[0] as string, line.slice(line.indexOf('\t') + 1).split('\t'));
  if (parents.length > 0) return;
  const { group, by, nonce = '' } = body;
  check(group !== ACCOUNT_NAME || slots.every(isSecret), 'is damaged');
  const mustFit = isNamedAfterSigner(group) && slots.some(isMember);
  check(!mustFit || group === (await nameAfter(by, nonce)), "is another group's");
}

/** WebCrypto is faster with many calls at once, and a few at a time bound the memory and stop at the first fault. */
async function inTurns<Item, Result>(
  items: Item[],
  begin: (item: Item) => Promise<Result>,
  finish?: (item: Item, result: Result) => void,
): Promise<void> {
  for (let start = 0; start < items.length; start += LINKS_AT_ONCE) {
    const some = items.slice(start, start + LINKS_AT_ONCE);
    for (const [at, result] of (await Promise.all(some.map(begin))).entries()) finish?.(some[at] as Item, result);
  }
}
