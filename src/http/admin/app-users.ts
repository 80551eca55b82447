import { z } from 'zod';
import type { Database } from '../../db/database.ts';
import { storableText } from '../../db/statements/text.ts';
import { groupName } from '../../groups/groups.ts';
import { describeMembers, listAppUsers } from '../../groups/members/operator.ts';
import { accessSchema } from '../../tenants/credentials/grants.ts';
import { bytesPerUser } from '../../tenants/storage.ts';
import { openTenant, requireTenant } from '../../tenants/tenants.ts';
import { listPage, nextCursor, pageQuery } from '../request/paging.ts';
import type { App, Services } from '../services.ts';
import { tenantParams } from './tenants.ts';

export const appUser = z.object({
  name: z.string().describe('As tokens give it'),
  groups: z.int().describe('Of which the user is a member'),
  madeGroups: z.int().describe("Which count against the user's quota"),
  bytes: z.int().describe('What that quota counts, with the trash and the room that is reserved for compactions'),
  trashBytes: z.int(),
  createdAt: z.date(),
});
export const member = z.object({ user: z.string(), access: accessSchema, joinedAt: z.date() });

const list = {
  operationId: 'listAppUsers',
  summary: "List the users of a tenant's apps who have an account, by name",
  params: tenantParams,
  querystring: pageQuery.extend({
    prefix: storableText.optional().describe('Only the names that start with this text'),
  }),
  response: {
    200: z
      .object({ users: z.array(appUser), maxBytesPerUser: z.int(), cursor: nextCursor })
      .meta({ id: 'AppUserList' }),
  },
};
const members = {
  operationId: 'listGroupMembers',
  summary: "List a group's members, oldest first. A group that is not shared has none",
  params: tenantParams.extend({ group: groupName }),
  response: {
    200: z
      .object({
        creator: z.string().nullable().describe('Whose quota the group counts against'),
        members: z.array(member),
      })
      .meta({ id: 'MemberList' }),
  },
};

export function appUserRoutes(app: App, _services: Services, db: Database): void {
  app.get('/tenants/:name/app-users', { schema: list }, async ({ params, query }) => {
    const tenant = await requireTenant(db, params.name);
    const prefix = query.prefix ?? '';
    const { entries, cursor } = await listPage(query, (page) =>
      listAppUsers(db.aboutTenant(tenant.id).scans, { ...page, prefix }),
    );
    return { users: entries, maxBytesPerUser: bytesPerUser(tenant), cursor };
  });

  app.get('/tenants/:name/groups/:group/members', { schema: members }, async ({ params }) =>
    describeMembers(await openTenant(db, params.name), params.group),
  );
}
