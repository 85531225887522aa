// Moves folders to and from a container that cannot mount this machine's.
import { lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join, posix, sep } from "node:path";
import { Readable } from "node:stream";
import type { Engine, ExecOptions } from "../../engines/engine.ts";
import { UserError } from "../../lib/errors.ts";
import { outputOf } from "./output.ts";
import { unpack } from "./unpack.ts";

/** Prints a letter for each argument: a real folder, anything else, or nothing there. */
const KINDS = `for path; do
  if [ -L "$path" ]; then printf f; elif [ -d "$path" ]; then printf d; elif [ -e "$path" ]; then printf f; else printf n; fi
done`;

export class RemoteFiles {
  constructor(
    private readonly engine: Engine,
    private readonly container: string,
  ) {}

  /** Leaves the container's folder with the local folder's content and nothing else. */
  async push(local: string, remote: string): Promise<void> {
    // Docker's volumes belong to root.
    const user = this.engine.kind === "kubernetes" ? undefined : "0:0";
    const [names] = await Promise.all([
      readdir(local),
      this.run({ command: ["find", remote, "-mindepth", "1", "-delete"], user }),
    ]);
    if (names.length === 0) return;
    const { create } = await import("tar");
    // Without the prefix, a name that starts with @ would be read as an archive to include.
    const paths = names.map((name) => `./${name}`);
    await this.engine.copyIn(this.container, remote, Readable.from(create({ cwd: local, strict: true }, paths)));
  }

  /**
   * Makes `path` under the local folder what it is under the container's, or removes it if it is not there. A failure
   * leaves the old copy. `staging` is a folder to work in, on the same disk.
   */
  async pull(remote: string, local: string, path: string, staging: string): Promise<void> {
    const { parts, exists } = await this.locate(remote, path);
    const source = posix.join(remote, ...parts);
    await rm(staging, { recursive: true, force: true });
    try {
      const fresh = join(staging, "new");
      await mkdir(fresh, { recursive: true });
      if (exists) await unpack(await this.engine.copyOut(this.container, source), fresh);
      const copy = join(fresh, posix.basename(source));
      if (exists && !(await lstat(copy)).isDirectory() && parts.length === 0) throw new Error("it is not a folder");

      for (let depth = 0; depth < parts.length; depth++) await makeRealFolder(join(local, ...parts.slice(0, depth)));
      const target = join(local, ...parts);
      if (await lstat(target).catch(() => undefined)) await rename(target, join(staging, "old"));
      if (exists) await rename(copy, target);
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  }

  /** The path as far as it leads through real folders, so that a link on the way is copied and not followed. */
  private async locate(remote: string, path: string): Promise<{ parts: string[]; exists: boolean }> {
    const parts = path.split("/").filter((part) => part !== "" && part !== ".");
    if (parts.some((part) => part === ".." || part.includes(sep))) {
      throw new UserError("invalid", `The path ${path} leads out of the workspace.`);
    }
    if (parts.length === 0) return { parts, exists: true };
    const steps = parts.map((_, index) => posix.join(remote, ...parts.slice(0, index + 1)));
    const kinds = await this.run({ command: ["sh", "-c", KINDS, "kinds", ...steps] });
    const end = kinds.search(/[^d]/);
    return end < 0 ? { parts, exists: true } : { parts: parts.slice(0, end + 1), exists: kinds[end] !== "n" };
  }

  private async run(options: ExecOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await outputOf(await this.engine.exec(this.container, options), 4096);
    if (exitCode !== 0) throw new Error(stderr.trim() || "the connection to the container was lost");
    return stdout;
  }
}

async function makeRealFolder(path: string): Promise<void> {
  if ((await lstat(path).catch(() => undefined))?.isDirectory()) return;
  await rm(path, { force: true });
  await mkdir(path);
}
