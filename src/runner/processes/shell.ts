// A shell that starts first and is given its command later. The command is no argument, so it may be of any length, and a
// `pkill -f` in it cannot match its own shell.
import { existsSync } from "node:fs";
import type { Writable } from "node:stream";
import { quote } from "../../lib/quote.ts";
import { type Job, type Launch, startJob } from "./job.ts";

export const SHELL = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";

/**
 * The command comes as one quoted line, with `$1` for each newline. `read` fails on half a line, so what a killed runner
 * left unfinished does not run. The script is one line too, so that errors give the command's own line numbers.
 */
const SCRIPT =
  'read -r csa_command <&3 || exit 125; exec 3<&-; eval "csa_command=$csa_command"; shift; eval "$csa_command"';

function asLine(command: string): string {
  // Bash's `eval` would take a leading dash for an option.
  return `${quote(command.replace(/^-/, " -")).replaceAll("\n", `'"$1"'`)}\n`;
}

/** Puts a command in the waiting shell's place, so that `ps` shows it and its process id is the program's own. */
export function inPlace(command: string): string {
  return `exec ${SHELL} -c -- ${quote(command)}`;
}

export interface Shell extends Job {
  /** Whether it is still there to take a command. */
  isWaiting(): boolean;
  run(command: string): void;
  /** Ends it with no command. */
  dismiss(): void;
}

export async function startShell(launch: Launch, output: number): Promise<Shell> {
  const { child, ...job } = await startJob([SHELL, "-c", SCRIPT, SHELL, "\n"], launch, [
    "ignore",
    output,
    output,
    "pipe",
  ]);
  const input = child.stdio[3] as Writable;
  // If the shell has ended, its exit code says so.
  input.on("error", () => {});
  return {
    ...job,
    isWaiting: () => child.exitCode === null && child.signalCode === null,
    run: (command) => void input.end(asLine(command)),
    dismiss: () => void input.destroy(),
  };
}
