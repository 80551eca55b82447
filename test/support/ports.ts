import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

// A port is bound some time after it is chosen, so each worker takes them in turn from a range of its own.
const PORTS_PER_WORKER = 2500;
// Browsers and `fetch` refuse port 10080.
const FIRST_PORT = 10_100 + PORTS_PER_WORKER * (Number(process.env.VITEST_POOL_ID ?? 0) % 8);
let turn = randomInt(PORTS_PER_WORKER);

/** Below the range that the kernel hands out, so that nothing else takes it while a server restarts. */
export async function freePort() {
  const port = FIRST_PORT + (turn++ % PORTS_PER_WORKER);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}

export function isListening(port) {
  // The other side may reset the connection after it has been made, as a port that closes does.
  const probe = connect(port, '127.0.0.1').on('error', () => {});
  return once(probe.end().resume(), 'connect').then(Boolean, () => false);
}
