/** Finds text whatever its case and accents. */
import { checkArgument } from '../errors.ts';

/** Unicode does not take these apart into a letter and a mark. */
const PLAIN_FORMS: Record<string, string> = {
  Ø: 'O',
  Ł: 'L',
  Đ: 'D',
  Ħ: 'H',
  Æ: 'AE',
  Œ: 'OE',
  ẞ: 'SS',
  '’': "'",
  '‘': "'",
};
const UNUSUAL = new RegExp(`[${Object.keys(PLAIN_FORMS).join('')}]`, 'g');
/** Accents, and what takes no room. Other marks, as in Hindi or Japanese, make another letter. */
const IGNORED = /[\u0300-\u036f]|[\u00ad\u200b\ufeff]/g;
const MAX_REMEMBERED = 10_000;
const SHORT_TEXT = 100;

/** The form in which `contains` compares. It is in upper case, where "ß" is "SS" and Greek has one sigma. */
export function searchForm(text: string): string {
  if (/^[ -~]*$/.test(text)) return text.toUpperCase();
  const bare = text.normalize('NFKD').replace(IGNORED, '').toUpperCase();
  return bare.replace(UNUSUAL, (letter) => PLAIN_FORMS[letter] as string).normalize('NFC');
}

export function containing(field: string, given: unknown): (value: unknown) => boolean {
  checkArgument(typeof given === 'string', `where.${field}.contains must be text.`);
  // A column such as payees has the same few values again and again.
  const sought = searchForm(given);
  const known = new Map<string, boolean>();
  return (value) => {
    if (typeof value !== 'string') return false;
    let isFound = known.get(value);
    if (isFound !== undefined) return isFound;
    isFound = searchForm(value).includes(sought);
    if (value.length <= SHORT_TEXT && known.size < MAX_REMEMBERED) known.set(value, isFound);
    return isFound;
  };
}
