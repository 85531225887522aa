import { existsSync, rmSync, writeFileSync } from "node:fs";
import { supervise } from "../abort.ts";
import { Capture, Log } from "../output.ts";
import { type Job, startJob } from "../processes/job.ts";
import type { Workplace } from "../workplace.ts";
import {
  type AgentTool,
  DEFAULT_TIMEOUT_SECONDS,
  defineTool,
  flag,
  optional,
  outcomeOf,
  success,
  text,
  timeoutField,
  withNote,
} from "./tool.ts";

/** Linux refuses an argument over 128 KiB, so a longer command goes in a file. */
const MAX_ARGUMENT_BYTES = 100_000;

const FIELDS = {
  command: text("The command."),
  cwd: optional(text("The folder to run in. Default: the workspace.")),
  timeout: timeoutField,
  background: optional(flag("Return at once with a process id and a log file. For servers and long jobs.")),
};
const ROOT_FIELDS = {
  ...FIELDS,
  as_root: optional(
    flag("Run as root. Only for installing system packages: you cannot edit the files that root makes."),
  ),
};

export function shellTool(workplace: Workplace): AgentTool {
  const shell = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
  return defineTool({
    name: "shell",
    description:
      `Runs a command in a new ${shell}, and returns its stdout and stderr together. ` +
      "It has no terminal and no input. `cd` and `export` do not carry over to the next call.",
    input: (workplace.setup.canUseRoot ? ROOT_FIELDS : FIELDS) as typeof ROOT_FIELDS,
    async run({ command, cwd, timeout, background, as_root }, { cancelSignal: signal }) {
      const { scratch, pipes, rootJobs } = workplace;
      const script = Buffer.byteLength(command) > MAX_ARGUMENT_BYTES ? scratch.path("sh") : undefined;
      if (script) writeFileSync(script, command);
      const launch = workplace.launch("command", script ? [shell, script] : [shell, "-c", "--", command], cwd);

      const capture = new Capture(scratch);
      let log = background ? new Log(scratch) : undefined;
      const pipe = pipes.open((chunk) => (log ?? capture).write(chunk));
      const release = (): boolean => {
        if (script) rmSync(script, { force: true });
        return pipe.drain();
      };
      let job: Job;
      try {
        job = as_root
          ? await rootJobs.start(launch, pipe.path, signal)
          : startJob(launch, ["ignore", pipe.writeEnd, pipe.writeEnd]);
        if (!job.pid) await job.exited;
      } catch (error) {
        release();
        throw error;
      }

      const watch = async (seconds: number, until: AbortSignal): Promise<{ problem?: string; leftovers: boolean }> => {
        const { value: code, stopped } = await supervise(job.exited, { seconds, signal: until, stop: job.kill });
        return {
          problem: stopped ?? (code === 0 ? undefined : `Exit code ${code}.`),
          leftovers: release() && !stopped,
        };
      };

      if (log) {
        const unbounded = new AbortController().signal;
        void watch(timeout ?? Number.POSITIVE_INFINITY, unbounded).then(({ problem = "Exit code 0." }) =>
          log?.write(Buffer.from(`\n[${problem}]\n`)),
        );
        return success(
          `Started as process ${job.pid}. Its output and exit code go to ${log.path} . End it with: kill -- -${job.pid}`,
        );
      }
      const { problem, leftovers } = await watch(timeout ?? DEFAULT_TIMEOUT_SECONDS, signal);
      if (!leftovers) return outcomeOf(capture.text(), problem);
      log = new Log(scratch);
      return outcomeOf(
        withNote(capture.text(), `Something is still running. Its later output goes to ${log.path} `),
        problem,
      );
    },
  });
}
