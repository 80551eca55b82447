import { fromBase64, fromUtf8 } from '../protocol/text.ts';

export { fromBase64, fromHex, fromUtf8, toBase64, toHex, utf8 } from '../protocol/text.ts';

export const parseJson = <T>(bytes: Uint8Array): T => JSON.parse(fromUtf8(bytes));

/** `instanceof` would refuse an array from another frame, or from outside jsdom. */
export const isOfType = (value: unknown, type: string) => Object.prototype.toString.call(value) === `[object ${type}]`;

export const isBytes = (value: unknown): value is Uint8Array => isOfType(value, 'Uint8Array');

export const isSame = (a: Uint8Array, b: Uint8Array) => a.length === b.length && a.every((byte, at) => byte === b[at]);

/**
 * Frees a buffer that nothing else refers to, where the engine can. V8 otherwise makes a full collection for every few
 * megabytes of dead ones.
 */
export const discard = ({ buffer }: Uint8Array) => void (buffer as { transfer?(length: 0): unknown }).transfer?.(0);

/** An id that only has to differ from the few that the same store or group had before. */
export const randomId = () => Math.random().toString(36).slice(2, 12);

/** Reads the base64 that URLs and JWTs use. */
export const fromUrlSafe = (text: string) => fromBase64(text.replaceAll('-', '+').replaceAll('_', '/'));
