import { once } from 'node:events';
import { createServer } from 'node:net';

/** Below the range that the kernel hands out, so that nothing else takes it while a server restarts. */
export async function freePort() {
  const port = 10_000 + Math.floor(Math.random() * 20_000);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}
