import { realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { hasCode } from "./errors.ts";

/** Resolves links in as much of an absolute path as exists. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    return join(realPath(dirname(path)), basename(path));
  }
}

/** Whether `path` is `folder` or lies under it. Both are absolute and normalized. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
