// The one door out: every connection is judged, opened and reported here.
import pLimit from "p-limit";
import { messageOf } from "../../lib/errors.ts";
import type { Access } from "../../protocol/tunnel.ts";
import type { EgressOptions } from "./egress.ts";
import { destinationOf } from "./hosts.ts";
import { engineNetwork } from "./network.ts";
import { findRoute, Refusal, type Route } from "./route.ts";
import { systemWire, type Wire } from "./wire.ts";

const CONNECT_TIMEOUT_SECONDS = 30;
/** The process has one queue for lookups, which model calls wait in too. */
const LOOKUPS_AT_ONCE = 4;

export interface Client extends Access {
  closed: AbortSignal;
}

/** A refusal or a failure, as the agent is told of it. */
export class Unreached extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

type Reach = <Opened extends { destroy(): void }>(
  client: Client,
  target: { url: URL; signed: boolean },
  open: (route: Route, wire: Wire, signal: AbortSignal) => Promise<Opened>,
) => Promise<Opened>;

export function createReach({ current, onVisit, wire = systemWire }: EgressOptions): Reach {
  const inTurn = pLimit(LOOKUPS_AT_ONCE);

  return async ({ gitOnly, closed }, { url, signed }, open) => {
    const destination = destinationOf(url);
    const timeout = AbortSignal.timeout(CONNECT_TIMEOUT_SECONDS * 1000);
    const signal = AbortSignal.any([closed, timeout]);
    const resolve = (name: string): Promise<string[]> =>
      inTurn(() => {
        signal.throwIfAborted();
        return wire.resolve(name);
      });
    try {
      const policy = current();
      if (!signed && (gitOnly || engineNetwork(policy.network) !== "none")) {
        throw new Refusal("this proxy carries only git's requests to GitHub. Connect directly.");
      }
      const route = await findRoute(url, policy, { ...wire, resolve }, signed);
      const opened = await open(route, wire, signal);
      if (closed.aborted) opened.destroy();
      closed.throwIfAborted();
      onVisit({ ...destination, allowed: true });
      return opened;
    } catch (error) {
      const name = `${destination.host}:${destination.port}`;
      const allowed = !(error instanceof Refusal);
      const cause = timeout.aborted ? `it did not answer within ${CONNECT_TIMEOUT_SECONDS} seconds` : causeOf(error);
      const reason = allowed ? `Could not reach ${name}: ${cause}.` : `Blocked ${name}: ${messageOf(error)}`;
      onVisit({ ...destination, allowed, reason: allowed && closed.aborted ? undefined : reason });
      throw new Unreached(allowed ? 502 : 403, reason);
    }
  };
}

/** When every address of a name fails, Node's error has no message of its own. */
export function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\s+/g, " ");
}
