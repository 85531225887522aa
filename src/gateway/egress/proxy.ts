// The HTTP proxy that an agent's programs talk to: CONNECT, plain requests, and git's requests to be signed.
import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { splice } from "../../lib/splice.ts";
import { type Access, GIT_KEY_HEADER } from "../../protocol/tunnel.ts";
import { gitExchange } from "../github/git.ts";
import type { EgressOptions } from "./egress.ts";
import { answerText, plainExchange } from "./exchange.ts";
import { destinationOf } from "./hosts.ts";
import { type Network, whyBlocked } from "./network.ts";
import { openConnection, openRequest } from "./outbound.ts";
import { type Client, causeOf, createReach, Unreached } from "./reach.ts";

const HALF_CLOSED_TIMEOUT_MS = 60_000;
/** apt sends its requests ten or more ahead, and they wait here. */
const MAX_WAITING_REQUESTS = 4096;

export type ServeClient = (client: Duplex, access: Access) => void;

/** The proxy for one agent. */
export function createProxy(options: EgressOptions): ServeClient {
  const { current } = options;
  const reach = createReach(options);
  const clients = new WeakMap<object, Client>();
  const clientOf = ({ socket }: IncomingMessage): Client => clients.get(socket) as Client;
  let waiting = 0;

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
    const socket = await reach(clientOf(request), { url, signed: false }, (route, wire, signal) =>
      openConnection(url, route, wire, signal),
    );
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    socket.write(early);
    splice(client, socket);
    // A client that has gone looks like one that has only stopped sending, and its server may never close.
    socket.once("finish", () => socket.setTimeout(HALF_CLOSED_TIMEOUT_MS, () => socket.destroy()));
    cutWhenBlocked(client, url, socket);
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { gitKey, closed } = clientOf(request);
    if (!response.socket) await once(response, "socket", { signal: closed });
    const url = target(request.url?.startsWith("/") ? `http://${request.headers.host}${request.url}` : request.url);
    if (!url) throw new Unreached(400, "This is an HTTP proxy, and takes http:// and https:// URLs.");
    const fromGit = gitKey !== "" && request.headers[GIT_KEY_HEADER] === gitKey;
    const exchange = (fromGit && gitExchange(url, request, current().caller.settings)) || plainExchange(url, request);
    const outgoing = await reach(clientOf(request), exchange, (route, wire, signal) =>
      openRequest(exchange.url, { method: request.method, headers: exchange.headers }, route, wire, signal),
    );
    response.once("close", () => outgoing.destroy());
    request.pipe(outgoing.on("error", () => {}));
    // A server may answer before it has the whole body. The client hears that answer only once it has sent the rest.
    outgoing.once("close", () => request.resume());
    cutWhenBlocked(request, exchange.url, outgoing);
    const [answer] = await Promise.race([once(outgoing, "response"), once(outgoing, "close")]);
    if (!answer) throw new Unreached(502, `${url.host} closed the connection without an answer.`);
    await exchange.relay(answer, response);
  }

  /** `fail` tells the client what went wrong. */
  function handle(request: IncomingMessage, work: () => Promise<void>, fail: (error: Unreached) => void): void {
    if (waiting >= MAX_WAITING_REQUESTS) return void request.socket.destroy();
    waiting++;
    work()
      .catch((error) =>
        fail(error instanceof Unreached ? error : new Unreached(502, `The request failed: ${causeOf(error)}.`)),
      )
      .finally(() => waiting--);
  }

  const server = createServer({ maxHeaderSize: 64 * 1024, requireHostHeader: false });
  server.on("connect", (request, client, early) => {
    const fail = ({ status, message }: Unreached): void => {
      const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\ncontent-type: text/plain\r\nconnection: close`;
      client.resume().end(`${head}\r\ncontent-length: ${Buffer.byteLength(message) + 1}\r\n\r\n${message}\n`);
    };
    handle(request, () => tunnel(request, client, early), fail);
  });
  server.on("request", (request, response) => {
    const fail = ({ status, message }: Unreached): unknown =>
      response.headersSent ? response.destroy() : answerText(response, status, message);
    handle(request, () => forward(request, response), fail);
  });

  return (client, access) => {
    const closing = new AbortController();
    setMaxListeners(MAX_WAITING_REQUESTS, closing.signal);
    clients.set(client, { ...access, closed: closing.signal });
    client.once("close", () => closing.abort());
    server.emit("connection", client);
  };
}

function target(text: string | undefined): URL | undefined {
  const url = URL.parse(text ?? "");
  return url && /^https?:$/.test(url.protocol) && url.port !== "0" && url.hostname.length < 255 ? url : undefined;
}
