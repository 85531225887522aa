import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { hasCode, messageOf, UserError } from "./errors.ts";

const MAX_TEXT_FILE_BYTES = 4 * 1024 * 1024;

/** Reads a text file that a user wrote, without its BOM. `what` names it in errors. */
export function readText(path: string, what: string): string {
  const text = readTextIfPresent(path, what);
  if (text === undefined) throw new UserError("invalid", `The ${what} ${path} does not exist.`);
  return text;
}

export function readTextIfPresent(path: string, what: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > MAX_TEXT_FILE_BYTES) throw new Error("it is larger than 4 MiB");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (cause) {
    const reason = hasCode(cause, "ERR_ENCODING_INVALID_ENCODED_DATA") ? "save it as UTF-8" : messageOf(cause);
    throw new UserError("invalid", `Cannot read the ${what} ${path}: ${reason}.`, { cause });
  }
}

/** Replaces a file that only the user may read. A crash leaves the old content or the new. */
export function writeAtomically(path: string, content: string): void {
  const temporary = `${path}.${process.pid}.tmp`;
  writeFileSync(temporary, content, { mode: 0o600, flush: true });
  renameSync(temporary, path);
}

/** Changes whenever the file is written, made or removed. */
export function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.mtimeMs}:${stats?.size}`;
}
