import { mkdir, rm } from "node:fs/promises";
import { basename } from "node:path";
import { hasCode } from "../../lib/errors.ts";
import type { Caller } from "../../settings/caller.ts";
import { AgentFolder } from "../folder.ts";
import { ContainerSandbox, type ContainerServices } from "./container-sandbox.ts";

const WHOLE = { recursive: true, force: true };

/** Erases a deleted agent's folder. What it made as root is not the user's to remove, so a container does that. */
export async function eraseFolder(path: string, services: ContainerServices, caller: Caller): Promise<void> {
  try {
    await rm(path, WHOLE);
  } catch (error) {
    if (!hasCode(error, "EACCES", "EPERM")) throw error;
    const sandbox = new ContainerSandbox(basename(path), new AgentFolder(path), services);
    const placement = { caller, profile: { created_at: "" }, kitRevision: "" };
    try {
      await mkdir(sandbox.kitDir, { recursive: true });
      await sandbox.ensureRunning(placement, { signal: new AbortController().signal, onDetail() {} });
      const cwd = sandbox.inside().workspace;
      await sandbox.execAsRoot({ command: ["find", ".", "-mindepth", "1", "-delete"], env: {}, cwd });
    } finally {
      await Promise.all([sandbox.remove(caller), rm(sandbox.kitDir, WHOLE)]);
    }
    await rm(path, WHOLE);
  }
}
