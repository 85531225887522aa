// Opens a data directory of the Python host's, whose `tasks.json` lists the agents.
import { existsSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { messageOf, UserError } from "../../lib/errors.ts";
import { readTextIfPresent, writeAtomically } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import { parse } from "../../lib/validation.ts";
import type { Caller } from "../../settings/caller.ts";
import { resolvePath } from "../../settings/locations.ts";
import { AgentFolder, refuseLink } from "../folder.ts";
import { agentIdSchema } from "../schemas.ts";
import { importPythonSession, timeSchema } from "./python-session.ts";

const taskSchema = z.object({
  data_dir: z.string().nullish(),
  description: z.string().nullish(),
  created_at: timeSchema,
  last_activity: timeSchema,
  last_read: timeSchema,
});

/** Takes up each agent once, so that one which is deleted here does not come back. */
export function importPythonHost(dataDir: string, env: Caller["env"], onError: (error: unknown) => void): void {
  const [tasksFile, root] = [join(dataDir, "tasks.json"), join(dataDir, "agents")];
  const tasks = readTasks(tasksFile);
  const doneFile = join(root, ".imported");
  const done = new Set<string>(JSON.parse(readTextIfPresent(doneFile, "list of imported agents") ?? "[]"));

  for (const [pythonId, task] of Object.entries(tasks)) {
    if (done.has(pythonId)) continue;
    try {
      const path = task.data_dir ? resolvePath(task.data_dir, dataDir, env) : join(root, basename(pythonId));
      const folder = new AgentFolder(realPath(path));
      if (!task.data_dir && !existsSync(folder.path)) continue;
      link(root, pythonId, folder);
      // A data_dir that is missing is listed as such, and is imported when it is back.
      if (!existsSync(folder.path)) continue;
      for (const inner of [folder.agentDir, folder.sessionDir]) mkdirSync(refuseLink(inner), { recursive: true });
      if (!folder.hasJournal()) importPythonSession(folder, task);
      writeAtomically(doneFile, JSON.stringify([...done.add(pythonId)]));
    } catch (error) {
      onError(error);
    }
  }
}

function readTasks(file: string): Record<string, z.output<typeof taskSchema>> {
  const text = readTextIfPresent(file, "Python host's list of agents")?.trim() || "{}";
  try {
    return parse(z.record(z.string(), taskSchema), JSON.parse(text), "content");
  } catch (cause) {
    const advice = "Repair it, or move it away to go on without its descriptions and data_dirs.";
    throw new UserError("invalid", `Cannot read the Python host's ${file} (${messageOf(cause)}). ${advice}`, { cause });
  }
}

/** The Python host took any id. One that is not valid here, or is taken, gets the nearest that is free. */
function link(root: string, pythonId: string, folder: AgentFolder): void {
  const valid = agentIdSchema.safeParse(pythonId).success;
  const base = valid
    ? pythonId
    : pythonId
        .replace(/[^\w.-]+/g, "-")
        .replace(/^[_.-]+/, "")
        .slice(0, 60) || "agent";
  for (let number = 1; ; number++) {
    const home = join(root, number === 1 ? base : `${base.slice(0, 60)}-${number}`);
    const present = lstatSync(home, { throwIfNoEntry: false });
    if (!present) symlinkSync(folder.path, home, "junction");
    if (!present || (present.isSymbolicLink() ? readlinkSync(home) : realPath(home)) === folder.path) return;
  }
}
