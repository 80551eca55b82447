import type { TextMerging } from '../client/records/text.ts';
import { TextMerger } from './unsent.ts';
import { fold, typed } from './updates.ts';

export const yjsText: TextMerging = { fold, typed, mergerFor: (log) => new TextMerger(log) };
