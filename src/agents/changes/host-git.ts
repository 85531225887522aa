// Git on this machine: in the user's own repositories and in clones that no agent has touched, never in a workspace.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { gitInvocation } from "../../containers/git-invocation.ts";
import { hasCode, messageOf, UserError } from "../../lib/errors.ts";
import { realPath } from "../../lib/paths.ts";
import { tailOf } from "../../lib/tail.ts";
import type { Caller } from "../../settings/caller.ts";
import { resolvePath } from "../../settings/locations.ts";

const OUTPUT_BYTES = 64 * 2 ** 20;

export class HostGit {
  constructor(
    readonly path: string,
    private readonly caller: Caller,
    private readonly signal: AbortSignal,
  ) {}

  /** The repository whose top folder is `path`. */
  static async open(path: string, caller: Caller, signal: AbortSignal): Promise<HostGit> {
    const real = realPath(resolvePath(path, caller.cwd, caller.env));
    if (!statSync(real, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UserError("invalid", `The repository ${real} does not exist. Give a folder, or a URL.`);
    }
    for (let folder = real; folder !== dirname(folder); folder = dirname(folder)) {
      if (basename(folder) !== "workspace" || !existsSync(join(folder, "..", ".agent"))) continue;
      const advice = "Use fork_agent, or bring its work to a repository of yours with apply_changes.";
      throw new UserError("invalid", `${real} is in an agent's workspace, where git is not safe to run. ${advice}`);
    }
    const git = new HostGit(real, caller, signal);
    const up = await git.run(["rev-parse", "--show-cdup"]).catch((cause) => {
      const advice = "Give the top folder of a git repository as `repo`.";
      throw new UserError("invalid", `Cannot use ${real}. ${advice} ${messageOf(cause)}`, { cause });
    });
    if (up) throw new UserError("invalid", `${real} is only part of a repository. Give ${join(real, up, ".")}.`);
    return git;
  }

  at(path: string): HostGit {
    return new HostGit(path, this.caller, this.signal);
  }

  /** Gives the output, or nothing if git says no. */
  ask(args: string[]): Promise<string | undefined> {
    return this.run(args).catch((error) => {
      if (!hasCode(error, "invalid")) throw error;
      return undefined;
    });
  }

  async run(args: string[], input?: Readable): Promise<string> {
    const { options, env } = gitInvocation(this.caller);
    const child = spawn("git", [...options, ...args], { cwd: this.path, env, signal: this.signal, windowsHide: true });
    const [stdout, stderr] = [tailOf(child.stdout, OUTPUT_BYTES), tailOf(child.stderr, 2000)];
    // If git stops reading, its exit code tells why.
    pipeline(input ?? [], child.stdin).catch(() => {});
    const [code] = await once(child, "close").catch((cause) => {
      throw hasCode(cause, "ENOENT") ? new UserError("unavailable", "git is not on the PATH. Install it.") : cause;
    });
    if (code === 0) return stdout().trimEnd();
    throw new UserError("invalid", `git ${args[0]} failed: ${stderr().trim()}`);
  }
}

/** `https://…`, `ssh://…` or `git@host:path`, as opposed to a folder. */
export function isUrl(source: string): boolean {
  return /^(https?|ssh|git):\/\/[^-]|^(\w[\w.-]*@)?\w[\w.-]+:(?![:/]{2}|:)/.test(source);
}

export function hasPassword(url: string): boolean {
  return /^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@/.test(url);
}
