import { posix } from "node:path";

/** A small young generation and no optimizing compiler save memory, and the runner mostly waits. */
const NODE_FLAGS = ["--max-semi-space-size=1", "--max-lazy", "--no-opt", "--v8-pool-size=1", "--no-warnings"];

/**
 * The command whose stdin and stdout are a runner's channel. Its stderr is a log, and must be read.
 *
 * The shell moves the channel to descriptors 3 and 4, out of the reach of tools that print or read input.
 */
export function runnerCommand(node: string, runnerFolder: string): string[] {
  const main = posix.join(runnerFolder, "main.js");
  return ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "runner", node, ...NODE_FLAGS, main];
}
