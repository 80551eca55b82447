/** What one entry of a store holds: a version byte, a 32-bit length, that much JSON, then protobuf envelopes. */
import { ByteWriter, joinBytes, viewOf } from '../../protocol/bytes.ts';
import type { Access } from '../../protocol/headers.ts';
import type { Message } from '../../protocol/page.ts';
import { parseJson, randomId, utf8 } from '../bytes.ts';
import { SynclineError } from '../errors.ts';
import { decodeOnlyMessages, encodeMessages } from './wire.ts';

const VERSION = 2;
const JSON_AT = 5;

export interface ClockCorrection {
  /** The device's time when the correction was made. */
  madeAt: number;
  /** What to add to the device's time to get the server's. */
  offset: number;
}

/** One is `saving` until all its chunks are durable, and `offered` if it came from the cache because the server lacks it. */
export type AttachmentState = 'saving' | 'saved' | 'offered';

/** A blob that holds a run of the confirmed messages, in the order of their confirmation. */
export interface Segment {
  blob: string;
  count: number;
  /** The XOR of its timestamps' hashes. */
  hash: number;
  bytes: number;
  /** Its least and its greatest timestamp. */
  first: string;
  last: string;
}

/** What the layer above has derived from the messages, so that it need not read them again. */
export interface SavedState {
  blobs: string[];
  /** It stands for this many of the confirmed messages, and for the unsent ones but `unfolded`. */
  count: number;
  unfolded: string[];
}

export interface Directory {
  /** As the server last listed them. */
  listed?: { group: string; access: Access; keyringTag: string; isRotationDue: boolean }[] | undefined;
  /** Those that have a store on this device. */
  held?: string[] | undefined;
}

/** What a store knows beside its messages. A change that leaves one out leaves it as it is. */
export interface Facts {
  /** The group that the store belongs to. */
  group?: string | undefined;
  /** The server's opaque id of the tenant that the store belongs to. */
  account?: string | undefined;
  /** The server's opaque id of the group, or '' while the device starts a deleted one anew. */
  lineage?: string | undefined;
  cursor?: string | undefined;
  clock?: ClockCorrection | undefined;
  /** The latest keyring that the device has seen, in base64. */
  keyring?: string | undefined;
  /** Parts of earlier keyrings, for the slots that have ended. The latest is first. */
  formerKeys?: string[] | undefined;
  /** In an account's store: what it knows of the user's groups. */
  directory?: Directory | undefined;
  /** The timestamp of the last message written through this store. It is decrypted to detect a wrong key. */
  lastWritten?: string | undefined;
  /** The server has said that a log of the group was replaced. */
  isCompacted?: true | undefined;
  /** When the device last measured a snapshot and found no compaction due, by the server's clock. */
  measuredAt?: number | undefined;
  /** The same, for a measure that could fold text. */
  textMeasuredAt?: number | undefined;
  /** A random id of the store's last wipe. */
  wipe?: string | undefined;
  /** The server has confirmed an encrypted message. */
  hasCiphertext?: true | undefined;
}

/** One change to a replica's state. It is saved as one store entry, whole or not at all. */
export interface Change extends Facts {
  /** A random id that all entries share, until the store is emptied and begins again. */
  epoch?: string | undefined;
  messages?: readonly Message[] | undefined;
  /** How many of `messages`, counted from the end, have yet to reach the server. */
  unsent?: number;
  /** The timestamps of unsent messages that the server has now stored. */
  sent?: readonly string[];
  /** The timestamps of unsent messages that were discarded, or given new ones after `clock-drift`. */
  withdrawn?: readonly string[];
  /** `messages` hold all that the withdrawn ones did, so subscribers need not hear of those. */
  isMerge?: boolean;
  /** Overrides the timestamp that new ones must be above. It may lower it, but never below a message that is held. */
  latest?: string | undefined;
  /** The attachments that the server may lack, by id. Null takes one off that list. */
  attachments?: Record<string, AttachmentState | null> | undefined;
  /** The attachments that it does not name are taken off the list. */
  hasAllAttachments?: boolean;
  state?: SavedState | undefined;
  /** The change holds or names all that the store has, and earlier entries are not needed. */
  isCheckpoint?: boolean;
  /** A checkpoint's confirmed messages are those of its segments, and then its own. */
  segments?: readonly Segment[];
  /** How many of `messages`, counted from the start, are copies from the segments that every launch needs. */
  copies?: number;
  /** A random id of the confirmed messages' order. It changes when any are removed. */
  generation?: string;
  /** The removed messages added nothing to the others. */
  isLossless?: boolean;
}

export const encodeChange = ({ messages = [], ...fields }: Change) => encodeEntry(VERSION, fields, messages);

/** It is in version 1, so that a tab with any release of the client closes at it, and forgets its keys. */
export const encodeWipe = () => encodeEntry(1, { isSnapshot: true, wipe: randomId(), epoch: randomId() }, []);

function encodeEntry(version: number, fields: object, messages: readonly Message[]): Uint8Array {
  const json = utf8(JSON.stringify(fields));
  const header = new ByteWriter(JSON_AT);
  header.byte(version);
  header.int32(json.length);
  return joinBytes([header.bytes, json, encodeMessages(messages)]);
}

/** Returns `undefined` for a damaged entry. */
export function decodeChange(entry: Uint8Array): Change | undefined {
  const [version = 0] = entry;
  if (version > VERSION) {
    throw new SynclineError('store-too-new', `The store is in format ${version}, from a newer client. Update the app.`);
  }
  try {
    const envelopesAt = JSON_AT + viewOf(entry).getUint32(1);
    const { isSnapshot, ...fields } = parseJson<Change & { isSnapshot?: boolean }>(
      entry.subarray(JSON_AT, envelopesAt),
    );
    const messages = decodeOnlyMessages(entry.subarray(envelopesAt));
    if (version === VERSION) return { ...fields, messages };
    return {
      ...fields,
      messages,
      isCheckpoint: isSnapshot === true,
      hasAllAttachments: fields.attachments !== undefined,
    };
  } catch {
    return undefined;
  }
}
