// Decides whether a destination may be reached, and how. A name is resolved once, and only the addresses that were
// judged are dialled, so a second answer from DNS changes nothing.
import { isIP, isIPv6 } from "node:net";
import type { Caller } from "../../settings/caller.ts";
import { proxyFor } from "../http.ts";
import { nonPublicKind } from "./addresses.ts";
import { type Destination, destinationOf, listed, parseHostRule } from "./hosts.ts";
import { type Network, whyBlocked } from "./network.ts";
import type { Wire } from "./wire.ts";

export interface Policy {
  caller: Caller;
  network: Network;
}

/** The message says why, and how to allow it. */
export class Refusal extends Error {}

/** What to dial: the destination itself, or the user's own proxy. */
export interface Route {
  addresses: string[];
  port: number;
  proxy?: URL;
}

/** In a container `localhost` is the container, so the user's own services go by the name that Docker gives them. */
const THIS_MACHINE = "host.docker.internal";
/** Names that mean something only inside a network. */
const LOCAL_NAME = /^[^.]+$|\.(localhost|local|localdomain|internal|intranet|corp|home|lan|home\.arpa|svc)$/;

/** `trusted` is for a server that the settings name, which may be private. */
export async function findRoute(url: URL, { caller, network }: Policy, wire: Wire, trusted: boolean): Promise<Route> {
  const destination = destinationOf(url);
  const { host, port } = destination;
  // Before any lookup, since a DNS query can carry data out too.
  const blocked = whyBlocked(network, destination);
  if (blocked) throw new Refusal(blocked);

  const exceptions = caller.settings.allow_private_hosts;
  const excepted = trusted || listed(exceptions, destination, false);
  const permitted = (addresses: string[]): string[] =>
    excepted ? addresses : publicOnly(addresses, destination, exceptions, wire.ownAddresses());

  if (host === THIS_MACHINE) return { addresses: permitted(["127.0.0.1", "::1"]), port };
  const proxy = proxyFor(url, caller.env);
  if (!proxy) return { addresses: permitted(await addressesOf(url, wire)), port };

  if (!excepted) {
    // Behind a company's proxy, public names often do not resolve here at all. That proxy then has the last word.
    const addresses = await addressesOf(url, wire).catch(() => []);
    if (addresses.length === 0 && LOCAL_NAME.test(host)) throw privateRefusal("a local name", destination, exceptions);
    // It picks the address, so every one must pass.
    for (const address of addresses) permitted([address]);
  }
  return { addresses: await addressesOf(proxy, wire), port: destinationOf(proxy).port, proxy };
}

export function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

async function addressesOf(url: URL, wire: Wire): Promise<string[]> {
  const host = bareHost(url);
  return isIP(host) ? [host] : wire.resolve(host);
}

function publicOnly(addresses: string[], destination: Destination, exceptions: string[], own: string[]): string[] {
  const { port } = destination;
  const kinds = addresses.map((address) => {
    const host = isIPv6(address) ? (parseHostRule(address)?.host ?? address) : address;
    return listed(exceptions, { host, port }, false) ? undefined : nonPublicKind(address, own);
  });
  const passed = addresses.filter((_address, index) => !kinds[index]);
  if (passed.length === 0) throw privateRefusal(kinds[0] ?? "a name with no address", destination, exceptions);
  return passed;
}

function privateRefusal(kind: string, { host, port }: Destination, exceptions: string[]): Refusal {
  const unread = exceptions.findIndex((entry) => !parseHostRule(entry));
  const hint = unread < 0 ? "" : ` Entry ${unread + 1} there has no effect, since it is not \`host\` or \`host:port\`.`;
  return new Refusal(`it is ${kind}. To allow it, add "${host}:${port}" to the allow_private_hosts setting.${hint}`);
}
