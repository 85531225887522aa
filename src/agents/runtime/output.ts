import { finished } from "node:stream/promises";
import type { ContainerProcess } from "../../engines/engine.ts";
import { tailOf } from "../../lib/tail.ts";

/** Waits for a process to end, and keeps the last `bytes` of each output. */
export async function outputOf(
  process: ContainerProcess,
  bytes: number,
): Promise<{ exitCode: number | undefined; stdout: string; stderr: string }> {
  const stdout = tailOf(process.stdout, bytes);
  const stderr = tailOf(process.stderr, bytes);
  try {
    await Promise.all([finished(process.stdout), finished(process.stderr)]);
    return { exitCode: await process.exitCode(), stdout: stdout(), stderr: stderr() };
  } finally {
    process.close();
  }
}
