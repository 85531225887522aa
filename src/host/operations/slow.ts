import * as z from "zod";
import type { Waiting } from "../../agents/runtime/sandbox.ts";
import { type Call, success } from "../operation.ts";

/** MCP clients give up on a call after about a minute. */
const PATIENCE_MS = 45_000;

const running = z.object({ status: z.literal("running"), message: z.string() });

export const leftOut = z.array(z.string()).describe("What was not taken along, and why.");

/** The output of an operation that may need more than one call. */
export function slowOutput<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.discriminatedUnion("status", [z.object({ status: success, ...shape }), running]);
}

/** Does work that goes on if the call ends first. A later call with the same key picks it up. */
export async function slowly<Result extends object>(
  { host, caller, signal, progress }: Call,
  key: unknown[],
  work: (waiting: Waiting) => Promise<Result>,
): Promise<(Result & { status: "success" }) | z.output<typeof running>> {
  const keepingHost = async (waiting: Waiting): Promise<Result> => {
    host.lifetime.set(waiting, true);
    try {
      await host.agents.ready(caller);
      return await work(waiting);
    } finally {
      host.lifetime.set(waiting, false);
    }
  };
  const call = { ms: PATIENCE_MS, signal, progress };
  const outcome = await host.agents.jobs.run(JSON.stringify([caller.cwd, ...key]), keepingHost, call);
  if ("done" in outcome) return { status: "success", ...outcome.done };
  return { status: "running", message: `${outcome.detail} It goes on: make the same call again for the result.` };
}
