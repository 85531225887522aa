import { existsSync, statSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import type { Mount } from "../../engines/engine.ts";
import { UserError } from "../../lib/errors.ts";
import { readTextIfPresent } from "../../lib/files.ts";
import { isWithin, realPath } from "../../lib/paths.ts";
import type { Context } from "../context.ts";
import { runProgram } from "../program.ts";
import type { CreateRequest, Step } from "../schema.ts";
import { step } from "./report.ts";

export const SSH_MOUNT = "/mnt/host-ssh";

interface Mounts {
  mounts: Mount[];
  workdir: string;
  workdir_link?: string;
  workspace: Step;
}

export async function planMounts(
  request: CreateRequest,
  context: Context,
  { workdir, trusted, ssh }: { workdir: string; trusted: boolean; ssh: boolean },
): Promise<Mounts> {
  const { engine, policy } = context;
  const mounts: Mount[] = (request.mounts ?? []).map(({ host, container, mode }) => ({
    host: policy.path(host, mode === "ro" ? "let a container read" : "let a container read and write"),
    container: posix.resolve(container),
    readOnly: mode === "ro",
  }));
  if (ssh) mounts.push({ host: policy.resolve("~/.ssh"), container: SSH_MOUNT, readOnly: true });
  if (!engine.sharesFiles && (mounts.length > 0 || request.mount_cwd)) {
    throw new UserError("invalid", `The engine at ${engine.endpoint} cannot mount this machine's files. Use copy_in.`);
  }
  const missing = mounts.find(({ host }) => !existsSync(host));
  if (missing) throw new UserError("invalid", `Cannot mount ${missing.host}, which does not exist.`);

  const cwd = policy.resolve(".");
  const reason = [
    !(request.mount_cwd ?? trusted) && "mount_cwd is off",
    !engine.sharesFiles && "the engine is on another machine",
    mounts.some(({ container }) => container === workdir) && `mounts has an entry for ${workdir}`,
    !request.mount_cwd && policy.isSensitive(cwd) && "it is sensitive. Name a project folder in mounts",
  ].find(Boolean);
  if (reason) return { mounts, workdir, workspace: step("workspace", "skipped", `${cwd} is not mounted: ${reason}.`) };

  const mount = (host: string, container: string) =>
    mounts.push({ host: policy.path(host, "let a container read and write"), container, readOnly: false });
  const gitFolder = await outsideGitFolder(cwd, context);
  if (!gitFolder) {
    mount(cwd, workdir);
    return { mounts, workdir, workspace: step("workspace", "success", `${cwd} is mounted at ${workdir}.`) };
  }
  // Such a checkout and its git folder name each other by path, so both keep the paths that they have here.
  mount(cwd, cwd);
  mount(gitFolder, gitFolder);
  const detail = `${cwd} and its git folder are mounted at their own paths, and ${workdir} leads there.`;
  const workdir_link = workdir === cwd ? undefined : workdir;
  return { mounts, workdir: cwd, workdir_link, workspace: step("workspace", "success", detail) };
}

/** The git folder of a linked worktree or a submodule, which lies outside the checkout. */
async function outsideGitFolder(cwd: string, { caller }: Context): Promise<string | undefined> {
  const pointer = join(cwd, ".git");
  if (process.platform === "win32" || !statSync(pointer, { throwIfNoEntry: false })?.isFile()) return undefined;
  const read = (path: string) => readTextIfPresent(path, "git file")?.trim();
  const gitDir = realPath(resolve(cwd, read(pointer)?.replace(/^gitdir: /, "") ?? ""));
  if (isWithin(gitDir, cwd)) return undefined;

  // A container can rewrite `.git` to name any repository, so it counts only if that repository points back.
  const leadsTo = (path: string | undefined, target: string) => path && realPath(resolve(gitDir, path)) === target;
  if (leadsTo(read(join(gitDir, "gitdir")), pointer)) {
    return realPath(resolve(gitDir, read(join(gitDir, "commondir")) ?? "."));
  }
  const query = ["git", "config", "--file", join(gitDir, "config"), "core.worktree"];
  const worktree = await runProgram(query, { env: caller.env, cwd }).catch(() => "");
  return leadsTo(worktree.trim(), cwd) ? gitDir : undefined;
}
