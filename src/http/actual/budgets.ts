import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import {
  endBudget,
  fileNotFound,
  listBudgets,
  renameBudget,
  requireBudget,
  setBudgetKey,
} from '../../actual/budgets.ts';
import { jsonRefusal, type Refusal, textRefusal } from '../../actual/refusal.ts';
import type { TenantQueries } from '../../db/statements.ts';
import { storableText } from '../../db/text.ts';
import type { Tenant } from '../../tenants/tenants.ts';
import type { App, Services } from '../services.ts';
import { validate } from '../validation.ts';
import { loginOf, ok, readCall, traceBudget } from './access.ts';

export const userOrFileNotFound = () => textRefusal('User or file not found');

const newKey = z.object({ keyId: storableText, keySalt: storableText, testContent: storableText });
const newName = z.object({ name: storableText });

const usersOf = (tenant: Tenant) => [{ userId: tenant.accountId, displayName: '', userName: '', owner: true }];

export function budgetOf(
  request: FastifyRequest,
  db: TenantQueries,
  id: unknown,
  notFound: () => Refusal = fileNotFound,
) {
  traceBudget(request, id);
  return requireBudget(db, id, notFound);
}

export function budgetRoutes(app: App, services: Services): void {
  app.get('/sync/list-user-files', async (request) => {
    const { db, tenant } = await loginOf(request, services);
    const budgets = await listBudgets(db);
    return ok(
      budgets.map(({ id, groupName, name, keyId }) => ({
        deleted: 0,
        fileId: id,
        groupId: groupName,
        name,
        encryptKeyId: keyId,
        owner: tenant.accountId,
        usersWithAccess: usersOf(tenant),
      })),
    );
  });

  app.get('/sync/get-user-file-info', async (request) => {
    const { db, tenant } = await loginOf(request, services);
    const notFound = () => jsonRefusal(400, 'file-not-found');
    const budget = await budgetOf(request, db, request.headers['x-actual-file-id'], notFound);
    return ok({
      deleted: 0,
      fileId: budget.id,
      groupId: budget.groupName,
      name: budget.name,
      encryptMeta: budget.encryptMeta ? JSON.parse(budget.encryptMeta) : null,
      usersWithAccess: usersOf(tenant),
    });
  });

  app.post('/sync/user-get-key', async (request) => {
    const { db, fields } = await readCall(request, services);
    const { keyId, keySalt, keyTest } = await budgetOf(request, db, fields.fileId);
    return ok({ id: keyId, salt: keySalt, test: keyTest });
  });

  app.post('/sync/user-create-key', async (request) => {
    const { db, fields } = await readCall(request, services);
    const { id } = await budgetOf(request, db, fields.fileId);
    const { keyId, keySalt, testContent } = validate(newKey, fields, 'The body');
    await setBudgetKey(db, id, { keyId, keySalt, keyTest: testContent });
    return ok();
  });

  app.post('/sync/update-user-filename', async (request) => {
    const { db, fields } = await readCall(request, services);
    const { id } = await budgetOf(request, db, fields.fileId);
    await renameBudget(db, id, validate(newName, fields, 'The body').name);
    return ok();
  });

  app.post('/sync/reset-user-file', async (request) => {
    const { db, fields } = await readCall(request, services);
    const { id } = await budgetOf(request, db, fields.fileId, userOrFileNotFound);
    await endBudget(db, id, 'reset-budget');
    return ok();
  });

  app.post('/sync/delete-user-file', async (request) => {
    const { db, fields } = await readCall(request, services);
    if (!fields.fileId) throw jsonRefusal(422, 'unprocessable-entity', 'fileId-required');
    const { id } = await budgetOf(request, db, fields.fileId);
    await endBudget(db, id, 'deleted-budget');
    return ok();
  });
}
