import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { realPath } from "../../lib/paths.ts";
import { AgentFolder } from "../folder.ts";
import type { Waiting } from "../runtime/sandbox.ts";
import { PARTS } from "./contents.ts";
import { explained } from "./pace.ts";
import { erase } from "./tree-writer.ts";
import { type Unpacked, unpack } from "./unpack.ts";

/** Whether a restore to this folder would replace anything. */
export function isOccupied(path: string): boolean {
  return PARTS.some((part) => {
    const stats = lstatSync(join(path, part), { throwIfNoEntry: false });
    return stats && !(stats.isDirectory() && readdirSync(join(path, part)).length === 0);
  });
}

/** Replaces the folder's `workspace` and `.agent` with a snapshot's, both or neither, and touches nothing else in it. */
export async function restore(archive: string, path: string, waiting: Waiting): Promise<Unpacked> {
  let made: string | undefined;
  try {
    made = mkdirSync(path, { recursive: true });
    const folder = new AgentFolder(realPath(path));
    const lock = existsSync(folder.lockFile) ? folder.lock() : undefined;
    const staging = mkdtempSync(join(folder.path, ".restore-"));
    try {
      const unpacked = await unpack(archive, staging, waiting);
      await discard(swap(folder.path, staging), waiting);
      return unpacked;
    } finally {
      lock?.release();
      await discard(staging, waiting);
    }
  } catch (error) {
    if (made) rmSync(made, { recursive: true, force: true });
    throw explained(`Nothing was restored to ${path}`, error);
  }
}

function discard(path: string, { onDetail }: Waiting): Promise<void> {
  return erase(path).catch(() => onDetail(`Some files could not be erased. Remove ${path}.`));
}

/** Returns the folder with what was replaced. After a failure, that is never erased with anything in it. */
function swap(target: string, staging: string): string {
  const old = mkdtempSync(join(target, ".replaced-"));
  const present = PARTS.filter((part) => lstatSync(join(target, part), { throwIfNoEntry: false }));
  const moves = [
    ...present.map((part) => [join(target, part), join(old, part)] as const),
    ...PARTS.map((part) => [join(staging, part), join(target, part)] as const),
  ];
  for (const [index, [from, to]] of moves.entries()) {
    try {
      renameSync(from, to);
    } catch (error) {
      for (const [back, moved] of moves.slice(0, index).reverse()) renameSync(moved, back);
      rmdirSync(old);
      throw error;
    }
  }
  return old;
}
