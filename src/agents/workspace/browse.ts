// A workspace as the console shows it.
import { readSync, type Stats } from "node:fs";
import { hasCode, UserError } from "../../lib/errors.ts";
import { realPath } from "../../lib/paths.ts";
import type { AgentFolder } from "../folder.ts";
import { Opened, readable, toName } from "./tree.ts";

const MAX_ENTRIES = 5000;

export interface FileEntry {
  name: string;
  type: "file" | "directory" | "symlink" | "other";
  size: number;
  modified_at: string;
  target?: string;
}

/** A path relative to the workspace, in its plainest spelling. */
export function workspacePath(path: string): string {
  const parts = path.replace(/^\/data\/workspace(\/|$)/, "").split("/");
  if (parts.includes("..") || path.includes("\0") || (process.platform === "win32" && path.includes("\\"))) {
    throw new UserError("invalid", `The path ${JSON.stringify(path)} leads out of the workspace.`);
  }
  return parts.filter((part) => part !== "" && part !== ".").join("/");
}

/** Folders first. */
export function listFiles(folder: AgentFolder, path: string): { entries: FileEntry[]; truncated: boolean } {
  using opened = descend(folder, path);
  if (!opened.stats.isDirectory()) throw new UserError("invalid", `${path} is a file, not a folder.`);
  const names = opened.names();
  const entries = names.slice(0, MAX_ENTRIES).flatMap((name): FileEntry[] => {
    const { stats, target } = opened.look(name) ?? {};
    if (!stats) return [];
    const modified_at = stats.mtime.toISOString();
    return [{ name: readable(name), type: typeOf(stats), size: stats.size, modified_at, target: target?.toString() }];
  });
  entries.sort((a, b) => Number(b.type === "directory") - Number(a.type === "directory"));
  return { entries, truncated: names.length > MAX_ENTRIES };
}

export function readFile(
  folder: AgentFolder,
  path: string,
  maxBytes: number,
): { size: number; binary: boolean; content: string; truncated: boolean } {
  using opened = descend(folder, path);
  if (!opened.stats.isFile()) throw new UserError("invalid", `${path || "The workspace"} is a folder, not a file.`);
  const { size } = opened.stats;
  const buffer = Buffer.alloc(Math.min(size, maxBytes));
  const bytes = buffer.subarray(0, readSync(opened.descriptor, buffer));
  // Git's own test for a binary file.
  const binary = bytes.includes(0);
  const truncated = !binary && size > maxBytes;
  return { size, binary, content: binary ? "" : new TextDecoder().decode(bytes, { stream: truncated }), truncated };
}

function descend(folder: AgentFolder, path: string): Opened {
  let current = Opened.root(realPath(folder.path));
  try {
    for (const name of ["workspace", ...(path ? toName(path).split("/") : [])]) {
      using parent = current;
      const { stats } = parent.look(name) ?? {};
      if (!stats) throw new UserError("not_found", `The workspace has no ${path || "files yet"}.`);
      const child = (stats.isFile() || stats.isDirectory()) && parent.open(name);
      if (!child) throw new UserError("invalid", `${readable(name)} is a link or a special file, so it is not opened.`);
      current = child;
    }
    return current;
  } catch (cause) {
    if (!hasCode(cause, "EACCES", "ENAMETOOLONG")) throw cause;
    const reason = hasCode(cause, "EACCES") ? "you have no permission to" : "its name is too long";
    throw new UserError("invalid", `Cannot read ${path}: ${reason}.`, { cause });
  }
}

function typeOf(stats: Stats): FileEntry["type"] {
  if (stats.isSymbolicLink()) return "symlink";
  return stats.isFile() ? "file" : stats.isDirectory() ? "directory" : "other";
}
