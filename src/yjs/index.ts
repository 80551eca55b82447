/** `syncline/yjs`: Yjs documents as the texts of records. */
export { type BindOptions, bindDoc, loadDoc } from './bind.ts';
export { yjsText } from './merging.ts';
