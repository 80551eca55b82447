import { z } from 'zod';
import { serveChunk, underKeyring, uploadChunk } from '../../groups/files/attachment-chunks.ts';
import {
  type Attachment,
  attachmentId,
  attachmentSize,
  declareAttachment,
  deleteAttachment,
  listAttachments,
  listDamaged,
  requireAttachment,
} from '../../groups/files/attachments.ts';
import { retryIfChanged } from '../../groups/resolve/known-groups.ts';
import { BYTES_TYPE } from '../../protocol/bytes.ts';
import { MAX_CHUNK_BYTES } from '../../protocol/limits.ts';
import { jsonBody, mediaType, readBody, unsupportedMediaType } from '../request/body.ts';
import { listPage, nextCursor, pageQuery } from '../request/paging.ts';
import type { App } from '../services.ts';
import { groupParams } from './groups.ts';
import { expectedKeyringTag, validateParamsOnly } from './sync.ts';

/** A chunk may hold anything, so a browser is told in every way not to run it. */
const NEVER_A_PAGE = {
  'content-type': BYTES_TYPE,
  'content-disposition': 'attachment',
  'content-security-policy': 'sandbox',
  'x-content-type-options': 'nosniff',
};

const params = groupParams.extend({ attachment: attachmentId });
const chunkParams = params.extend({ chunk: z.string().regex(/^\d{1,9}$/, 'must be a whole number, from 0') });
const binary = z.unknown().meta({ type: 'string', format: 'binary' });
const summary = z
  .object({
    id: z.string(),
    bytes: z.int(),
    chunkBytes: z.int(),
    received: z.int().describe('How many chunks are stored, and so the number of the next'),
  })
  .meta({ id: 'Attachment' });

const list = {
  operationId: 'listAttachments',
  summary: "List a group's attachments, by id",
  params: groupParams,
  querystring: pageQuery,
  response: { 200: z.object({ attachments: z.array(summary), cursor: nextCursor }).meta({ id: 'AttachmentList' }) },
};
const damagedAttachment = z.object({ id: z.string(), chunks: z.array(z.int()) }).meta({ id: 'DamagedAttachment' });
const listDamage = {
  operationId: 'listDamagedAttachments',
  summary: 'List the chunks that were found altered or missing, for a device that holds them to send again',
  params: groupParams,
  querystring: pageQuery,
  response: {
    200: z
      .object({ attachments: z.array(damagedAttachment), cursor: nextCursor })
      .meta({ id: 'DamagedAttachmentList' }),
  },
};
const declare = {
  operationId: 'declareAttachment',
  summary: 'Begin an upload, or learn where to resume it',
  description: 'A token needs "write". The rest must fit the quota now, but only chunks that arrive take room.',
  params,
  body: attachmentSize.meta({ id: 'AttachmentSize' }),
  response: { 200: summary },
};
const read = {
  operationId: 'getAttachment',
  summary: "Read an attachment's sizes",
  params,
  response: { 200: summary },
};
const remove = {
  operationId: 'deleteAttachment',
  summary: 'Move an attachment to the trash',
  description: 'A token needs "manage".',
  params,
  response: { 204: z.undefined().describe('The attachment is gone') },
};
const upload = {
  operationId: 'putAttachmentChunk',
  summary: 'Store the next chunk, or repair a damaged one',
  description:
    'A token needs "write". A sound chunk stays as it is, and a damaged one takes only the bytes that it had. The header syncline-keyring works as on a sync.',
  consumes: [BYTES_TYPE],
  params: chunkParams,
  body: binary,
  response: { 200: summary },
};
const download = {
  operationId: 'getAttachmentChunk',
  summary: 'Read a chunk of a complete attachment',
  produces: [BYTES_TYPE],
  params: chunkParams,
  response: { 200: binary.describe("The chunk's bytes") },
};

const describe = (attachment: Attachment) => ({ ...attachment, id: attachment.name });

export function attachmentRoutes(app: App): void {
  const path = '/groups/:group/attachments/:attachment';
  const needs = (access: 'read' | 'write' | 'manage') => ({ needs: access, isAboutAttachments: true });
  // A browser may cache a refusal too.
  app.addHook('onRequest', async (_request, reply) => void reply.header('cache-control', 'no-store'));

  app.get('/groups/:group/attachments', { schema: list }, async ({ scope, params: { group }, query }) => {
    const { entries, cursor } = await listPage(query, (page) => listAttachments(scope.db, { group, ...page }));
    return { attachments: entries.map(describe), cursor };
  });

  app.get('/groups/:group/damaged-attachments', { schema: listDamage }, async ({ scope, params: { group }, query }) => {
    const { entries, cursor } = await listPage(query, (page) => listDamaged(scope.db, { group, ...page }));
    return { attachments: entries.map(({ name, chunks }) => ({ id: name, chunks })), cursor };
  });

  app.put(path, { schema: declare, config: needs('write'), preValidation: jsonBody }, async ({ scope, params, body }) =>
    describe(await retryIfChanged(() => declareAttachment(scope, params.group, params.attachment, body))),
  );

  app.get(path, { schema: read, config: needs('read') }, async ({ scope, params }) =>
    describe(await requireAttachment(scope.db, params.group, params.attachment)),
  );

  app.delete(path, { schema: remove, config: needs('manage') }, async ({ scope, params }, reply) => {
    await deleteAttachment(scope.db, params.group, params.attachment);
    reply.code(204).send();
  });

  app.put(
    `${path}/chunks/:chunk`,
    { schema: upload, config: needs('write'), validatorCompiler: validateParamsOnly },
    async (request) => {
      const { scope, params } = request;
      if (mediaType(request) !== BYTES_TYPE) throw unsupportedMediaType(request, [BYTES_TYPE]);
      const attachment = await requireAttachment(scope.db, params.group, params.attachment);
      const readData = () => readBody(request, MAX_CHUNK_BYTES);
      const isTrusted = scope.access.level === 'manage';
      const tag = expectedKeyringTag(request);
      const check = tag !== undefined || scope.caller.user ? underKeyring(scope, params.group, tag) : undefined;
      return describe({
        ...attachment,
        received: await uploadChunk(scope, attachment, Number(params.chunk), readData, { isTrusted, check }),
      });
    },
  );

  app.get(`${path}/chunks/:chunk`, { schema: download, config: needs('read') }, async (request, reply) => {
    const { scope, params, lease } = request;
    const attachment = await requireAttachment(scope.db, params.group, params.attachment);
    const data = await serveChunk(scope, attachment, Number(params.chunk));
    lease.adopt(data.buffer as ArrayBuffer);
    reply.headers(NEVER_A_PAGE);
    return data;
  });
}
