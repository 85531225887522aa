import { abortable, within } from "../lib/async.ts";
import type { Agents } from "./agents.ts";
import type { AgentEvent } from "./schemas.ts";

/** Resolves with true as soon as `done` holds, asking again after each change to one of these agents. */
export async function waitUntil(
  agents: Agents,
  ids: readonly string[],
  done: () => boolean,
  limit: { seconds: number; signal: AbortSignal },
): Promise<boolean> {
  if (done()) return true;
  const watched = new Set(ids);
  const { promise, resolve, reject } = Promise.withResolvers<true>();
  const listener = ({ type, agent_id }: AgentEvent): void => {
    try {
      if ((type === "agent" || type === "deleted") && watched.has(agent_id) && done()) resolve(true);
    } catch (error) {
      reject(error);
    }
  };
  agents.events.on("event", listener);
  try {
    return (await within(limit.seconds * 1000, abortable(promise, limit.signal))) ?? false;
  } finally {
    agents.events.off("event", listener);
  }
}
