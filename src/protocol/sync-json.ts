import { ByteWriter, viewOf, writeCopy, writtenTo } from './bytes.ts';
import { checkContentLength } from './envelopes.ts';
import { MAX_CONTENT_BYTES } from './limits.ts';
import { Page } from './page.ts';
import { Problem } from './problem.ts';
import type { ReplyEncoder } from './sync-body.ts';
import { TIMESTAMP_LENGTH } from './timestamp.ts';

export interface JsonMessage {
  timestamp: string;
  content?: string | null | undefined;
  isEncrypted?: boolean | null | undefined;
}

/** Takes either alphabet, with or without padding and line breaks. Node's decoder would skip any other character. */
function isBase64(text: string): boolean {
  if (!/^[\w+/\r\n-]*(=[\r\n]*){0,2}$/.test(text)) return false;
  // Line breaks are counted, because removing millions of them with `replace` takes seconds.
  let { length } = text;
  for (let at = 0; at < text.length; at++) if (text[at] === '\r' || text[at] === '\n') length--;
  return text.includes('=') ? length % 4 === 0 : length % 4 !== 1;
}

export function pageFromJson(messages: readonly JsonMessage[]): Page {
  const letters = messages.reduce((sum, { content }) => sum + (content?.length ?? 0), 0);
  const contents = Buffer.alloc(Math.ceil((letters * 3) / 4));
  const page = new Page(messages.length, viewOf(contents));
  let start = 0;
  messages.forEach(({ timestamp, content, isEncrypted }, index) => {
    page.setTimestamp(index, timestamp);
    if (!isBase64(content ?? '')) {
      throw new Problem('invalid-request', `messages[${index}].content is not base64. Encode its bytes as base64.`);
    }
    const length = contents.write(content ?? '', start, 'base64');
    checkContentLength(length, MAX_CONTENT_BYTES, index);
    page.setContent(index, start, length, isEncrypted ?? false);
    start += length;
  });
  return page;
}

const utf8 = new TextEncoder();
const literal = (text: string) => ({ view: viewOf(utf8.encode(text)), length: text.length });

const OPENING = '{"messages":[';
const BEFORE_TIMESTAMP = literal('{"timestamp":"');
const BEFORE_CONTENT = literal('","content":"');
const ENCRYPTED = literal('","isEncrypted":true}');
const PLAIN = literal('","isEncrypted":false}');
const MESSAGE_OVERHEAD = 1 + BEFORE_TIMESTAMP.length + TIMESTAMP_LENGTH + BEFORE_CONTENT.length + PLAIN.length;

/** Neither a timestamp nor base64 needs escaping, so messages are written straight to bytes. */
export const jsonReply: ReplyEncoder = {
  contentType: 'application/json; charset=utf-8',
  page(page, isFirst) {
    let size = OPENING.length;
    for (let index = 0; index < page.length; index++)
      size += MESSAGE_OVERHEAD + Math.ceil(page.contentLength(index) / 3) * 4;
    const out = new ByteWriter(size);
    const json = Buffer.from(out.bytes.buffer);
    const source = Buffer.from(page.source.buffer, page.source.byteOffset, page.source.byteLength);
    for (let index = 0; index < page.length; index++) {
      const closing = page.isEncrypted(index) ? ENCRYPTED : PLAIN;
      out.ascii(isFirst && index === 0 ? OPENING : ',');
      writeCopy(out, BEFORE_TIMESTAMP.view, 0, BEFORE_TIMESTAMP.length);
      page.writeTimestamp(index, out);
      writeCopy(out, BEFORE_CONTENT.view, 0, BEFORE_CONTENT.length);
      const start = page.contentStart(index);
      out.at += json.write(source.toString('base64', start, start + page.contentLength(index)), out.at, 'latin1');
      writeCopy(out, closing.view, 0, closing.length);
    }
    return writtenTo(out);
  },
  summary: (summary, isFirst) => utf8.encode(`${isFirst ? OPENING : ''}],${JSON.stringify(summary).slice(1)}`),
};
