// The HTTP proxy that an agent's programs talk to: CONNECT, plain requests, and git's requests to be signed.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { messageOf } from "../../lib/errors.ts";
import { splice } from "../../lib/splice.ts";
import { type Access, GIT_KEY_HEADER } from "../../protocol/tunnel.ts";
import { gitExchange } from "../github/git.ts";
import type { EgressOptions } from "./egress.ts";
import { answerText, type Exchange, plainExchange } from "./exchange.ts";
import { destinationOf } from "./hosts.ts";
import { engineNetwork, type Network, whyBlocked } from "./network.ts";
import { openConnection, openRequest } from "./outbound.ts";
import { findRoute, Refusal, type Route } from "./route.ts";
import { systemWire } from "./wire.ts";

const CONNECT_TIMEOUT_MS = 30_000;
const HALF_CLOSED_TIMEOUT_MS = 60_000;
/** apt sends its requests ten or more ahead, and they wait here. */
const MAX_WAITING_REQUESTS = 4096;

/** A refusal or a failure to connect, as the agent is told of it. */
class Unreached extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type ServeClient = (client: Duplex, access: Access) => void;

/** The proxy for one agent. */
export function createProxy(options: EgressOptions): ServeClient {
  const { current, onVisit, wire = systemWire } = options;
  const clients = new WeakMap<object, Access & { closed: AbortSignal }>();
  const clientOf = ({ socket }: IncomingMessage) => clients.get(socket) as Access & { closed: AbortSignal };
  let waiting = 0;

  /** Judges a destination, opens a way to it, and reports the visit. */
  async function reach<Opened extends { destroy(): void }>(
    request: IncomingMessage,
    { url, signed }: Pick<Exchange, "url" | "signed">,
    open: (route: Route, signal: AbortSignal) => Promise<Opened>,
  ): Promise<Opened> {
    const { gitOnly, closed } = clientOf(request);
    const destination = destinationOf(url);
    const name = `${destination.host}:${destination.port}`;
    const timeout = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    let opened: Opened | undefined;
    try {
      const policy = current();
      if (!signed && (gitOnly || engineNetwork(policy.network) !== "none")) {
        throw new Refusal("this proxy carries only git's requests to GitHub. Connect directly.");
      }
      opened = await open(await findRoute(url, policy, wire, signed), AbortSignal.any([closed, timeout]));
      closed.throwIfAborted();
      onVisit({ ...destination, allowed: true });
      return opened;
    } catch (error) {
      opened?.destroy();
      const allowed = !(error instanceof Refusal);
      const cause = timeout.aborted ? "it did not answer within 30 seconds" : causeOf(error);
      const reason = allowed ? `Could not reach ${name}: ${cause}.` : `Blocked ${name}: ${messageOf(error)}`;
      onVisit({ ...destination, allowed, reason: allowed && closed.aborted ? undefined : reason });
      throw new Unreached(allowed ? 502 : 403, reason);
    }
  }

  /** A connection does not outlive its permission: once the network narrows, nothing more is sent on it. */
  function cutWhenBlocked(source: Duplex | IncomingMessage, url: URL, outgoing: { destroy(): void }): void {
    let judged: Network | undefined;
    source.prependListener("data", () => {
      const { network } = current();
      if (network !== judged && whyBlocked(network, destinationOf(url))) outgoing.destroy();
      judged = network;
    });
  }

  async function tunnel(request: IncomingMessage, client: Duplex, early: Buffer): Promise<void> {
    const url = /^[^/?#@\\]+:\d+$/.test(request.url ?? "") ? target(`https://${request.url}`) : undefined;
    if (!url) throw new Unreached(400, "CONNECT takes a host and a port.");
    const socket = await reach(request, { url, signed: false }, (route, signal) =>
      openConnection(url, route, wire, signal),
    );
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    socket.write(early);
    splice(client, socket);
    // A client that has gone looks like one that has only stopped sending, and its server may never close.
    client.once("end", () => socket.setTimeout(HALF_CLOSED_TIMEOUT_MS, () => socket.destroy()));
    cutWhenBlocked(client, url, socket);
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { gitKey, closed } = clientOf(request);
    if (!response.socket) await once(response, "socket", { signal: closed });
    const url = target(request.url?.startsWith("/") ? `http://${request.headers.host}${request.url}` : request.url);
    if (!url) throw new Unreached(400, "This is an HTTP proxy, and takes http:// and https:// URLs.");
    const fromGit = gitKey !== "" && request.headers[GIT_KEY_HEADER] === gitKey;
    const exchange = (fromGit && gitExchange(url, request, current().caller.settings)) || plainExchange(url, request);
    const outgoing = await reach(request, exchange, (route, signal) =>
      openRequest(exchange.url, { method: request.method, headers: exchange.headers }, route, wire, signal),
    );
    response.once("close", () => outgoing.destroy());
    request.pipe(outgoing.on("error", () => request.resume()));
    cutWhenBlocked(request, exchange.url, outgoing);
    const [answer] = await Promise.race([once(outgoing, "response"), once(outgoing, "close")]);
    if (!answer) throw new Unreached(502, `${url.host} closed the connection without an answer.`);
    await exchange.relay(answer, response);
  }

  const server = createServer({ maxHeaderSize: 64 * 1024, requireHostHeader: false });
  server.on("connect", (request, client, early) => {
    tunnel(request, client, early).catch((error) => {
      const { status, message } = asUnreached(error);
      const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\ncontent-type: text/plain\r\nconnection: close`;
      client.resume().end(`${head}\r\ncontent-length: ${Buffer.byteLength(message) + 1}\r\n\r\n${message}\n`);
    });
  });
  server.on("request", (request, response) => {
    if (waiting >= MAX_WAITING_REQUESTS) return void request.socket.destroy();
    waiting++;
    forward(request, response)
      .catch((error) => {
        const { status, message } = asUnreached(error);
        if (response.headersSent) response.destroy();
        else answerText(response, status, message);
      })
      .finally(() => waiting--);
  });

  return (client, access) => {
    const closing = new AbortController();
    clients.set(client, { ...access, closed: closing.signal });
    client.once("close", () => closing.abort());
    server.emit("connection", client);
  };
}

function target(text: string | undefined): URL | undefined {
  const url = URL.parse(text ?? "");
  return url && /^https?:$/.test(url.protocol) && url.port !== "0" && url.hostname.length < 255 ? url : undefined;
}

function asUnreached(error: unknown): Unreached {
  return error instanceof Unreached ? error : new Unreached(502, `The request failed: ${causeOf(error)}.`);
}

/** When every address of a name fails, Node's error has no message of its own. */
function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\s+/g, " ");
}
