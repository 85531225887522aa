import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import type { Agent } from "../agents/agent.ts";
import type { Agents } from "../agents/agents.ts";
import { summarySchema } from "../agents/schemas.ts";

const ENDINGS = ["answered", "failed", "cancelled"];

const meters = new WeakMap<Agents, () => Promise<string>>();

/** Counting starts with the first call, so a host that nobody scrapes pays nothing for it. */
export function metricsOf(agents: Agents): Promise<string> {
  const read = meters.get(agents) ?? startMeter(agents);
  meters.set(agents, read);
  return read();
}

function startMeter(agents: Agents): () => Promise<string> {
  const register = new Registry();
  // The process's memory and CPU, and its event loop's delay.
  collectDefaultMetrics({ register });
  const counter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name: `csa_${name}_total`, help, labelNames, registers: [register] });
  const byStatus = new Gauge({ name: "csa_agents", help: "Agents.", labelNames: ["status"], registers: [register] });
  const messages = counter("messages", "Messages that have ended.", ["state"]);
  const calls = counter("model_calls", "Model calls whose reply joined a conversation.");
  const retries = counter("model_retries", "Model calls that failed and were repeated.");
  const tokens = counter("tokens", "Tokens used, cached ones included.");
  for (const state of ENDINGS) messages.inc({ state }, 0);

  agents.events.on("event", (event) => {
    if (event.type === "retry") retries.inc();
    if (event.type !== "entry") return;
    const { kind, state } = event.entry;
    if (kind === "step" || kind === "reply") calls.inc();
    if (kind === "reply" || kind === "notice" || kind === "withdrawn") messages.inc({ state });
  });

  const counted = new WeakMap<Agent, number>(agents.all().map((agent) => [agent, agent.summary().tokens]));
  return () => {
    for (const status of summarySchema.shape.status.options) byStatus.set({ status }, 0);
    for (const agent of agents.all()) {
      const { status, tokens: used } = agent.summary();
      byStatus.inc({ status });
      tokens.inc(Math.max(0, used - (counted.get(agent) ?? 0)));
      counted.set(agent, used);
    }
    return register.metrics();
  };
}
