import { AGENT_LABEL } from "../containers/agent-container.ts";
import type { Engine } from "../engines/engine.ts";
import type { Engines } from "../engines/engines.ts";
import type { Caller } from "../settings/caller.ts";
import type { Agent } from "./agent.ts";

/** Keeps the agents' view of their containers true, on each engine that a caller has used. */
export class EngineWatch {
  private readonly surveys = new Map<Engine, Promise<void>>();
  private readonly closing = new AbortController();

  constructor(
    private readonly engines: Engines,
    private readonly agents: ReadonlyMap<string, Agent>,
    private readonly logError: (error: unknown) => void,
  ) {}

  async engineFor(caller: Caller): Promise<Engine> {
    const engine = await this.engines.for(caller);
    if (!this.surveys.has(engine)) {
      this.surveys.set(engine, this.survey(engine));
      engine.watch((event) => {
        if (event.type === "resync") void this.survey(engine);
        for (const agent of this.agents.values()) {
          if (event.type === "resync" ? agent.awake : agent.sandbox.name === event.name) agent.hear(event);
        }
      }, this.closing.signal);
    }
    return engine;
  }

  /** Resolves when the containers on this caller's engine are known, or cannot be. */
  async surveyed(caller: Caller): Promise<void> {
    const engine = await this.engineFor(caller).catch(() => undefined);
    if (engine) await this.surveys.get(engine);
  }

  close(): void {
    this.closing.abort();
  }

  private async survey(engine: Engine): Promise<void> {
    try {
      for (const container of await engine.list()) {
        const id = container.labels[AGENT_LABEL];
        if (id === undefined) continue;
        const agent = this.agents.get(id.toLowerCase());
        if (agent) agent.discover(engine, container);
        // Its folder was removed by hand, so nothing else would ever stop it.
        else if (container.running) await engine.stop(container.name);
      }
    } catch (error) {
      this.logError(error);
    }
  }
}
