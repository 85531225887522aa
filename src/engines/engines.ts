import type { Caller } from "../settings/caller.ts";
import { findEndpoints } from "./docker/endpoints.ts";
import type { Engine } from "./engine.ts";
import { kubeconfigSource } from "./kubernetes/kubeconfig-source.ts";

/** Finds each caller's engine. Callers whose settings lead to the same endpoint get the same object. */
export class Engines {
  private readonly searches = new Map<string, Promise<Engine>>();
  private readonly byEndpoint = new Map<string, Engine>();

  constructor(private readonly owner: string) {}

  async for(caller: Caller): Promise<Engine> {
    const { env, settings } = caller;
    if (settings.engine === "kubernetes") {
      const source = kubeconfigSource(caller);
      return this.once(source, async () => {
        const { connect } = await import("./kubernetes/connect.ts");
        return connect(source, caller, this.owner);
      });
    }
    const endpoints = findEndpoints(env, process.platform);
    return this.once([settings.engine, endpoints], async () => {
      const { connect } = await import("./docker/connect.ts");
      return connect(endpoints, settings.engine, this.owner);
    });
  }

  private once(inputs: unknown, search: () => Promise<Engine>): Promise<Engine> {
    const key = JSON.stringify(inputs);
    let found = this.searches.get(key);
    if (!found) {
      found = search().then((engine) => {
        const known = this.byEndpoint.get(engine.endpoint) ?? engine;
        known.renew?.(engine);
        this.byEndpoint.set(engine.endpoint, known);
        return known;
      });
      this.searches.set(key, found);
      found.catch(() => this.searches.delete(key));
    }
    return found;
  }
}
