// Runs one command as root. The runner cannot signal root's processes, so this program does it: when the runner's end
// of the socket closes, by a timeout, a cancel or its death, the command and its descendants are killed.
import { closeSync, constants, openSync } from "node:fs";
import { connect } from "node:net";
import { lineReader, sendLine } from "./lines.ts";
import type { RootOrder } from "./root-jobs.ts";
import { startShell } from "./shell.ts";
import { membersOf, sendSignal } from "./tree.ts";

const LEFTOVER_CHECK_MS = 2000;

process.title = "csa-root-helper";
// The socket stays open until this process ends, so the runner knows by its closing that the killing is done.
const socket = connect({ path: process.argv[2] as string, allowHalfOpen: true });
socket.on("error", (error) => console.error(String(error)));
const receive = lineReader(socket);

void receive<RootOrder>().then((order) => (order ? supervise(order) : process.exit(1)));

async function supervise(order: RootOrder): Promise<void> {
  const output = openSync(order.output, constants.O_WRONLY);
  const job = await startShell(order, output);
  job.run(order.command);
  closeSync(output);
  process.on("exit", job.kill);
  void receive().then(() => process.exit());
  sendLine(socket, { pid: job.pid });
  sendLine(socket, { exitCode: await job.exited });

  // What the command left running is other processes' children by now, so nothing signals its end.
  // A process shows no mark while it changes program, so its group is checked too, and this way out kills nothing.
  const endIfAlone = (): void => {
    if (sendSignal(-job.pid, 0) || membersOf({ mark: order.mark }).length > 0) return;
    process.off("exit", job.kill);
    socket.end();
  };
  endIfAlone();
  setInterval(endIfAlone, LEFTOVER_CHECK_MS);
}
