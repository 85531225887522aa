import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { UserError } from "../../lib/errors.ts";

/** Refuses an absolute path that is no folder and cannot become one. */
export function refuseFileAsFolder(path: string): void {
  let nearest = path;
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  if (statSync(nearest).isDirectory()) return;
  throw new UserError("invalid", `${nearest} is a file, where a folder is needed. Choose another path.`);
}
