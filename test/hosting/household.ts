import { setTimeout as sleep } from 'node:timers/promises';
import { addHousehold } from '../support/actual.ts';
import { message } from '../support/messages.ts';

export const fileId = 'budget-1';

/** A time that is later than all that has happened, and earlier than all that will. */
export async function moment() {
  await sleep(3);
  const time = new Date().toISOString();
  await sleep(3);
  return time;
}

/** A household with a budget, and the operator's view of it. */
export async function startHousehold(world, settings = {}) {
  const device = await addHousehold(world, settings);
  const admin = (method, path = '', body = undefined) =>
    world.admin.request(method, `/v1/admin/tenants/${device.tenant.name}${path}`, body);
  const list = async (what, field = what) => (await admin('GET', `/${what}`)).body[field];

  /** Where the budget syncs to now. */
  async function target() {
    const { groupId, encryptMeta } = (await device.get('/sync/get-user-file-info', fileId)).body.data;
    return { fileId, groupId, keyId: encryptMeta?.keyId };
  }

  return {
    device,
    admin,
    list,
    target,
    budget: await device.createBudget(fileId, 'first'),
    trash: () => list('trash', 'entries'),
    restore: async (id) => (await admin('POST', `/trash/${id}/restore`)).body,
    rollBack: (to) => admin('POST', `/budgets/${fileId}/rollback`, { to }),
    async edit(text) {
      const timestamp = `${await moment()}-0000-0123456789abcdef`;
      await device.sync(await target(), { messages: [{ ...message(0), timestamp, content: btoa(text) }] });
    },
    /** With `keyId`, as Actual turns encryption on. */
    async reset(file, keyId = undefined) {
      await device.call('/sync/reset-user-file', { fileId });
      if (keyId) await device.call('/sync/user-create-key', { fileId, keyId, keySalt: keyId, testContent: keyId });
      await device.createBudget(fileId, file, keyId ? { 'x-actual-encrypt-meta': JSON.stringify({ keyId }) } : {});
    },
    /** What a new device gets. The sync fails unless the file, the key and the log agree. */
    async open() {
      const { messages } = await device.sync(await target());
      const { salt } = (await device.call('/sync/user-get-key', { fileId })).body.data;
      const file = (await device.download(fileId)).bytes.toString();
      return [file, ...(salt ? [`key ${salt}`] : []), ...messages.map(({ content }) => atob(content))];
    },
  };
}
