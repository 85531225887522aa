import type { PythonWorker } from "../processes/python-worker.ts";
import type { Workplace } from "../workplace.ts";
import {
  type AgentTool,
  DEFAULT_TIMEOUT_SECONDS,
  defineTool,
  flag,
  optional,
  outcomeOf,
  text,
  timeoutField,
} from "./tool.ts";

export function pythonReplTool(workplace: Workplace): AgentTool {
  let python: PythonWorker | undefined;
  return defineTool({
    name: "python_repl",
    description:
      "Runs Python code, and returns what it prints and the value of its last expression. " +
      "Variables and imports last between calls, until you are stopped or restarted.",
    input: {
      code: text("The code."),
      timeout: timeoutField,
      reset_state: optional(flag("Start a new Python first.")),
    },
    async run({ code, timeout = DEFAULT_TIMEOUT_SECONDS, reset_state }, { cancelSignal }) {
      python ??= new (await import("../processes/python-worker.ts")).PythonWorker(workplace, "csa_repl.py", "command");
      if (reset_state) python.close();
      const { output, problem } = await python.ask({ code }, timeout, cancelSignal);
      return outcomeOf(output, problem);
    },
  });
}
