import { Text, type TextMerging } from '../client/records/text.ts';
import { TextMerger } from './unsent.ts';
import { foldUpdates, typed } from './updates.ts';

const MOST_UNFOLDED = 200;

function fold(text: Text): Text {
  const folded = new Text(text.field, text.since);
  folded.add({ ...text.whole(), updates: foldUpdates(text.updates) });
  return folded;
}

function foldIfGrown(text: Text): Text {
  const { length } = text.updates;
  const hasGrown = length > MOST_UNFOLDED || (length > 1 && text.bytes > 1.25 * (text.updates[0] as Uint8Array).length);
  return hasGrown ? fold(text) : text;
}

export const yjsText: TextMerging = { fold, foldIfGrown, typed, mergerFor: (log) => new TextMerger(log) };
