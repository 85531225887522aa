import type { Duplex } from "node:stream";
import * as z from "zod";
import { multiplex } from "../../protocol/tunnel.ts";
import type { ServeClient } from "./proxy.ts";
import type { Policy } from "./route.ts";
import type { Wire } from "./wire.ts";

/** A refused visit's `reason` says how to allow it. An allowed one has a `reason` only if it failed. */
export interface Visit {
  host: string;
  port: number;
  allowed: boolean;
  reason?: string;
}

export interface EgressOptions {
  /** Asked often, so that a change applies at once. */
  current(): Policy;
  onVisit(visit: Visit): void;
  /** Default: this machine's resolver and sockets. */
  wire?: Wire;
}

const accessSchema = z.object({ gitKey: z.string(), gitOnly: z.boolean() });

/** Serves a runner's tunnel until it closes. The proxy is not loaded for an agent that never uses the network. */
export function serveEgress(tunnel: Duplex, options: EgressOptions): void {
  let proxy: Promise<ServeClient> | undefined;
  const onVisit = (visit: Visit): void => {
    if (visit.reason) runner.notify(visit.reason);
    options.onVisit(visit);
  };
  const runner = multiplex(tunnel, {
    onConnection(client, greeting) {
      const access = accessSchema.parse(JSON.parse(greeting));
      proxy ??= import("./proxy.ts").then(({ createProxy }) => createProxy({ ...options, onVisit }));
      proxy.then((serve) => client.destroyed || serve(client, access)).catch(() => client.destroy());
    },
  });
}
