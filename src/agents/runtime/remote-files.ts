// Moves folders to and from a container that cannot mount this machine's.
import { lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join, posix, sep } from "node:path";
import { Readable } from "node:stream";
import { agentUser } from "../../containers/agent-container.ts";
import type { Engine, ExecOptions } from "../../engines/engine.ts";
import { drain } from "../../engines/tar-process.ts";
import { UserError } from "../../lib/errors.ts";
import { erase } from "../portability/tree-writer.ts";
import { outputOf } from "./output.ts";
import { unpack } from "./unpack.ts";

/** Prints a letter for each argument: a real folder, anything else, or nothing there. */
const KINDS = `for path; do
  if [ -L "$path" ]; then printf f; elif [ -d "$path" ]; then printf d; elif [ -e "$path" ]; then printf f; else printf n; fi
done`;
const [FOLDER, NOTHING] = ["d", "n"];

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
   * Makes the local folder what the container's is, deletions included. With a `path`, does that for the one entry and,
   * if it is a folder, for what lies directly in it. `staging` is a folder to work in, on the same disk.
   */
  async pull(remote: string, local: string, path: string | undefined, staging: string): Promise<void> {
    const { parts, kind } = await this.locate(remote, path ?? "");
    const source = posix.join(remote, ...parts);
    const [fresh, old] = [join(staging, "new"), join(staging, "old")];
    const copy = join(fresh, posix.basename(source));
    const oneLevel = path !== undefined && kind === FOLDER;
    await erase(staging);
    try {
      await mkdir(oneLevel ? copy : fresh, { recursive: true });
      if (oneLevel) await unpack(await this.topOf(source), copy);
      else if (kind !== NOTHING) await unpack(await this.engine.copyOut(this.container, source), fresh);
      if (kind === FOLDER && !(await isRealFolder(copy))) throw new Error(`${source} did not come as a folder`);

      // The old copy is touched only now that the new one is whole.
      for (let depth = 0; depth < parts.length; depth++) await makeRealFolder(join(local, ...parts.slice(0, depth)));
      const target = join(local, ...parts);
      if (await lstat(target).catch(() => undefined)) await rename(target, old);
      if (oneLevel && (await isRealFolder(old))) await keepSubfolders(old, copy);
      if (kind !== NOTHING) await rename(copy, target);
    } finally {
      await erase(staging);
    }
  }

  private async topOf(folder: string): Promise<Readable> {
    const command = ["tar", "-cf", "-", "--exclude", "./*/*", "."];
    return drain(
      await this.engine.exec(this.container, { command, cwd: folder, user: agentUser(this.engine) }),
      `read ${folder}`,
    );
  }

  /** The path as far as it leads through real folders, so that a link on the way is copied and not followed. */
  private async locate(remote: string, path: string): Promise<{ parts: string[]; kind?: string }> {
    const parts = path.split("/").filter((part) => part !== "" && part !== ".");
    if (parts.some((part) => part === ".." || part.includes(sep))) {
      throw new UserError("invalid", `The path ${path} leads out of the workspace.`);
    }
    if (parts.length === 0) return { parts, kind: FOLDER };
    const steps = parts.map((_, index) => posix.join(remote, ...parts.slice(0, index + 1)));
    const kinds = await this.run({ command: ["sh", "-c", KINDS, "kinds", ...steps] });
    const end = [...kinds].findIndex((kind) => kind !== FOLDER);
    return end < 0 ? { parts, kind: FOLDER } : { parts: parts.slice(0, end + 1), kind: kinds[end] };
  }

  private async run(options: ExecOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await outputOf(
      await this.engine.exec(this.container, { ...options, user: agentUser(this.engine) }),
      4096,
    );
    if (exitCode !== 0) throw new Error(stderr.trim() || "the connection to the container was lost");
    return stdout;
  }
}

async function isRealFolder(path: string): Promise<boolean> {
  return (await lstat(path).catch(() => undefined))?.isDirectory() ?? false;
}

async function makeRealFolder(path: string): Promise<void> {
  if (await isRealFolder(path)) return;
  await rm(path, { force: true });
  await mkdir(path);
}

/** Gives the new copy's empty folders the content that they had in the old one. */
async function keepSubfolders(old: string, copy: string): Promise<void> {
  for (const name of await readdir(copy)) {
    const [from, to] = [join(old, name), join(copy, name)];
    if (!(await isRealFolder(from)) || !(await isRealFolder(to))) continue;
    await erase(to);
    await rename(from, to);
  }
}
