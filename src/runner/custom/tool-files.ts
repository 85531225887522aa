import { basename, extname } from "node:path";
import { abortable } from "../../lib/async.ts";
import { messageOf } from "../../lib/errors.ts";
import type { ToolSpec } from "../../protocol/conversation.ts";
import { TOOL_EXTENSIONS } from "../../protocol/kit.ts";
import { PythonWorker } from "../processes/python-worker.ts";
import type { ToolSource } from "../tools/third-party.ts";
import { type AgentTool, DEFAULT_TIMEOUT_SECONDS, outcomeOf } from "../tools/tool.ts";
import type { Workplace } from "../workplace.ts";
import { outcomeOfStrands, type StrandsResult } from "./parts.ts";

const LOAD_SECONDS = 30;

/** Tool files that are loaded and dropped together. Those in Python share one process. */
export class ToolFiles {
  readonly sources: ToolSource[] = [];
  /** Why each file that did not load failed, by its name. */
  readonly failures = new Map<string, string>();
  private readonly python: PythonWorker;

  constructor(workplace: Workplace) {
    this.python = new PythonWorker(workplace, "csa_tools.py", "service");
  }

  async load(paths: string[], signal: AbortSignal = new AbortController().signal): Promise<this> {
    for (const path of paths) {
      try {
        if (!TOOL_EXTENSIONS.test(path)) throw new Error("A tool is a .ts, .js or .py file.");
        const tools = await (path.endsWith(".py") ? this.loadPython(path, signal) : loadJavaScript(path));
        if (tools.length === 0) throw new Error("It exports no tool. If it is a helper, start its name with _.");
        this.sources.push({ name: basename(path, extname(path)), tools });
      } catch (error) {
        this.failures.set(basename(path), messageOf(error));
      }
    }
    return this;
  }

  close(): void {
    this.python.close();
  }

  private async loadPython(path: string, signal: AbortSignal): Promise<AgentTool[]> {
    const { value: specs = [], problem } = await this.python.ask<ToolSpec[]>({ path }, LOAD_SECONDS, signal);
    if (problem) throw new Error(problem);
    return specs.map((spec) => ({
      spec,
      run: async (input, { toolUse, cancelSignal }) => {
        const request = { path, tool_use: { toolUseId: toolUse.toolUseId, name: spec.name, input } };
        const { value, output, problem } = await this.python.ask<StrandsResult>(
          request,
          DEFAULT_TIMEOUT_SECONDS,
          cancelSignal,
        );
        return value && !problem ? outcomeOfStrands(value) : outcomeOf(output, problem);
      },
    }));
  }
}

async function loadJavaScript(path: string): Promise<AgentTool[]> {
  const { loadJavaScriptTools } = await import("./javascript.ts");
  return abortable(loadJavaScriptTools(path), AbortSignal.timeout(LOAD_SECONDS * 1000));
}
