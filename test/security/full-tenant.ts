import { randomUUID } from 'node:crypto';
import { logIn } from '../support/actual.ts';
import { apiClient } from '../support/api.ts';
import { withToken } from '../support/events.ts';
import { message } from '../support/messages.ts';
import { ADMIN_TOKEN } from '../support/server.ts';

/** A new tenant with one credential of each kind. `fill` gives it a group, a keyring, an attachment, a compaction and a budget that hold `content`. */
export async function addFullTenant(url, provider, name = `t${randomUUID().slice(0, 8)}`) {
  const admin = apiClient(url, ADMIN_TOKEN);
  const [password, content] = [`password-${randomUUID()}`, `content-${randomUUID()}`];
  const jwt = { ...provider.settings, audience: name };
  const { apiKey } = (await admin.request('POST', '/v1/admin/tenants', { name, password, jwt })).body;
  const { bytes: archive } = await admin.request('GET', `/v1/admin/tenants/${name}/archive`);
  const app = apiClient(url, apiKey);
  const device = await logIn(`${url}/t/${name}`, password);
  const secrets = {
    key: apiKey,
    token: (await withToken(app, ['*'], 'manage')).bearer,
    providerToken: await provider.issue({ aud: name, syncline: { groups: ['*'], access: 'manage' } }),
    login: device.token,
  };
  const messageAt = (index) => message(index, { content: Buffer.from(content).toString('base64') });

  /** Resolves to a target for `callRoute`. */
  async function fill(group = 'notes', fileId = randomUUID()) {
    const { cursor } = await app.sync(group, { messages: [messageAt(0)] });
    const compactions = `${app.groupPath(group)}/compactions`;
    const { id: compaction } = (await app.request('POST', compactions, { cursor })).body;
    await app.request('POST', `${compactions}/${compaction}/messages`, { messages: [messageAt(0)] });
    await app.putKeyring(group, 0, content);
    const attachment = randomUUID();
    await app.attach(group, attachment, Buffer.from(content));
    const budget = await device.createBudget(fileId, content);
    await device.sync(budget, { messages: [messageAt(0)] });
    const { id: keyId } = (await admin.request('POST', `/v1/admin/tenants/${name}/keys`)).body;
    await device.upload(budget, content);
    const listed = async (what) => (await admin.request('GET', `/v1/admin/tenants/${name}/${what}`)).body;
    const ids = {
      keyId,
      deviceId: (await listed('devices')).devices[0]?.id,
      trashId: (await listed('trash')).entries[0]?.id,
    };
    return {
      tenant: name,
      group,
      cursor,
      compaction,
      attachment,
      budget,
      ...ids,
      archive,
      password,
      messages: [messageAt(1)],
    };
  }
  return { name, password, content, secrets, app, device, fill };
}
