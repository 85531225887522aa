import { messageOf } from "../../lib/errors.ts";
import type { Step } from "../schema.ts";

export function step(name: string, status: Step["status"], detail: string, error: string | null = null): Step {
  return { name, status, detail, error };
}

/** One part of a step: what it does, and the work. */
export type Task = [what: string, work: () => Promise<unknown>];

/** Runs every task, also after one has failed, and reports on them together. */
export async function runStep(name: string, tasks: Task[], progress: (text: string) => void): Promise<Step> {
  if (tasks.length === 0) return step(name, "skipped", "None were asked for.");
  const done: string[] = [];
  const errors: string[] = [];
  for (const [what, work] of tasks) {
    progress(`${name}: ${what}`);
    try {
      const detail = await work();
      done.push(typeof detail === "string" ? `${what} (${detail})` : what);
    } catch (error) {
      errors.push(`${what}: ${messageOf(error)}`);
    }
  }
  const detail = done.length > 0 ? `Done: ${done.join("; ")}` : "Nothing was done.";
  if (errors.length === 0) return step(name, "success", detail);
  return step(name, done.length > 0 ? "partial" : "failed", detail, errors.join("\n"));
}
