import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { allows } from '../../src/tenants/credentials/grants.ts';
import { templateGrants } from '../../src/tenants/credentials/group-template.ts';
import { apiClient } from '../support/api.ts';
import { openEvents } from '../support/events.ts';
import { messages } from '../support/messages.ts';
import { makeKey, startProvider } from '../support/provider.ts';
import { useServer } from '../support/server.ts';

const world = useServer();
const upload = { messages: messages(2) };
const MINUTE = 60_000;

/** Moves the date only. Timers keep running. */
const skipAhead = (ms) => vi.setSystemTime(Date.now() + ms);
afterEach(() => vi.useRealTimers());

async function setUp() {
  const provider = await startProvider();
  const tenant = await world.addTenant({ jwt: provider.settings });
  const holding = (token) => apiClient(`${world.url}/t/${tenant.name}`, token);
  const user = async (claims, key) => holding(await provider.issue({ jti: crypto.randomUUID(), ...claims }, key));
  const statusOf = async (claims, key) => (await (await user(claims, key)).trySync('user-ann:notes')).status;
  return { provider, tenant, user, statusOf };
}

test.each(['RS256', 'PS256', 'ES256', 'EdDSA'])('a user with an %s token has their own groups only', async (alg) => {
  const { provider, tenant, user } = await setUp();
  provider.keys = [await makeKey('first', alg)];
  await tenant.sync('user-bob:notes', upload);
  const ann = await user({ aud: ['another-app', provider.settings.audience] });

  expect((await ann.sync('user-ann:notes', upload)).inserted).toBe(2);
  expect((await ann.trySync('user-bob:notes')).status).toBe(403);
  expect((await ann.request('GET', '/v1/groups')).body.groups).toMatchObject([{ name: 'user-ann:notes' }]);
  expect((await ann.request('POST', '/v1/tokens', { groups: ['*'], access: 'read' })).status).toBe(403);
  expect(provider.fetches).toBe(1);
});

test('the claim "syncline" adds to the template, and a plain "groups" claim does not', async () => {
  const { user } = await setUp();
  const ann = await user({
    syncline: { groups: ['team:*'], access: 'read' },
    groups: ['admins', '*'],
    access: 'write',
  });
  const tries = [['team:a'], ['team:a', upload], ['admins'], ['user-ann:a', upload]];
  const replies = await Promise.all(tries.map(([group, body]) => ann.trySync(group, body)));
  expect(replies.map(({ status }) => status)).toEqual([200, 403, 403, 200]);

  const { body } = await (await user({ syncline: { groups: '*' } })).trySync('team:a');
  expect(body).toMatchObject({ status: 403, detail: expect.stringContaining('"syncline" must have the form') });
});

test('manage comes from the claim or from templateAccess, each for its own groups alone', async () => {
  const { provider, tenant, user } = await setUp();
  const groups = ['user-ann:a', 'team:a'];
  for (const group of groups) await tenant.putKeyring(group, 0, 'keys');
  const levelIn = async (client, group) => {
    if ((await client.putKeyring(group, 1, 'keys')).status === 200) return 'manage';
    return (await client.trySync(group, upload)).status === 200 ? 'write' : 'read';
  };
  const levelsOf = (client) => Promise.all(groups.map((group) => levelIn(client, group)));
  const setTemplateAccess = (templateAccess) =>
    world.admin.request('PATCH', `/v1/admin/tenants/${tenant.name}`, { jwt: { ...provider.settings, templateAccess } });

  expect(await levelsOf(await user({ syncline: { groups: ['team:*'], access: 'manage' } }))).toEqual([
    'write',
    'manage',
  ]);
  const ann = await user({ syncline: { groups: ['team:*'], access: 'write' } });
  for (const templateAccess of ['manage', 'read', null]) {
    expect((await setTemplateAccess(templateAccess)).body.jwt).toMatchObject({ templateAccess });
    expect(await levelsOf(ann)).toEqual([templateAccess ?? 'write', 'write']);
  }
  expect((await setTemplateAccess('admin')).body.detail).toMatch(/^jwt.templateAccess must be "read", "write" or/);
});

