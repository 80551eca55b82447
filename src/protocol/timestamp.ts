import { Problem, quote } from './problem.ts';

/** The canonical text: `2026-03-01T09:30:00.000Z-0000-a219e7a71cc18912`. It sorts as the timestamps do. */
export const TIMESTAMP_LENGTH = 46;
export const NODE_LENGTH = 16;
export const MAX_COUNTER = 0xffff;
/** The last millisecond of the year 9999. */
export const MAX_MILLIS = 253_402_300_799_999;

export interface Timestamp {
  millis: number;
  counter: number;
  node: string;
}

const EXAMPLE = '2026-03-01T09:30:00.000Z-0000-a219e7a71cc18912';
const LONGEST_SPELLING = 100;
const TIME = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)?(Z|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?$/i;

export function formatTimestamp({ millis, counter, node }: Timestamp): string {
  const counterText = counter.toString(16).toUpperCase().padStart(4, '0');
  return `${new Date(millis).toISOString()}-${counterText}-${node.padStart(NODE_LENGTH, '0')}`;
}

/** Parses a timestamp in any accepted spelling. `place` names the field that held the text, for the error. */
export function parseTimestamp(text: string, place = 'timestamp'): Timestamp {
  const refuse = (cause: string): never => {
    throw new Problem('invalid-timestamp', `${place} ${quote(text)} ${cause}. Write it like ${EXAMPLE}.`);
  };
  if (text.length > LONGEST_SPELLING) refuse('is too long');
  const parts = text.split('-');
  const [counterText = '', node = ''] = parts.slice(-2);
  const time = parts.slice(0, -2).join('-');
  // The sign of a negative offset makes a sixth part.
  if (parts.length !== 5 && !(parts.length === 6 && /:[\d.]+-[\d:]+$/.test(time)))
    refuse('is not a UTC time, a counter and a node joined by "-"');

  const millis = parseTime(time, refuse);
  if (!/^[0-9a-f]+$/i.test(counterText)) refuse('has a counter that is not hexadecimal');
  const counter = Number.parseInt(counterText, 16);
  if (counter > MAX_COUNTER) refuse('has a counter over FFFF');
  if (node.length > NODE_LENGTH) refuse(`has a node of more than ${NODE_LENGTH} characters`);
  if (!/^\w*$/.test(node)) refuse('has a node with characters other than ASCII letters, digits and "_"');
  return { millis, counter, node: node.padStart(NODE_LENGTH, '0') };
}

function parseTime(text: string, refuse: (cause: string) => never): number {
  const [, date, hoursAndMinutes, seconds = '00', fraction = '', zone] = TIME.exec(text) ?? [];
  if (date === undefined) return refuse('has a time that is not ISO 8601');
  if (zone === undefined) return refuse('has a time with no zone');
  if (/[^0]/.test(fraction.slice(3))) return refuse('has a time finer than a millisecond');

  const asIfUtc = `${date}T${hoursAndMinutes}:${seconds}.${fraction.slice(0, 3).padEnd(3, '0')}Z`;
  const local = Date.parse(asIfUtc);
  // Compare the round trip, because Date.parse turns a day such as 30 February into a day in March.
  if (Number.isNaN(local) || new Date(local).toISOString() !== asIfUtc) return refuse('has a time that does not exist');

  const offsetMinutes = zone.length === 1 ? 0 : Number(zone.slice(1, 3)) * 60 + Number(zone.slice(-2));
  const millis = local - (zone.startsWith('-') ? -offsetMinutes : offsetMinutes) * 60_000;
  if (millis > MAX_MILLIS) return refuse('has a time after the year 9999');
  return millis < 0 ? refuse('has a time before 1970') : millis;
}

const NODE_ALPHABET = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz';

/** The greatest timestamp whose text is not above `text`, which may be any text at all. */
export function timestampAtOrBelow(text: string): string | undefined {
  const least: Timestamp = { millis: 0, counter: 0, node: '' };
  const fits = (candidate: Timestamp) => formatTimestamp(candidate) <= text;
  if (!fits(least)) return undefined;

  const millis = greatest(MAX_MILLIS, (millis) => fits({ ...least, millis }));
  const counter = greatest(MAX_COUNTER, (counter) => fits({ ...least, millis, counter }));
  let node = '';
  while (node.length < NODE_LENGTH) {
    const fitsNext = (letter: number) =>
      fits({ millis, counter, node: (node + NODE_ALPHABET.charAt(letter)).padEnd(NODE_LENGTH, '0') });
    node += NODE_ALPHABET.charAt(greatest(NODE_ALPHABET.length - 1, fitsNext));
  }
  return formatTimestamp({ millis, counter, node });
}

/** Finds by binary search the greatest value in 0…`high` for which `fits` is true. It must be true for 0. */
function greatest(high: number, fits: (value: number) => boolean): number {
  let low = 0;
  let limit = high;
  while (low < limit) {
    const middle = Math.ceil((low + limit) / 2);
    if (fits(middle)) low = middle;
    else limit = middle - 1;
  }
  return low;
}
