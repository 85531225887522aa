import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { hasCode, UserError } from "../lib/errors.ts";
import { tailOf } from "../lib/tail.ts";
import type { Env } from "../settings/locations.ts";

interface ProgramOptions {
  env: Env;
  cwd: string;
  input?: string;
  signal?: AbortSignal;
  onLine?: (line: string) => void;
}

const MAX_OUTPUT = 16 * 2 ** 20;
const SHOWN_IN_ERRORS = 2000;

/** Runs a program of this machine and gives its stdout. It has no terminal, so it cannot prompt. */
export async function runProgram([program, ...args]: string[], options: ProgramOptions): Promise<string> {
  const { env, cwd, input, signal, onLine } = options;
  const child = spawn(program as string, args, { env, cwd, signal, detached: true, windowsHide: true });
  const [stdout, stderr] = [tailOf(child.stdout, MAX_OUTPUT), tailOf(child.stderr, SHOWN_IN_ERRORS)];
  child.stdin.on("error", () => {}).end(input);
  if (onLine) createInterface({ input: child.stderr }).on("line", (line) => line.trim() && onLine(line.trim()));
  const [code] = await once(child, "close").catch((cause) => {
    if (!hasCode(cause, "ENOENT")) throw cause;
    throw new UserError("not_found", `${program} is not installed, or is not on PATH.`, { cause });
  });
  if (code !== 0) throw new UserError("invalid", stderr().trim() || `${program} exited with ${code}.`);
  return stdout();
}
