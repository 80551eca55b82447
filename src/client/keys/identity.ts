/** The two key pairs of a slot, which derive from one seed: Ed25519 to sign, and X25519 for HPKE to wrap keys for. */
import { AEAD_AES_256_GCM, CipherSuite, type KDF, KDF_HKDF_SHA256, KEM_DHKEM_X25519_HKDF_SHA256 } from 'hpke';
import { joinBytes } from '../../protocol/bytes.ts';
import type { PublicKeys } from '../../protocol/keyring/link.ts';
import { fromBase64, fromHex, fromUrlSafe, toBase64, utf8 } from '../bytes.ts';
import { KEY_BYTES } from './aes.ts';

/** WebCrypto takes a private key only as PKCS #8, which for Ed25519 is these bytes and then the key (RFC 8410). */
const PKCS8_PREFIX = '302e020100300506032b657004220420';
const ENCAPSULATED_BYTES = 32;

export interface Identity {
  keys: PublicKeys;
  sign(text: string): Promise<string>;
  /** Returns `undefined` if it was wrapped for another key or group, or is nonsense. */
  unwrap(wrapped: string, group: string): Promise<Uint8Array | undefined>;
}

/** The library gives an empty salt as an ArrayBuffer, which Node 20 refuses from another realm, as under jsdom. Zeros mean the same. */
function hkdf(): KDF {
  const kdf = KDF_HKDF_SHA256();
  return { ...kdf, Extract: (salt, ikm) => kdf.Extract(salt.length > 0 ? salt : new Uint8Array(kdf.Nh), ikm) };
}

const hpke = () => new CipherSuite(() => ({ ...KEM_DHKEM_X25519_HKDF_SHA256(), kdf: hkdf() }), hkdf, AEAD_AES_256_GCM);
const wrapInfo = (group: string) => ({ info: new Uint8Array(utf8(`syncline wrap\n${group}`)) });

export const newSeed = () => crypto.getRandomValues(new Uint8Array(KEY_BYTES));

export async function identityOf(seed: Uint8Array): Promise<Identity> {
  const { subtle } = crypto;
  const suite = hpke();
  const material = await subtle.importKey('raw', seed as BufferSource, 'HKDF', false, ['deriveBits']);
  const derive = async (use: string) => {
    const settings = { name: 'HKDF', hash: 'SHA-256', salt: new Uint8Array(0), info: utf8(`syncline ${use}`) };
    return new Uint8Array(await subtle.deriveBits(settings, material, KEY_BYTES * 8));
  };
  // Both are extractable, since WebCrypto has no other way from a private key to its public one.
  const [signing, wrapping] = await Promise.all([
    derive('sign').then((key) =>
      subtle.importKey('pkcs8', joinBytes([fromHex(PKCS8_PREFIX), key]), 'Ed25519', true, ['sign']),
    ),
    derive('wrap').then((key) => suite.DeriveKeyPair(key, true)),
  ]);
  const [{ x = '' }, wrapKey] = await Promise.all([
    subtle.exportKey('jwk', signing),
    suite.SerializePublicKey(wrapping.publicKey),
  ]);
  return {
    keys: { id: toBase64(fromUrlSafe(x)), wrapKey: toBase64(wrapKey) },
    sign: async (text) => toBase64(new Uint8Array(await subtle.sign('Ed25519', signing, utf8(text)))),
    async unwrap(wrapped, group) {
      try {
        const bytes = fromBase64(wrapped);
        const encapsulated = bytes.slice(0, ENCAPSULATED_BYTES);
        const box = bytes.slice(ENCAPSULATED_BYTES);
        return await suite.Open(wrapping, encapsulated, box, wrapInfo(group));
      } catch {
        return undefined;
      }
    },
  };
}

export async function wrapFor({ wrapKey }: PublicKeys, key: Uint8Array, group: string): Promise<string> {
  const suite = hpke();
  const recipient = await suite.DeserializePublicKey(fromBase64(wrapKey));
  const { encapsulatedSecret, ciphertext } = await suite.Seal(recipient, key, wrapInfo(group));
  return toBase64(joinBytes([encapsulatedSecret, ciphertext]));
}
