/** One-dimensional arrays in PostgreSQL's binary format, which it takes in without parsing. */
import { ByteWriter } from '../../protocol/bytes.ts';

export const ELEMENT_TYPE = { boolean: 16, bytea: 17, integer: 23 };

/** Each element is then written as its 32-bit length and its bytes. */
export function startArray(elementType: number, length: number, elementBytes: number): ByteWriter {
  const [dimensions, hasNulls, firstIndex] = [1, 0, 1];
  // A small sync makes five of these, and Buffer cuts small ones from one shared allocation.
  const out = new ByteWriter(20 + length * 4 + elementBytes, Buffer.allocUnsafe);
  for (const word of [dimensions, hasNulls, elementType, length, firstIndex]) out.int32(word);
  return out;
}
