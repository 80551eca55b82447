/** What a device learns from every reply: whose data it is talking to, and what time the server has. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ACCOUNT_HEADER, TIME_HEADER } from '../../protocol/headers.ts';
import { Problem } from '../../protocol/problem.ts';

export function addAccountHeaders({ credential }: FastifyRequest, reply: FastifyReply): void {
  reply.header(ACCOUNT_HEADER, credential.tenant.accountId).header(TIME_HEADER, Date.now());
}

/** Keeps a device from uploading one tenant's data with another's credential. */
export function requireSameAccount({ headers, credential }: FastifyRequest): void {
  const expected = headers[ACCOUNT_HEADER];
  if (expected === undefined || expected === credential.tenant.accountId) return;
  throw new Problem(
    'wrong-account',
    `The credential belongs to another account than ${ACCOUNT_HEADER} names. Use one of that account, or leave the header out.`,
  );
}
