import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import { operations } from "../host/operations/index.ts";
import type { OfferedPrompt } from "../settings/prompts.ts";

export function listTools(prompts: OfferedPrompt[]): Tool[] {
  return [...operations]
    .filter(([, { tool }]) => tool)
    .map(([name, { description, input, effect }]) => ({
      name,
      description: name === "send_message" ? description + offer(prompts) : description,
      inputSchema: inputSchemaOf(input),
      annotations: { readOnlyHint: effect === "read", destructiveHint: effect === "destroy" },
    }));
}

function offer(prompts: OfferedPrompt[]): string {
  if (prompts.length === 0) return "";
  const lines = prompts.map(({ name, path, error }) => `- ${name}: ${error ?? path}`);
  return `\n\nPrompts on offer for system_prompt_file:\n${lines.join("\n")}`;
}

/** A model pays for every word of a schema on every turn, so it leaves out what tells the model nothing. */
function inputSchemaOf(input: z.ZodObject): Tool["inputSchema"] {
  const { $schema: _, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if ((jsonSchema.maxLength ?? 0) >= 2000) delete jsonSchema.maxLength;
      if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
    },
  });
  return schema as Tool["inputSchema"];
}
