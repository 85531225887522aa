import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentImageContext } from "../containers/agent-image.ts";
import { hasCode, messageOf, UserError } from "../lib/errors.ts";
import { loadCaller } from "../settings/load.ts";

/** Returns the files that it wrote. It replaces none, since the folder may hold a Dockerfile of the user's. */
export function writeImageContext(folder: string): string[] {
  const context = agentImageContext(loadCaller(process.cwd(), process.env).settings);
  return Object.entries(context).map(([name, content]) => {
    const path = join(folder, name);
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(path, content, { flag: "wx" });
    } catch (cause) {
      const reason = hasCode(cause, "EEXIST") ? "something is already there. Name a new folder" : messageOf(cause);
      throw new UserError("invalid", `Cannot write ${path}: ${reason}.`, { cause });
    }
    return path;
  });
}
