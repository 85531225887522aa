// Loaded by the first connection, so that an agent that never uses the network does not pay for HTTP/2.
import { connect } from "node:http2";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { splice } from "../../lib/splice.ts";
import {
  GIT_KEY_HEADER,
  GIT_ONLY_HEADER,
  MAX_CONNECTIONS,
  NOTICES_PATH,
  SESSION_OPTIONS,
  SESSION_WINDOW_BYTES,
} from "../../protocol/tunnel.ts";

export type Relay = (socket: Socket, access: { gitKey: string; gitOnly: boolean }) => void;

export function openRelay(tunnel: Duplex, onNotice: (notice: string) => void): Relay {
  const session = connect("http://gateway", {
    ...SESSION_OPTIONS,
    peerMaxConcurrentStreams: MAX_CONNECTIONS + 1,
    createConnection: () => tunnel,
  });
  session.on("error", () => {});
  session.once("connect", () => session.setLocalWindowSize(SESSION_WINDOW_BYTES));
  createInterface(session.request({ ":path": NOTICES_PATH }))
    .on("line", onNotice)
    .on("error", () => {});

  return (socket, { gitKey, gitOnly }) => {
    if (session.destroyed || session.closed) {
      onNotice("The connection to the gateway is broken. Ask the user to stop this agent and message it again.");
      socket.destroy();
    } else if (!socket.destroyed) {
      const headers = { [GIT_KEY_HEADER]: gitKey, [GIT_ONLY_HEADER]: String(gitOnly) };
      splice(socket, session.request({ ":method": "CONNECT", ":authority": "proxy", ...headers }));
    }
  };
}
