import { once } from "node:events";
import type { Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import type { Client } from "../host/client.ts";
import { hasCode, messageOf, UserError } from "../lib/errors.ts";
import { consoleApp } from "./app.ts";
import type { Credentials } from "./credentials.ts";

const FIRST_PORT = 8000;
const LAST_PORT = 8100;

export interface ConsoleOptions {
  host: string;
  /** Default: the first free one of the usual ports. */
  port?: number;
  /** Names that it is reached by, besides localhost and addresses. */
  allowHost?: string[];
}

export async function serveConsole(
  client: Client,
  credentials: Credentials,
  { host, port, allowHost = [] }: ConsoleOptions,
): Promise<{ url: string; close(): void }> {
  const { fetch } = consoleApp(client, credentials, [host, ...allowHost]);
  const server = createAdaptorServer({ fetch }) as Server;
  await listen(server, host, port ?? FIRST_PORT, port ?? LAST_PORT);
  // Being connected resumes the work of a host that died, and has one ready for the first request.
  void client.subscribe("none", () => {});

  const name = ["0.0.0.0", "::"].includes(host) ? "localhost" : isIPv6(host) ? `[${host}]` : host;
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}/`,
    close: () => server.close().closeAllConnections(),
  };
}

async function listen(server: Server, host: string, first: number, last: number): Promise<void> {
  for (let port = first; port <= last; port++) {
    try {
      await once(server.listen(port, host), "listening");
      return;
    } catch (cause) {
      if (hasCode(cause, "EADDRINUSE")) continue;
      throw new UserError("invalid", `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}`, { cause });
    }
  }
  const taken = first === last ? `Port ${first} is` : `Ports ${first} to ${last} are`;
  throw new UserError("conflict", `${taken} in use on ${host}. Choose another with --port.`);
}