test('a sub that holds "*" or ":", or is no text, gains nothing', async () => {
  const { tenant, user } = await setUp();
  const others = ['user-ann:notes', 'user-ann:work:notes', 'user-ann::notes', 'user-:notes', 'user-undefined:notes'];
  for (const name of others) await tenant.sync(name, upload);
  for (const sub of ['*', 'a*', 'ann*', 'ann:', 'ann:*', 'ann:work', 'an', '%', '', '\0', '$&', ['ann'], undefined]) {
    const stranger = await user({ sub });
    for (const name of others) expect((await stranger.trySync(name)).status, `${sub} on ${name}`).toBe(403);
    expect((await stranger.request('GET', '/v1/groups')).body.groups).toEqual([]);
  }
});

test('no template gives one group to two users', () => {
  const value = fc.string({ unit: fc.constantFrom('a', ':', '-', '*'), maxLength: 3 });
  const claims = fc.record({ org: value, sub: value });
  const templates = fc.constantFrom('{org}:{sub}:*', '{org}--{sub}', '{org}a:a{sub}::*', '{org}*{sub}-');
  const isExclusive = (template, users) => {
    const granted = users.map((user) => templateGrants(template, user, 'write')).filter((grants) => grants.length > 0);
    return granted.every(([{ name }]) => granted.filter((grants) => allows(grants, name, 'read')).length === 1);
  };
  const crowd = fc.uniqueArray(claims, { minLength: 300, maxLength: 300, selector: JSON.stringify });
  fc.assert(fc.property(templates, crowd, isExclusive), { numRuns: 30 });
  expect(templateGrants('{org}:{sub}', { org: 7, sub: 'auth0|a:*' }, 'write')).toEqual([
    { name: '7:auth0|a:*', isPrefix: false, access: 'write' },
  ]);
});

test.each(['user-{sub}*', '{org}{sub}', 'user-{sub', 'user/{sub}'])(
  'the template %s is refused',
  async (groupTemplate) => {
    const jwt = { ...(await startProvider()).settings, groupTemplate };
    const { body } = await world.admin.request('POST', '/v1/admin/tenants', { name: 'unsafe', jwt });
    expect(body).toMatchObject({ status: 400, detail: expect.stringMatching(/^jwt.groupTemplate must/) });
  },
);

test('a token needs the issuer, the audience, an expiry and an asymmetric signature by the provider', async () => {
  const { provider, statusOf } = await setUp();
  const now = Math.floor(Date.now() / 1000);
  const faults = [{ iss: 'https://other.example' }, { aud: 'other' }, { aud: undefined }, { exp: undefined }];
  for (const claims of [...faults, { exp: now - 1 }, { exp: now - 999 }, { nbf: now + 999 }]) {
    expect(await statusOf(claims), JSON.stringify(claims)).toBe(401);
  }
  const publicAsSecret = Buffer.from(JSON.stringify(provider.keys[0].jwk));
  expect(await statusOf({}, { alg: 'HS256', kid: 'first', privateKey: publicAsSecret })).toBe(401);
  expect(await statusOf({}, await makeKey('first'))).toBe(401);
  expect(await statusOf({ nbf: now + 5 })).toBe(200);
});

test.each(['azp', 'client_id'])(
  'audienceClaim finds the audience in %s, and no longer in aud',
  async (audienceClaim) => {
    const { provider, tenant, statusOf } = await setUp();
    const jwt = { ...provider.settings, audienceClaim };
    const token = { aud: undefined, [audienceClaim]: jwt.audience };
    expect(await statusOf(token)).toBe(401);

    const changed = await world.admin.request('PATCH', `/v1/admin/tenants/${tenant.name}`, { jwt });
    expect(changed).toMatchObject({ status: 200, body: { jwt } });
    expect([await statusOf(token), await statusOf({ ...token, aud: 'account' })]).toEqual([200, 200]);
    expect([await statusOf({}), await statusOf({ [audienceClaim]: 'other-app' })]).toEqual([401, 401]);
    const { schemas } = (await world.admin.request('GET', '/openapi.json')).body.components;
    for (const name of ['Tenant', 'NewTenantInput', 'TenantChangesInput']) {
      expect(JSON.stringify(schemas[name]), name).toContain('"audienceClaim"');
    }
  },
);

