// The reader as a tool for hosted agents. It runs in the host, so their containers hold no AWS credentials.
import type { HostTool } from "../gateway/host-tool.ts";
import { UserError } from "../lib/errors.ts";
import { parse } from "../lib/validation.ts";
import type { Caller } from "../settings/caller.ts";
import { execute } from "./execute.ts";
import { providerFor } from "./run.ts";
import { boundsSchema, modeSchema } from "./schema.ts";
import { describeBounds, PROPOSAL_JSON_SCHEMA, validate } from "./validate.ts";

const settingSchema = boundsSchema.extend({ mode: modeSchema.default("recording") });

/** The tool that the `incident` setting grants, if any. Throws when the setting is unusable. */
export function incidentTool(caller: Caller): HostTool | undefined {
  if (!caller.settings.incident) return undefined;
  const { mode, ...bounds } = parse(settingSchema, caller.settings.incident, "`incident` in the settings file");
  const provider = providerFor(mode, bounds, caller);
  const description = [
    `Reads ${mode === "aws" ? "live" : "recorded"} data on cloud services, and changes nothing. Each read has a receipt.`,
    describeBounds(bounds, provider),
  ].join("\n");
  return {
    spec: { name: "inspect_incident", description, inputSchema: PROPOSAL_JSON_SCHEMA },
    async run(input, signal) {
      const result = await execute(validate(input, bounds, provider), bounds, provider, { signal });
      if (result.state === "failed") throw new UserError("unavailable", JSON.stringify(result));
      return JSON.stringify(result);
    },
  };
}
