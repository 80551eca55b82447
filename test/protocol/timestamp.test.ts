import { Timestamp } from '@actual-app/crdt';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hashTimestamp } from '../../src/protocol/hash.ts';
import { packTimestamp } from '../../src/protocol/packed-timestamp.ts';
import { Page } from '../../src/protocol/page.ts';
import { Problem } from '../../src/protocol/problem.ts';
import { formatTimestamp, parseTimestamp, timestampAtOrBelow } from '../../src/protocol/timestamp.ts';
import { altered, anyTimestamp } from '../support/arbitraries.ts';
import { timestampOf } from '../support/messages.ts';

const normalise = (text) => formatTimestamp(parseTimestamp(text));
const pageOf = (timestamp) => Page.of([{ timestamp, isEncrypted: false, content: new Uint8Array(0) }]);
const alteredText = altered(anyTimestamp.map((text) => Buffer.from(text))).map((bytes) =>
  Buffer.from(bytes).toString('latin1'),
);
const oneCharacterOff = fc
  .tuple(anyTimestamp, fc.nat(45), fc.constantFrom(...'0123456789aAfFgG-:.TZ_ éİĹ'))
  .map(([text, at, character]) => text.slice(0, at) + character + text.slice(at + 1));

function outcome(read) {
  try {
    return read();
  } catch (error) {
    expect(error).toBeInstanceOf(Problem);
    return error.code;
  }
}

test.each([
  '2026-03-01T09:30:00.000Z-00ab-a219e7a71cc18912',
  '2026-03-01T09:30:00Z-a-a219e7a71cc18912',
  '2026-03-01T09:30:00.5Z-0000-myiphone',
  '2026-03-01T09:30:00.500000+00:00-0000-0123456789ABCDEF',
  '2026-03-01T01:30:00.000+02:00-0000-a_b',
  '2024-02-29T23:59:59.999+05:45-FFFF-',
])('%s is normalised as Actual does', (text) => {
  expect(normalise(text)).toBe(Timestamp.parse(text).toString());
});

test('a time with any offset is the instant that Date reads, from 1970 to the year 9999', () => {
  const local = fc.constantFrom('1969-12-31T23:00:00.000', '2024-02-29T23:59:59.999', '9999-12-31T12:00:00.000');
  const twoDigits = (max) => fc.nat(max).map((value) => String(value).padStart(2, '0'));
  const agrees = (time, sign, hours, minutes) => {
    const text = `${time}${sign}${hours}:${minutes}`;
    const millis = Date.parse(text);
    const isInRange = millis >= 0 && new Date(millis).getUTCFullYear() <= 9999;
    expect(outcome(() => parseTimestamp(`${text}-0000-a`).millis)).toBe(isInRange ? millis : 'invalid-timestamp');
  };
  fc.assert(fc.property(local, fc.constantFrom('+', '-'), twoDigits(23), twoDigits(59), agrees), { numRuns: 500 });
});

test("the hash equals Actual's", () => {
  const agrees = (text) =>
    hashTimestamp(text) === (Timestamp.parse(text).hash() | 0) && pageOf(text).hash(0) === hashTimestamp(text);
  fc.assert(fc.property(anyTimestamp, agrees), { numRuns: 2000 });
});

test('a packed timestamp gives back its exact text', () => {
  fc.assert(
    fc.property(anyTimestamp, (text) => timestampOf(packTimestamp(text)) === text),
    { numRuns: 2000 },
  );
});

test('packed timestamps sort as their text does', () => {
  const sortsAlike = (texts) => {
    expect(texts.map(packTimestamp).sort(Buffer.compare).map(timestampOf)).toEqual(texts.toSorted());
  };
  fc.assert(fc.property(fc.array(anyTimestamp, { minLength: 200, maxLength: 200 }), sortsAlike));
});

test('on altered text, the fast path and the parser give the same bytes or the same typed refusal', () => {
  const agree = (text) => {
    expect(outcome(() => pageOf(text).packedTimestamp(0))).toEqual(outcome(() => packTimestamp(text)));
  };
  fc.assert(fc.property(fc.oneof(oneCharacterOff, alteredText, fc.string()), agree), { numRuns: 10_000 });
});

test('any text splits the timestamps where a comparison of text would', () => {
  const splitsAlike = (text, others) => {
    const bound = timestampAtOrBelow(text) ?? '';
    for (const other of others) expect(other > bound).toBe(other > text);
  };
  const near = anyTimestamp.chain((text) =>
    fc.tuple(altered(fc.constant(Buffer.from(text))), fc.array(anyTimestamp), fc.constant(text)),
  );
  fc.assert(
    fc.property(near, ([bytes, others, text]) => splitsAlike(Buffer.from(bytes).toString('latin1'), [text, ...others])),
    { numRuns: 500 },
  );
  expect([timestampAtOrBelow(''), timestampAtOrBelow('z')]).toEqual([
    undefined,
    '9999-12-31T23:59:59.999Z-FFFF-zzzzzzzzzzzzzzzz',
  ]);
});
