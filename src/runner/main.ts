// The runner's entry. `runnerCommand` starts it with the channel on descriptors 3 and 4.
import { Socket } from "node:net";
import type { HostCalls, RunnerCalls } from "../protocol/calls.ts";
import { openChannel } from "../protocol/channel.ts";
import { Runner } from "./runner.ts";

// Agents end their own servers with `pkill node`, which must not match the runner.
process.title = "csa-runner/main.js";

let runner: Runner | undefined;
const calls: RunnerCalls = {
  configure(setup) {
    runner ??= new Runner(channel.remote, channel.tunnel, setup);
    return runner.configure(setup);
  },
  turn: () => runner?.turn() ?? Promise.reject(new Error("The runner has not been configured.")),
  cancel: async () => runner?.cancel(),
  holdsState: async () => runner?.holdsState() ?? false,
};
const channel = openChannel<HostCalls>(
  new Socket({ fd: 3, writable: false }),
  new Socket({ fd: 4, readable: false }),
  calls,
);

process.on("exit", () => runner?.close());
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => process.exit());
void channel.closed.then(() => process.exit());

// A custom tool's stray promise or timer must not end the agent's turn.
process.on("uncaughtException", (error) => console.error(error));
process.stderr.on("error", () => {});
