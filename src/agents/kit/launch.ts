import { posix } from "node:path";

/** The runner mostly waits, so it trades speed for memory. A small process also forks its commands sooner. */
const NODE_FLAGS = ["--max-semi-space-size=1", "--optimize-for-size", "--single-threaded", "--no-warnings"];

/**
 * The command whose stdin and stdout are a runner's channel. Its stderr is a log, and must be read.
 *
 * The shell moves the channel to descriptors 3 and 4, out of the reach of tools that print or read input.
 */
export function runnerCommand(node: string, runnerFolder: string): string[] {
  const main = posix.join(runnerFolder, "main.js");
  return ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "runner", node, ...NODE_FLAGS, main];
}
