import type { Caller } from "../settings/caller.ts";
import { findEndpoints } from "./docker/endpoints.ts";
import type { Engine } from "./engine.ts";

/** Finds each caller's engine. Callers whose settings lead to the same endpoint get the same object. */
export class Engines {
  private readonly searches = new Map<string, Promise<Engine>>();
  private readonly byEndpoint = new Map<string, Engine>();

  constructor(private readonly owner: string) {}

  async for({ env, settings }: Caller): Promise<Engine> {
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
        this.byEndpoint.set(engine.endpoint, known);
        return known;
      });
      this.searches.set(key, found);
      found.catch(() => this.searches.delete(key));
    }
    return found;
  }
}
