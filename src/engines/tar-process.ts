// Files by way of a container's own tar, where the engine's API cannot do it.
import { PassThrough, type Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { UserError } from "../lib/errors.ts";
import { tailOf } from "../lib/tail.ts";
import type { ContainerProcess } from "./engine.ts";

/** GNU tar's code for a file that changed while it was read, which is usual beside a working agent. */
const FILE_CHANGED = 1;

/** `action` completes "Cannot …". */
export async function feed(process: ContainerProcess, tar: Readable, action: string): Promise<void> {
  const succeeded = outcome(process, [0], action);
  const unreadable = new Promise<never>((_, reject) => tar.on("error", reject));
  process.stdout.resume();
  tar.pipe(process.stdin.on("error", () => {}));
  try {
    await Promise.race([succeeded, unreadable]);
  } finally {
    tar.destroy();
    process.close();
  }
}

/** The stream fails, and does not merely end, if the archive is not whole. */
export function drain(process: ContainerProcess, action: string): Readable {
  const tar = new PassThrough().on("close", () => process.close());
  Promise.all([pipeline(process.stdout, tar, { end: false }), outcome(process, [0, FILE_CHANGED], action)]).then(
    () => tar.end(),
    (error) => tar.destroy(error),
  );
  return tar;
}

async function outcome(process: ContainerProcess, good: number[], action: string): Promise<void> {
  const complaint = tailOf(process.stderr, 1000);
  await finished(process.stderr);
  const code = await process.exitCode();
  if (code === undefined) throw new UserError("unavailable", `Cannot ${action}: the connection was lost.`);
  if (!good.includes(code)) throw new UserError("internal", `Cannot ${action}: ${complaint().trim()}`);
}
