import type { ReactNode } from "react";
import type { Agent } from "../data/agents.ts";

type Tone = "busy" | "good" | "warn" | "bad" | "off";

const STATUSES: Record<Agent["status"], [string, Tone]> = {
  queued: ["Waiting", "warn"],
  starting: ["Starting", "busy"],
  running: ["Idle", "good"],
  stopped: ["Stopped", "off"],
  error: ["Failed", "bad"],
  capped: ["Capped", "warn"],
};

export function statusOf({ status, processing }: Agent): { label: string; tone: Tone } {
  const [label, tone] = status === "running" && processing ? (["Working", "busy"] as const) : STATUSES[status];
  return { label, tone };
}

export function Badge({ label, tone }: { label: string; tone: Tone }): ReactNode {
  return (
    <span className={`badge ${tone}`}>
      <i className={`dot ${tone}`} /> {label}
    </span>
  );
}
