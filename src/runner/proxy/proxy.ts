// The agent's way out: a port on loopback whose connections are relayed to the gateway.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Duplex } from "node:stream";
import { splice } from "../../lib/splice.ts";
import type { RunnerSetup } from "../../protocol/calls.ts";
import { type Access, multiplex } from "../../protocol/tunnel.ts";
import { bufferSweeper } from "./sweeper.ts";
import { proxyVariables } from "./variables.ts";

type Network = RunnerSetup["network"];

export interface NetworkProxy {
  /** For every program that the agent starts. */
  env: Record<string, string>;
  /** What was refused or unreachable since the last call. Most programs hide the proxy's own explanation. */
  takeNotices(): string[];
  close(): void;
}

const MAX_NOTICES = 8;
const BROKEN = "The connection to the gateway is broken. Ask the user to stop this agent and message it again.";

/** One port serves a tunnel for its whole life, so that running commands outlast a change of network. */
const ports = new WeakMap<Duplex, Promise<(network: Network) => NetworkProxy>>();

export async function startProxy(tunnel: Duplex, network: Network): Promise<NetworkProxy> {
  const opening = ports.get(tunnel) ?? openPort(tunnel);
  ports.set(tunnel, opening);
  return (await opening)(network);
}

async function openPort(tunnel: Duplex): Promise<(network: Network) => NetworkProxy> {
  const notices = new Set<string>();
  const onNotice = (notice: string): unknown => notices.size < MAX_NOTICES && notices.add(notice);
  const gateway = multiplex(tunnel, { onNotice });
  const sweep = bufferSweeper();
  tunnel.on("data", sweep);
  const access: Access = { gitKey: "", gitOnly: true };

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    if (tunnel.destroyed) onNotice(BROKEN);
    const connection = gateway.connect(JSON.stringify(access));
    // An orderly close would pass off a download that broke as a whole one.
    connection.once("close", () => connection.readableEnded || socket.resetAndDestroy());
    splice(socket.on("data", sweep), connection);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  server.on("error", (error) => onNotice(`The proxy could not accept a connection: ${error.message}.`));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const inheritedGitSettings = Number(process.env.GIT_CONFIG_COUNT) || 0;

  return (network) => {
    access.gitOnly = !network.proxied;
    // Outside a container other users can reach the port, and must not be able to push with this user's token.
    if (network.githubOrigin) access.gitKey ||= crypto.randomUUID();
    return {
      env: proxyVariables({ url, gitKey: access.gitKey, inheritedGitSettings }, network),
      takeNotices() {
        const taken = [...notices];
        notices.clear();
        return taken;
      },
      close: () => void server.close(),
    };
  };
}
