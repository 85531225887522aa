import { type AgentTool, defineTool, success, text } from "./tool.ts";

/** `load` gives the names of the tools that it added. */
export function loadToolTool(load: (path: string, signal: AbortSignal) => Promise<string[]>): AgentTool {
  return defineTool({
    name: "load_tool",
    description:
      "Adds the tools in a file to yours, until you are stopped or restarted. Load the file again after changing it. " +
      "A .py file has functions with type hints and a docstring, marked `@tool` (`from strands import tool`). " +
      'A .ts or .js file exports `tool({name, description, inputSchema, callback})`, with `tool` from "@strands-agents/sdk" ' +
      'and a "zod" schema. These packages need no installing.',
    input: { path: text("Absolute, or relative to the workspace.") },
    run: async ({ path }, { cancelSignal }) => success(`Loaded: ${(await load(path, cancelSignal)).join(", ")}.`),
  });
}
