import { clip } from "../../lib/clip.ts";
import type { AgentSummary } from "../schemas.ts";
import type { Journal } from "./journal.ts";
import { tokensOf } from "./ledger.ts";

/** What a list shows of an agent without waking it. */
export type Overview = Omit<
  AgentSummary,
  "agent_id" | "status" | "container_id" | "container_name" | "data_dir" | "detail"
> & { preview?: string; capped?: boolean };

export function overviewOf(journal: Journal): Overview {
  const { facts } = journal;
  const profile = journal.profile();
  const usage = journal.ledger.total();
  const read = facts.get("read");
  const { preview, error, capped } = facts.get("outcome") ?? {};
  const problems = [
    setAside(journal),
    facts.get("checkout")?.problem ?? [],
    facts.get("report")?.problems ?? [],
  ].flat();
  return {
    description: profile.description ?? null,
    processing: journal.inbox.hasPending(),
    has_unread: (facts.get("news") ?? 0) > (read?.seq ?? 0),
    created_at: profile.created_at,
    last_activity: facts.get("last_activity") ?? profile.created_at,
    last_read: read?.at ?? null,
    model: profile.model ?? null,
    tokens: tokensOf(usage),
    cost_usd: usage.cost_usd,
    problems: problems.length > 0 ? problems : undefined,
    preview,
    error,
    capped,
  };
}

function setAside({ facts }: Journal): string[] {
  return Object.entries(facts.get("set_aside") ?? {}).map(
    ([name, value]) =>
      `The \`${name}\` that it came with, ${clip(JSON.stringify(value), 200)}, does not apply here until you send it.`,
  );
}

/** An agent whose journal does not open is still listed, with the reason. */
export function unreadableOverview(error: string): Overview {
  const never = new Date(0).toISOString();
  return {
    description: null,
    processing: false,
    has_unread: false,
    created_at: never,
    last_activity: never,
    last_read: null,
    model: null,
    tokens: 0,
    cost_usd: null,
    error,
  };
}
