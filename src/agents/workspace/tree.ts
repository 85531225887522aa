// Reads a tree that a container may be changing at this moment. No link is followed, and nothing but a regular file or
// a folder is ever read. Names are bytes, held as latin1 strings, because a Linux name need not be UTF-8.
import { closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { hasCode } from "../../lib/errors.ts";

/** macOS refuses a link in any part of a path with this flag, which Node.js has no name for. */
const O_NOFOLLOW_ANY = 0x20000000;
const READ =
  constants.O_RDONLY | constants.O_NONBLOCK | (process.platform === "darwin" ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW);

export const toName = (text: string): string => Buffer.from(text).toString("latin1");
export const bytesOf = (name: string): Buffer => Buffer.from(name, "latin1");
export const readable = (name: string): string => bytesOf(name).toString();

/** A file or a folder, held open so that it cannot be swapped for another. */
export class Opened implements Disposable {
  readonly descriptor: number;
  readonly stats: Stats;
  /** Leads to it whatever becomes of its name. On Linux, a path under this one works like `openat`. */
  readonly path: string;

  private constructor(path: string) {
    this.descriptor = openSync(bytesOf(path), READ);
    this.stats = fstatSync(this.descriptor);
    this.path = process.platform === "linux" ? `/proc/self/fd/${this.descriptor}` : path;
  }

  /** `realPath` has no link in it. */
  static root(realPath: string): Opened {
    return new Opened(toName(realPath));
  }

  names(): string[] {
    return readdirSync(bytesOf(this.path), "latin1").sort();
  }

  /** What is under a name now, with a link's target. */
  look(name: string): { stats: Stats; target?: Buffer } | undefined {
    return unlessGone(() => {
      const path = bytesOf(`${this.path}/${name}`);
      const stats = lstatSync(path);
      return { stats, target: stats.isSymbolicLink() ? readlinkSync(path, "buffer") : undefined };
    });
  }

  /** Gives nothing if the name is gone, or is no longer a file or a folder. */
  open(name: string): Opened | undefined {
    const opened = unlessGone(() => new Opened(`${this.path}/${name}`));
    if (!opened || opened.stats.isFile() || opened.stats.isDirectory()) return opened;
    opened[Symbol.dispose]();
    return undefined;
  }

  [Symbol.dispose](): void {
    closeSync(this.descriptor);
  }
}

function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ELOOP", "ENOTDIR", "EINVAL", "ENXIO")) return undefined;
    throw error;
  }
}

export type Item = { path: string; stats: Pick<Stats, "mode" | "mtime"> } & (
  | { kind: "folder" }
  | { kind: "link"; target: Buffer }
  /** It is open until the walk goes on. */
  | { kind: "file"; file: Opened }
);

export interface WalkRules {
  /** Asked before anything is opened. */
  skip(path: string, stats: Stats): boolean;
  onUnreadable(path: string, why: string): void;
}

/** Everything under a folder, each folder before what it holds. */
export function* walk(folder: Opened, rules: WalkRules, prefix = ""): Generator<Item> {
  for (const name of folder.names()) {
    const path = prefix + name;
    try {
      const { stats, target } = folder.look(name) ?? {};
      if (!stats || rules.skip(path, stats)) continue;
      if (target) yield { kind: "link", path, stats, target };
      else if (!stats.isFile() && !stats.isDirectory()) rules.onUnreadable(path, "a socket, pipe or device");
      else {
        using opened = folder.open(name);
        if (opened?.stats.isFile()) yield { kind: "file", path, stats: opened.stats, file: opened };
        else if (opened) {
          yield { kind: "folder", path, stats: opened.stats };
          yield* walk(opened, rules, `${path}/`);
        }
      }
    } catch (error) {
      if (!hasCode(error, "EACCES", "EPERM")) throw error;
      rules.onUnreadable(path, "no permission to read it");
    }
  }
}
