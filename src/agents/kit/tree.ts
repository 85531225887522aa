// Lists the files of a folder that is about to be copied where an agent can read it.
import { lstatSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../lib/errors.ts";
import { isWithin } from "../../lib/paths.ts";

const MAX_ENTRIES = 20_000;
const MAX_MIB = 200;

export interface SourceFile {
  source: string;
  stats: Stats;
}

export interface Tree {
  /** By path within the folder, with `/` between names. */
  files: Map<string, SourceFile>;
  problems: string[];
}

/**
 * Which symbolic links are followed. One that leads elsewhere could hand an agent any of the user's files.
 * - `none`: for a folder that may be a stranger's.
 * - `inside`: those that stay inside the folder.
 * - `entries`: also the folder's own entries, which is how people gather tools and skills from several places.
 */
export type Links = "none" | "inside" | "entries";

/** Hidden files are left out, since `.env` and `.git` hold secrets. */
const isLeftOut = (name: string): boolean => name.startsWith(".") || name === "__pycache__";

export function readTree(folder: string, links: Links): Tree {
  const files = new Map<string, SourceFile>();
  const problems: string[] = [];
  let entries = 0;
  let bytes = 0;

  /** `ancestors` are real paths, from the top down. */
  const walk = (directory: string, prefix: string, ancestors: string[]): void => {
    for (const name of readdirSync(directory).sort()) {
      if (isLeftOut(name)) continue;
      if (++entries > MAX_ENTRIES) throw new Error(`it holds more than ${MAX_ENTRIES} files`);
      const path = join(directory, name);
      const own = lstatSync(path);
      const source = own.isSymbolicLink() ? follow(path, ancestors) : path;
      if (!source) continue;
      const stats = source === path ? own : statSync(source);
      if (stats.isDirectory()) walk(source, `${prefix}${name}/`, [...ancestors, source]);
      else if (stats.isFile()) files.set(prefix + name, { source, stats });
      else problems.push(`${path} is not a regular file.`);
      bytes += stats.size;
      if (bytes > MAX_MIB * 1024 * 1024) throw new Error(`it holds more than ${MAX_MIB} MiB`);
    }
  };

  const follow = (link: string, ancestors: string[]): string | undefined => {
    const real = links === "none" ? undefined : realPathOf(link);
    const isEntry = links === "entries" && ancestors.length === 1;
    if (real && !ancestors.includes(real) && (isEntry || ancestors.some((above) => isWithin(real, above)))) {
      return real;
    }
    problems.push(`The symbolic link ${link} is not followed. Put a copy of its target there.`);
    return undefined;
  };

  try {
    if (links === "none" && lstatSync(folder).isSymbolicLink()) throw new Error("it is a symbolic link");
    const root = realpathSync.native(folder);
    walk(root, "", [root]);
    return { files, problems };
  } catch (error) {
    return { files: new Map(), problems: [`Cannot use the folder ${folder}: ${messageOf(error)}.`] };
  }
}

function realPathOf(link: string): string | undefined {
  try {
    return realpathSync.native(link);
  } catch {
    return undefined;
  }
}

export const modeOf = ({ stats }: SourceFile): number => (stats.mode & 0o100 ? 0o755 : 0o644);
