/**
 * A packed timestamp is the stored form of a timestamp. Its bytes sort exactly as the timestamp's text does.
 *
 *   bytes 0–5    milliseconds since 1970
 *   bytes 6–7    counter
 *   bytes 8–15   the greatest lowercase hex node that is not above the real one
 *   bytes 16–31  the real node's text, only where it differs
 *
 * In memory each packed timestamp has a 32-byte slot, zero-filled, so that a page of them is one flat array.
 */
import { ByteWriter, writeCopy } from './bytes.ts';
import { NODE_LENGTH, parseTimestamp, TIMESTAMP_LENGTH, type Timestamp } from './timestamp.ts';

export const SHORT_PACKED_BYTES = 16;
export const PACKED_SLOT_BYTES = 32;

const DAY_MS = 86_400_000;

export function packedLength(slots: DataView, at: number): number {
  return slots.getUint8(at + SHORT_PACKED_BYTES) === 0 ? SHORT_PACKED_BYTES : PACKED_SLOT_BYTES;
}

export function packedMillis(slots: DataView, at: number): number {
  return slots.getUint32(at) * 0x10000 + slots.getUint16(at + 4);
}

export function comparePacked(slots: DataView, at: number, otherSlots: DataView, otherAt: number): number {
  for (let offset = 0; offset < PACKED_SLOT_BYTES; offset += 4) {
    const word = slots.getUint32(at + offset);
    const otherWord = otherSlots.getUint32(otherAt + offset);
    if (word !== otherWord) return word < otherWord ? -1 : 1;
  }
  return 0;
}

function setTime(slots: DataView, at: number, millis: number, counter: number): void {
  const high = Math.floor(millis / 0x10000);
  slots.setUint32(at, high);
  slots.setUint16(at + 4, millis - high * 0x10000);
  slots.setUint16(at + 6, counter);
}

export function packIntoSlot({ millis, counter, node }: Timestamp, slots: DataView, at: number): void {
  setTime(slots, at, millis, counter);
  const firstOther = node.search(/[^0-9a-f]/);
  let hexNode = node;
  if (firstOther >= 0) {
    const digitBelow = node.charAt(firstOther) < 'a' ? '9' : 'f';
    hexNode = (node.slice(0, firstOther) + digitBelow).padEnd(NODE_LENGTH, 'f');
    for (let index = 0; index < NODE_LENGTH; index++) slots.setUint8(at + 16 + index, node.charCodeAt(index));
  }
  slots.setUint32(at + 8, Number.parseInt(hexNode.slice(0, 8), 16));
  slots.setUint32(at + 12, Number.parseInt(hexNode.slice(8), 16));
}

/** Packs one timestamp into the 16 or 32 bytes that are stored. */
export function packTimestamp(timestamp: string): Uint8Array {
  const slot = new ByteWriter(PACKED_SLOT_BYTES);
  packIntoSlot(parseTimestamp(timestamp), slot.view, 0);
  return slot.bytes.slice(0, packedLength(slot.view, 0));
}

// This value is so negative that any sum with it stays negative, so one check finds a bad digit anywhere in a field.
const NOT_A_DIGIT = -0x1000000;

function digitValues(alphabet: string): Int32Array {
  const values = new Int32Array(256).fill(NOT_A_DIGIT);
  for (let value = 0; value < alphabet.length; value++) values[alphabet.charCodeAt(value)] = value;
  return values;
}

/** Builds a table that gives each two-digit number's characters as one 16-bit word. */
function digitPairs(alphabet: string): Uint16Array {
  const base = alphabet.length;
  return Uint16Array.from(
    { length: base * base },
    (_, value) => (alphabet.charCodeAt(Math.floor(value / base)) << 8) | alphabet.charCodeAt(value % base),
  );
}

const DECIMAL = digitValues('0123456789');
const UPPER_HEX = digitValues('0123456789ABCDEF');
const LOWER_HEX = digitValues('0123456789abcdef');
const DECIMAL_PAIRS = digitPairs('0123456789');
const UPPER_HEX_PAIRS = digitPairs('0123456789ABCDEF');
const LOWER_HEX_PAIRS = digitPairs('0123456789abcdef');
const [DASH, COLON, DOT, LETTER_T, LETTER_Z] = [0x2d, 0x3a, 0x2e, 0x54, 0x5a] as const;

function digit(values: Int32Array, text: DataView, at: number): number {
  return values[text.getUint8(at)] as number;
}

function twoDecimals(text: DataView, at: number): number {
  return digit(DECIMAL, text, at) * 10 + digit(DECIMAL, text, at + 1);
}

function fourHexDigits(values: Int32Array, text: DataView, at: number): number {
  const high = digit(values, text, at) * 16 + digit(values, text, at + 1);
  return high * 256 + digit(values, text, at + 2) * 16 + digit(values, text, at + 3);
}

