import type { Agent } from "./agent.ts";
import type { AgentSummary } from "./schemas.ts";

/** What an agent with work is waiting for. */
export interface Delay {
  status: "queued" | "starting";
  detail: string;
}

export function summaryOf({ id, record, sandbox, folder }: Agent, delay: Delay | undefined): AgentSummary {
  const { preview: _, capped, error, ...overview } = record.overview();
  const up = sandbox.status === "running";
  const atWork = delay?.status ?? (up ? "running" : "starting");
  const atRest = error ? (capped ? "capped" : "error") : up ? "running" : "stopped";
  return {
    agent_id: id,
    status: overview.processing ? atWork : atRest,
    container_id: sandbox.id,
    container_name: sandbox.name,
    data_dir: folder.path,
    ...overview,
    detail: delay?.detail,
    error: overview.processing ? undefined : error,
  };
}
