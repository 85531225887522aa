import { UserError } from "../lib/errors.ts";
import { parse } from "../lib/validation.ts";
import type { Caller } from "../settings/caller.ts";
import { loadCaller } from "../settings/load.ts";
import { awsProvider } from "./aws/provider.ts";
import { execute, type Limits } from "./execute.ts";
import type { Provider } from "./provider.ts";
import { recordingProvider } from "./recordings.ts";
import { type Bounds, type IncidentResult, type Mode, requestSchema } from "./schema.ts";
import { validate } from "./validate.ts";

export interface RunOptions extends Limits {
  /** Whose settings choose the model for a `question`. Default: this process's. */
  caller?: Caller;
}

/**
 * Validates the input, then makes its reads. Bad input throws before any read; a read that fails ends in a result
 * whose state is `failed`. The default provider answers from the input's recordings.
 */
export async function run(payload: unknown, provider?: Provider, options: RunOptions = {}): Promise<IncidentResult> {
  const { plan, question, ...bounds } = parse(requestSchema, payload, "incident input");
  provider ??= recordingProvider(bounds);
  if (plan && !question) return execute(validate({ plan }, bounds, provider), bounds, provider, options);
  if (plan || !question) throw new UserError("invalid", "Invalid incident input. Give either plan or question.");
  const { investigate, modelOf } = await import("./question.ts");
  const model = await modelOf(options.caller ?? loadCaller(process.cwd(), process.env));
  return investigate(question, bounds, provider, model, options);
}

export function providerFor(mode: Mode, bounds: Bounds, caller: Caller): Provider {
  return mode === "aws" ? awsProvider(bounds, caller) : recordingProvider(bounds);
}