// Neighbouring messages nearly always share a date, so packing and unpacking each cache the last date.
const lastRead = { date: -1, millis: -1 };
const lastWritten = { day: -1, text: new ByteWriter(12) };

/** The first millisecond of the `YYYY-MM-DD` at `from`, or a negative number if there is no such day. */
function readDate(text: DataView, from: number): number {
  const year = twoDecimals(text, from) * 100 + twoDecimals(text, from + 2);
  const month = twoDecimals(text, from + 5);
  const day = twoDecimals(text, from + 8);
  if (year < 1970 || month < 1 || month > 12 || day < 1) return -1;
  const date = year * 10_000 + month * 100 + day;
  if (date !== lastRead.date) {
    const millis = Date.UTC(year, month - 1, day);
    lastRead.date = date;
    lastRead.millis = millis < Date.UTC(year, month, 1) ? millis : -1;
  }
  return lastRead.millis;
}

/** Packs the 46 bytes at `from` if they are a canonical timestamp with a lowercase hex node, or returns false. */
export function packUsualIntoSlot(text: DataView, from: number, slots: DataView, at: number): boolean {
  const isPunctuated =
    text.getUint8(from + 4) === DASH &&
    text.getUint8(from + 7) === DASH &&
    text.getUint8(from + 10) === LETTER_T &&
    text.getUint8(from + 13) === COLON &&
    text.getUint8(from + 16) === COLON &&
    text.getUint8(from + 19) === DOT &&
    text.getUint8(from + 23) === LETTER_Z &&
    text.getUint8(from + 24) === DASH &&
    text.getUint8(from + 29) === DASH;
  if (!isPunctuated) return false;

  const midnight = readDate(text, from);
  const hours = twoDecimals(text, from + 11);
  const minutes = twoDecimals(text, from + 14);
  const seconds = twoDecimals(text, from + 17);
  const fraction = twoDecimals(text, from + 20) * 10 + digit(DECIMAL, text, from + 22);
  const counter = fourHexDigits(UPPER_HEX, text, from + 25);
  if (midnight < 0 || hours < 0 || minutes < 0 || seconds < 0 || fraction < 0 || counter < 0) return false;
  if (hours > 23 || minutes > 59 || seconds > 59) return false;

  for (let part = 0; part < 4; part++) {
    const value = fourHexDigits(LOWER_HEX, text, from + 30 + part * 4);
    if (value < 0) return false;
    slots.setUint16(at + 8 + part * 2, value);
  }
  setTime(slots, at, midnight + ((hours * 60 + minutes) * 60 + seconds) * 1000 + fraction, counter);
  return true;
}

/** Writes the canonical text of the packed timestamp at `at`. */
export function writeTimestampText(slots: DataView, at: number, out: ByteWriter): void {
  const millis = packedMillis(slots, at);
  const day = Math.floor(millis / DAY_MS);
  if (day !== lastWritten.day) {
    lastWritten.day = day;
    lastWritten.text.at = 0;
    lastWritten.text.ascii(new Date(millis).toISOString().slice(0, 12));
  }
  const { view, at: start } = out;
  writeCopy(out, lastWritten.text.view, 0, 12);

  const sinceMidnight = (millis - day * DAY_MS) | 0;
  const seconds = (sinceMidnight / 1000) | 0;
  const fraction = sinceMidnight - seconds * 1000;
  view.setUint16(start + 11, DECIMAL_PAIRS[(seconds / 3600) | 0] as number);
  view.setUint8(start + 13, COLON);
  view.setUint16(start + 14, DECIMAL_PAIRS[((seconds / 60) | 0) % 60] as number);
  view.setUint8(start + 16, COLON);
  view.setUint16(start + 17, DECIMAL_PAIRS[seconds % 60] as number);
  view.setUint8(start + 19, DOT);
  view.setUint16(start + 20, DECIMAL_PAIRS[(fraction / 10) | 0] as number);
  view.setUint8(start + 22, 0x30 + (fraction % 10));
  view.setUint16(start + 23, (LETTER_Z << 8) | DASH);
  view.setUint16(start + 25, UPPER_HEX_PAIRS[slots.getUint8(at + 6)] as number);
  view.setUint16(start + 27, UPPER_HEX_PAIRS[slots.getUint8(at + 7)] as number);
  view.setUint8(start + 29, DASH);

  if (packedLength(slots, at) === SHORT_PACKED_BYTES) {
    for (let index = 0; index < 8; index++) {
      view.setUint16(start + 30 + index * 2, LOWER_HEX_PAIRS[slots.getUint8(at + 8 + index)] as number);
    }
    out.at = start + TIMESTAMP_LENGTH;
  } else {
    out.at = start + 30;
    writeCopy(out, slots, at + SHORT_PACKED_BYTES, NODE_LENGTH);
  }
}
