// Connections and requests along a route, through the user's own proxy where there is one.
import { once } from "node:events";
import { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { connect as connectTls } from "node:tls";
import { destinationOf } from "./hosts.ts";
import { bareHost, type Route } from "./route.ts";
import type { Wire } from "./wire.ts";

/** A byte stream to the destination. */
export async function openConnection(url: URL, route: Route, wire: Wire, signal: AbortSignal): Promise<Socket> {
  const socket = await dial(route, wire, signal);
  if (!route.proxy) return socket;
  const { host, port } = destinationOf(url);
  const path = `${host}:${port}`;
  const headers = { host: path, ...proxyLogin(route.proxy) };
  return whileOpening(socket, async () => {
    const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
    asking.on("error", () => {});
    const [{ statusCode }, , early] = (await once(asking, "connect", { signal })) as [IncomingMessage, Socket, Buffer];
    if (statusCode !== 200) throw new Error(`the user's own proxy answered ${statusCode}`);
    socket.unshift(early);
    return socket;
  });
}

/** A request on a connection of its own, for the caller to write and end. */
export async function openRequest(
  url: URL,
  { method, headers }: { method?: string; headers: OutgoingHttpHeaders },
  route: Route,
  wire: Wire,
  signal: AbortSignal,
): Promise<ClientRequest> {
  const encrypted = url.protocol === "https:";
  const socket = encrypted
    ? await secure(await openConnection(url, route, wire, signal), url, signal)
    : await dial(route, wire, signal);
  // Proxies commonly allow CONNECT to port 443 only, so plain HTTP is passed on as a request.
  const proxy = encrypted ? undefined : route.proxy;
  return whileOpening(socket, async () =>
    request({
      method,
      path: `${proxy ? url.origin : ""}${url.pathname}${url.search}`,
      headers: { ...headers, host: url.host, ...(proxy && proxyLogin(proxy)) },
      createConnection: () => socket,
    }),
  );
}

async function dial({ addresses, port, proxy }: Route, wire: Wire, signal: AbortSignal): Promise<Socket> {
  if (proxy && !/^https?:$/.test(proxy.protocol)) {
    throw new Error(`the user's own proxy is a ${proxy.protocol}// one, and only http:// and https:// ones work`);
  }
  const socket = (await wire.dial(addresses, port, signal)).on("error", () => {});
  return proxy?.protocol === "https:" ? secure(socket, proxy, signal) : socket;
}

function secure(socket: Socket, url: URL, signal: AbortSignal): Promise<Socket> {
  const host = bareHost(url);
  const secured = connectTls({ socket, host, servername: isIP(host) ? undefined : host }).on("error", () => {});
  return whileOpening(secured, () => once(secured, "secureConnect", { signal }).then(() => secured));
}

async function whileOpening<Result>(socket: Socket, step: () => Promise<Result>): Promise<Result> {
  try {
    return await step();
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

function proxyLogin({ username, password }: URL): OutgoingHttpHeaders {
  if (!username && !password) return {};
  return { "proxy-authorization": `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}
