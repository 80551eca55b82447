import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { onTestFinished } from 'vitest';

export async function makeKey(kid, alg = 'ES256') {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  return { kid, alg, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** An identity provider on loopback, for one test. It publishes `keys`, unless `fault` answers in its place. */
export async function startProvider() {
  // A server remembers keys by their URL, and goes on fetching them. An earlier provider may have had the same port.
  const path = `/${randomUUID()}/keys`;
  const server = createServer((request, response) => {
    if (!request.url.startsWith(path)) return void response.writeHead(404).end();
    provider.fetches++;
    if (provider.fault) provider.fault(response);
    else response.end(JSON.stringify({ keys: provider.keys.map(({ jwk }) => jwk) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const settings = {
    jwksUrl: `http://127.0.0.1:${server.address().port}${path}`,
    issuer: 'https://login.example',
    audience: 'notes-app',
    groupTemplate: 'user-{sub}:*',
  };
  const provider = {
    settings,
    keys: [await makeKey('first')],
    fetches: 0,
    fault: undefined,
    issue(claims = {}, { alg, kid, privateKey } = provider.keys[0]) {
      const usual = {
        iss: settings.issuer,
        aud: settings.audience,
        sub: 'ann',
        exp: Math.ceil(Date.now() / 1000) + 3600,
      };
      return new SignJWT({ ...usual, ...claims }).setProtectedHeader({ alg, kid }).sign(privateKey);
    },
  };
  return provider;
}
