import { abortable, within } from "../lib/async.ts";
import type { Agents } from "./agents.ts";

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
  const listener = (id: string): void => {
    try {
      if (watched.has(id) && done()) resolve(true);
    } catch (error) {
      reject(error);
    }
  };
  agents.events.on("change", listener);
  try {
    return (await within(limit.seconds * 1000, abortable(promise, limit.signal))) ?? false;
  } finally {
    agents.events.off("change", listener);
  }
}
