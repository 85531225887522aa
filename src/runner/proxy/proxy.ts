// The agent's way out: a port on loopback whose connections are relayed to the gateway.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Duplex } from "node:stream";
import type { RunnerSetup } from "../../protocol/calls.ts";
import type { Relay } from "./relay.ts";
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
  let relay: Promise<Relay> | undefined;
  let gitOnly = true;
  let gitKey = "";

  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true, noDelay: true }, async (socket) => {
    socket.on("error", () => {});
    relay ??= import("./relay.ts").then(({ openRelay }) => openRelay(tunnel, onNotice));
    (await relay)(socket, { gitKey, gitOnly });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  server.on("error", (error) => onNotice(`The proxy could not accept a connection: ${error.message}.`));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return (network) => {
    gitOnly = !network.proxied;
    // Outside a container other users can reach the port, and must not be able to push with this user's token.
    if (network.githubOrigin) gitKey ||= crypto.randomUUID();
    return {
      env: proxyVariables(url, gitKey, network),
      takeNotices() {
        const taken = [...notices];
        notices.clear();
        return taken;
      },
      close: () => void server.close(),
    };
  };
}
