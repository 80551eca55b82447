/** Holds the client to the vectors for keyrings of version 2 and for invitations. No value there comes from the client. */
import { describe, expect, test } from 'vitest';
import { readInvitation } from '../../src/client/account/invitations.ts';
import { identityOf } from '../../src/client/keys/identity.ts';
import { openKeyring, readKeyring } from '../../src/client/keys/keyring.ts';
import { readSecret } from '../../src/client/keys/secrets.ts';
import { fromHex, toBase64, toHex, vectors } from './vectors.ts';

const { seeds, histories } = vectors('keyring-v2');

test.each(seeds)('the seed $seed gives its keys', async ({ seed, id, wrapKey, text, signature }) => {
  const identity = await identityOf(fromHex(seed));
  expect([identity.keys, await identity.sign(text)]).toEqual([{ id, wrapKey }, signature]);
});

async function wayOf({ seed, key, ...password }) {
  if (!seed) return readSecret(crypto, key ? { key: fromHex(key) } : password);
  const identity = await identityOf(fromHex(seed));
  return async (slots) => slots[identity.keys.id] && identity;
}

describe.each(histories)('a keyring of $name', ({ group, secrets, links, accepted, refused }) => {
  const context = { crypto, group };
  const read = (vector) =>
    readKeyring(context, toBase64([vector.envelope, ...vector.links.map((name) => links[name])].join('\n')));
  // The cases share these, since a password remembers what it has stretched.
  const ways = Object.entries(secrets).map(([name, secret]) => [name, wayOf(secret)]);

  test.each(accepted)('$name', async (vector) => {
    const keyring = await read(vector);
    const { slots, isRotationDue } = keyring.chain.head;
    expect([keyring.tag, slots, isRotationDue]).toEqual([vector.tag, vector.slots, vector.isRotationDue]);

    const keysBySecret = {};
    for (const [name, way] of ways) {
      const opened = await openKeyring(context, keyring, [await way]);
      if (opened) keysBySecret[name] = opened.keys.map(({ bytes }) => toHex(bytes));
    }
    expect(keysBySecret).toEqual(Object.fromEntries(vector.opensWith.map((name) => [name, vector.keys])));
  });

  test.each(refused)('is refused for $name', async (vector) => {
    const refusal = { code: 'unreadable-keyring', message: expect.stringContaining(vector.because) };
    await expect(read(vector)).rejects.toMatchObject(refusal);
  });
});

describe('an invitation', () => {
  const { cases, spellings, refused } = vectors('invitations');
  async function read(text) {
    const { group, identity } = await readInvitation(text);
    return [group, identity.keys.id];
  }

  test.each(cases)('to $group names its group and its slot', async ({ text, group, id }) => {
    expect(await read(text)).toEqual([group, id]);
  });

  test.each(spellings)('is the same $name', async ({ text }) => {
    expect(await read(text)).toEqual([cases[0].group, cases[0].id]);
  });

  test.each(refused)('is refused with $name', async ({ text }) => {
    await expect(read(text)).rejects.toMatchObject({ code: 'invitation-invalid' });
  });
});
