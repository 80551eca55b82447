import websocket from '@fastify/websocket';
import { z } from 'zod';
import type { App, Services } from '../../services.ts';
import { createAdmission, type OnRefusal } from './admission.ts';
import { CONNECTION_OPTIONS, Connection } from './connection.ts';
import { CLOSINGS, parseFrame } from './frames.ts';
import { checkHandshake } from './handshake.ts';
import { SocketWatches } from './socket-watches.ts';

const schema = {
  operationId: 'watchGroups',
  summary: "Follow many groups' changes over a WebSocket",
  description:
    'Send {"type":"watch","id","group","token"} or {"type":"unwatch","id"} as text frames. The server sends ' +
    '{"type":"change","id","group","count","hash"}, {"type":"ended","id","status","code","detail"} and {"type":"heartbeat"}. ' +
    'If the watch has "messages":true, a small change brings its messages as "page".',
  security: [],
  response: { 101: z.undefined().describe('The socket is open') },
};

/** Give it a scope of its own, so that the plugin's hooks run for no other route. */
export async function socketRoutes(app: App, services: Services, onRefusal?: OnRefusal): Promise<void> {
  // ws closes the socket after any error. The default handler would cut that short, and log a peer's fault as ours.
  await app.register(websocket, { options: CONNECTION_OPTIONS, errorHandler() {} });

  for (const url of ['/v1/live', '/t/:tenant/v1/live']) {
    app.route({
      method: 'GET',
      url,
      schema,
      exposeHeadRoute: false,
      async preHandler(request, reply) {
        checkHandshake(request, reply, services);
        // ws writes the reply itself. This is for the log and the metrics.
        reply.code(101);
      },
      // checkHandshake has refused any request that would come here.
      handler() {},
      wsHandler(socket, request) {
        const connection = new Connection(socket);
        const watches = new SocketWatches(connection, services, createAdmission(request, services, onRefusal));
        socket.on('message', (data, isBinary) =>
          watches.receive(isBinary ? CLOSINGS.binary : parseFrame(String(data))),
        );
        socket.on('close', () => watches.stopAll());
        services.sockets.add(connection);
      },
    });
  }
}
