import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { constants } from "node:os";
import { hasCode } from "../../lib/errors.ts";
import { killFamily, sendSignal } from "./tree.ts";

/** Where and how a program starts. */
export interface Launch {
  cwd: string;
  env: Record<string, string>;
  /** Marks the program and its descendants. */
  mark: string;
}

/** A running program, with all that it starts. */
export interface Job {
  /** Also the id of its process group. */
  pid: number;
  /** The program's exit code, as a shell would give it. */
  exited: Promise<number>;
  kill(): void;
}

/** Node reports a missing working directory as a missing program. */
export function requireFolder(path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`There is no folder ${path}.`);
}

/** Puts the failure to start a program in words that a model can act on. Other errors pass as they are. */
export function whyNotStarted(error: unknown): unknown {
  const { syscall, path } = error as NodeJS.ErrnoException;
  if (!syscall?.startsWith("spawn")) return error;
  if (hasCode(error, "ENOENT")) return new Error(`${path} is not installed.`);
  if (hasCode(error, "EACCES")) return new Error(`${path} is not executable.`);
  if (!hasCode(error, "EAGAIN")) return error;
  return new Error(
    "Nothing can start, because the limit on processes and threads is reached. Wait for some to end. " +
      "The user can end them all by stopping this agent, or raise `security.pids_limit`.",
  );
}

/** The program gets a session of its own. With no terminal to ask on, a password prompt fails and does not wait. */
export async function startJob(
  command: string[],
  { cwd, env, mark }: Launch,
  stdio: StdioOptions,
): Promise<Job & { child: ChildProcess }> {
  requireFolder(cwd);
  const [program = "", ...args] = command;
  const child = spawn(program, args, { cwd, env: { ...env, [mark]: "1" }, stdio, detached: true });
  await once(child, "spawn").catch((error) => Promise.reject(whyNotStarted(error)));
  const exited = new Promise<number>((resolve) => {
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal as NodeJS.Signals]));
  });
  const kill = (): void => {
    const leader = child.exitCode === null && child.signalCode === null ? child.pid : undefined;
    killFamily({ mark, leader });
    if (leader) sendSignal(-leader, "SIGKILL");
  };
  return { child, pid: child.pid as number, exited, kill };
}
