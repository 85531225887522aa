import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type EngineEvent, OWNER_LABEL } from "../engine.ts";
import type { Api } from "./api.ts";

/** Docker's and Podman's words for what happened. */
const ACTIONS: Record<string, Exclude<EngineEvent["type"], "resync">> = {
  start: "started",
  die: "stopped",
  died: "stopped",
  destroy: "removed",
  remove: "removed",
  oom: "out_of_memory",
};

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 2000;

export async function followEvents(
  api: Api,
  owner: string,
  listener: (event: EngineEvent) => void,
  signal: AbortSignal,
): Promise<void> {
  const filters = JSON.stringify({ type: ["container"], label: [`${OWNER_LABEL}=${owner}`] });
  let wait = FIRST_RETRY_MS;
  for (let first = true; !signal.aborted; first = false) {
    try {
      const input = await api.call("follow events", (docker) => docker.getEvents({ filters, abortSignal: signal }));
      wait = FIRST_RETRY_MS;
      if (!first) listener({ type: "resync" });
      for await (const line of createInterface({ input })) {
        const { Action, Actor } = JSON.parse(line);
        const type = ACTIONS[Action];
        if (type) listener({ type, name: Actor.Attributes.name });
      }
    } catch {
      // The engine is down or restarting. `resync` covers whatever is missed meanwhile.
    }
    await sleep(wait, undefined, { signal, ref: false }).catch(() => {});
    wait = Math.min(wait * 2, LAST_RETRY_MS);
  }
}
