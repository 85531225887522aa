// Loads tools in Strands' TypeScript format, with the SDK and zod supplied from the runner's own bundle.
import { readFile } from "node:fs/promises";
import * as strands from "@strands-agents/sdk";
import { createJiti } from "jiti/static";
import * as zod from "zod";
import { abortable } from "../../lib/async.ts";
import { type AgentTool, DEFAULT_TIMEOUT_SECONDS } from "../tools/tool.ts";
import { outcomeOfStrands } from "./parts.ts";

const SUPPLIED_MODULES = { "@strands-agents/sdk": strands, zod, "zod/v4": zod };

/** Every tool that the file exports, alone or in a list. */
export async function loadJavaScriptTools(path: string): Promise<AgentTool[]> {
  const jiti = createJiti(path, {
    virtualModules: SUPPLIED_MODULES,
    moduleCache: false,
    fsCache: false,
    interopDefault: true,
  });
  // `evalModule` always compiles, where `import` would hand plain JavaScript to Node, which caches it for good.
  const source = await readFile(path, "utf8");
  const module = await jiti.evalModule(source, { filename: path, async: true, forceTranspile: true });
  const exported = Object.values(module ?? {})
    .flat()
    .filter(isTool);
  return [...new Set(exported.length === 0 && isTool(module) ? [module] : exported)].map(adapt);
}

function isTool(value: unknown): value is strands.Tool {
  const { toolSpec, stream } = (value ?? {}) as Partial<strands.Tool>;
  return typeof toolSpec?.name === "string" && typeof stream === "function";
}

function adapt(tool: strands.Tool): AgentTool {
  const { name, description, inputSchema } = JSON.parse(JSON.stringify(tool.toolSpec));
  const call = async (context: strands.ToolContext): Promise<strands.ToolResultBlock> => {
    const events = tool.stream(context);
    for (;;) {
      const { done, value } = await events.next();
      if (done) return value;
    }
  };
  return {
    spec: { name, description: String(description ?? ""), inputSchema },
    async run(input, context) {
      const cancelSignal = AbortSignal.any([context.cancelSignal, AbortSignal.timeout(DEFAULT_TIMEOUT_SECONDS * 1000)]);
      const toolUse = { ...context.toolUse, name, input: input as strands.JSONValue };
      const result = await abortable(call({ ...context, toolUse, cancelSignal }), cancelSignal);
      return outcomeOfStrands({ status: result.status, content: JSON.parse(JSON.stringify(result.content)) });
    },
  };
}
