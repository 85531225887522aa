// Files are edited as bytes, one character each, so that all but the edit stays exactly as it was in any encoding.
import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { uniqueId } from "../scratch.ts";

const MAX_MIB = 32;

export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const BOM = toBytes("\uFEFF");

export const withLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Gives `text` the ending of the file's line at `offset`, or for a last line with none, of the line before. */
export function withEndingsAt(file: string, offset: number, text: string): string {
  const next = file.indexOf("\n", offset);
  const end = next >= 0 ? next : file.lastIndexOf("\n");
  return file[end - 1] === "\r" ? withLf(text).replaceAll("\n", "\r\n") : text;
}

export function readBytes(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new Error(`${path} is not a regular file.`);
  if (stats.size > MAX_MIB * 1024 * 1024) throw new Error(`${path} is larger than ${MAX_MIB} MiB. Use the shell.`);
  return readFileSync(path, "latin1");
}

/** A kill or a full disk leaves the old content or the new. Links and the file's mode are kept. */
export function writeBytes(given: string, bytes: string): void {
  const stats = statSync(given, { throwIfNoEntry: false });
  if (!stats) {
    mkdirSync(dirname(given), { recursive: true });
    writeFileSync(given, bytes, "latin1");
    return;
  }
  const path = realpathSync(given);
  accessSync(path, constants.W_OK);
  const temporary = join(dirname(path), `.csa-${uniqueId()}.tmp`);
  try {
    writeFileSync(temporary, bytes, { encoding: "latin1", mode: stats.mode });
    chmodSync(temporary, stats.mode);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}
