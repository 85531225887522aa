import { existsSync } from "node:fs";
import { within } from "../abort.ts";
import { Capture, Log } from "../output.ts";
import { startJob } from "../processes/job.ts";
import type { Workplace } from "../workplace.ts";
import { type AgentTool, defineTool, failure, integer, optional, success, text } from "./tool.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;

export function shellTool(workplace: Workplace): AgentTool {
  const shell = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
  return defineTool({
    name: "shell",
    description: `Runs a command in a new ${shell}, and returns its stdout and stderr together.`,
    input: {
      command: text("The command."),
      timeout: optional(integer(`Seconds before it is killed. Default: ${DEFAULT_TIMEOUT_SECONDS}.`, 1, 86_400)),
    },
    async run({ command, timeout = DEFAULT_TIMEOUT_SECONDS }, { cancelSignal }) {
      const capture = new Capture(workplace.scratch);
      let sink: Capture | Log | undefined = capture;
      const pipe = workplace.pipes.open((chunk) => sink?.write(chunk));
      const job = startJob(workplace.launch("command", [shell, "-c", "--", command]), [
        "ignore",
        pipe.writeEnd,
        pipe.writeEnd,
      ]);
      const { value, stopped } = await within(job.exited, { seconds: timeout, signal: cancelSignal, stop: job.kill });
      sink = pipe.drain() ? new Log(workplace.scratch) : undefined;
      const note = stopped ?? (value !== 0 && `Exit code ${value}.`);
      return note ? failure(`${capture.text()}\n[${note}]`) : success(capture.text());
    },
  });
}