test('a tenant whose provider has a setting from a later version can still be read', async () => {
  const { settings } = await startProvider();
  const { name } = await world.addTenant({ jwt: { ...settings, later: true } });
  expect((await world.admin.request('GET', `/v1/admin/tenants/${name}`)).body.jwt).toEqual(settings);
});

test('invariant 6: a token that one tenant has accepted means nothing to the next', async () => {
  const [{ user }, other] = [await setUp(), await setUp()];
  const ann = await user();
  await ann.sync('user-ann:notes');
  for (const path of ['', `/t/${other.tenant.name}`, `/t/${(await world.addTenant()).name}`, '/t/nobody', '/t/%00']) {
    expect((await apiClient(world.url + path, ann.bearer).trySync('user-ann:notes')).status, path).toBe(401);
  }
});

test('a new key works at once, a withdrawn one stops, and unknown keys do not flood the provider', async () => {
  const { provider, statusOf } = await setUp();
  const [first, second, unknown] = [provider.keys[0], await makeKey('second'), await makeKey('unknown')];
  skipAhead(0);
  expect(await statusOf()).toBe(200);
  provider.keys.push(second);
  expect([await statusOf({}, second), await statusOf({}, { ...second, kid: undefined })]).toEqual([200, 200]);
  for (let tries = 0; tries < 20; tries++) expect(await statusOf({}, unknown)).toBe(401);
  expect(provider.fetches).toBe(2);

  provider.keys = [second];
  skipAhead(6 * MINUTE);
  expect([await statusOf({}, first), await statusOf({}, second)]).toEqual([401, 200]);
});

test('a watch ends once its provider has withdrawn the key, and one under another key goes on', async () => {
  const { provider, tenant, user } = await setUp();
  const [first, second] = [provider.keys[0], await makeKey('second')];
  provider.keys.push(second);
  const ending = await openEvents(await user({}, first), 'user-ann:notes');
  const lasting = await openEvents(await user({}, second), 'user-ann:notes');
  provider.keys = [second];
  skipAhead(6 * MINUTE);
  await ending.ends();
  await lasting.reaches(await tenant.sync('user-ann:notes', upload));
});

test("known keys outlive the provider's outage, and a key that cannot be looked up is 503", async () => {
  const { provider, statusOf } = await setUp();
  expect(await statusOf()).toBe(200);
  provider.fault = (response) => response.destroy();
  skipAhead(600 * MINUTE);
  expect([await statusOf(), await statusOf({}, await makeKey('second'))]).toEqual([200, 503]);
  expect(provider.fetches).toBe(2);
});

test.each([
  ['fails', (response) => response.writeHead(500).end()],
  ['redirects', (response) => response.writeHead(302, { location: 'keys' }).end()],
  ['sends a web page', (response) => response.end('<html>')],
  ['sends other JSON', (response) => response.end('{"keys": 7}')],
  ['sends too much', (response) => response.end(`${' '.repeat(300_000)}{"keys": []}`)],
  ['never finishes', (response) => response.write('{')],
])('a provider that %s before any key is known gives 503, until it recovers', async (_, fault) => {
  const { provider, user, statusOf } = await setUp();
  provider.fault = fault;
  const ann = await user();
  const { body, headers } = await ann.trySync('user-ann:notes');
  expect([body.code, headers.get('retry-after'), provider.fetches]).toEqual(['unavailable', '3', 1]);
  expect(await statusOf({ iss: 'https://stranger.example' })).toBe(401);

  provider.fault = undefined;
  skipAhead(MINUTE);
  expect((await ann.trySync('user-ann:notes')).status).toBe(200);
});

test("a change of the tenant's provider ends its tokens and their streams, and no others", async () => {
  const [changed, kept] = [await setUp(), await setUp()];
  const [ann, bystander] = [await changed.user(), await kept.user()];
  const [keptStream, stream] = [await openEvents(bystander, 'user-ann:a'), await openEvents(ann, 'user-ann:a')];
  expect(stream.status).toBe(200);

  const jwt = { ...changed.provider.settings, audience: 'next-app' };
  await world.admin.request('PATCH', `/v1/admin/tenants/${changed.tenant.name}`, { jwt });
  expect((await ann.trySync('user-ann:a')).status).toBe(401);
  await stream.ends();
  await keptStream.reaches(await bystander.sync('user-ann:a', upload));
});
