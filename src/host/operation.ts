import * as z from "zod";
import type { Caller } from "../settings/caller.ts";
import type { Host } from "./host.ts";

export const success = z.literal("success");

export interface Call {
  /** Stays the same when a front end repeats a call whose answer was lost. */
  id: string;
  host: Host;
  caller: Caller;
  /** Aborts when the front end stops waiting. */
  signal: AbortSignal;
  /** Tells the front end how slow work is going. */
  progress(text: string): void;
}

/**
 * One thing that the host can do. The MCP tool, the REST route, the OpenAPI entry and the clients' types all come
 * from this definition. Front ends load it too, so a handler reaches heavy code through `host` or `import()`.
 */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  description: string;
  input: Input;
  output: Output;
  /** `read` changes nothing that matters, so it is safe to repeat. `destroy` may lose data. */
  effect: "read" | "write" | "destroy";
  /** Whether MCP clients get it as a tool. */
  tool: boolean;
  run(input: z.output<Input>, call: Call): Promise<z.input<Output>> | z.input<Output>;
}

export function operation<Input extends z.ZodObject, Output extends z.ZodType>(
  definition: Operation<Input, Output>,
): Operation<Input, Output> {
  return definition;
}
