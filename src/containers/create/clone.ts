// Repositories are cloned on this machine, with the user's own credentials, so that the container needs none.
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, UserError } from "../../lib/errors.ts";
import type { Context } from "../context.ts";
import { gitInvocation } from "../git-invocation.ts";
import type { Policy } from "../policy.ts";
import { runProgram } from "../program.ts";

export interface Source {
  url: string;
  /** The same without a password, for reports and for the clone's `origin`. */
  shown: string;
  name: string;
}

export interface Clone extends AsyncDisposable {
  folder: string;
}

export function sourceOf(given: string, policy: Pick<Policy, "path">): Source {
  const remote = !given.startsWith("file:") && /^[^/\\]{2,}:/.test(given);
  const url = remote ? given : policy.path(given.startsWith("file:") ? fileURLToPath(given) : given, "clone");
  const shown = url.replace(/^(https?:\/\/)[^/]*@/i, "$1");
  const name = /([\w-][\w.-]*?)(\.git)?[/\\]*$/.exec(shown)?.[1] ?? "repo";
  return { url, shown, name };
}

export async function clone(source: Source, { caller, signal, progress }: Context, branch?: string): Promise<Clone> {
  const scratch = await mkdtemp(join(tmpdir(), "csa-clone-"));
  const dispose = () => rm(scratch, { recursive: true, force: true });
  // One level down, since the copy in the container keeps the folder's mode and the scratch folder's is private.
  const folder = join(scratch, "clone");
  await mkdir(folder);
  const { options, env } = gitInvocation(caller);
  const place = { env: { ...env, GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" }, cwd: folder, signal };
  const git = (...args: string[]) => runProgram(["git", ...options, ...args], { ...place, onLine: progress });
  try {
    // An empty template leaves out the user's hooks.
    const flags = ["--progress", "--no-local", "--template=", ...(branch ? [`--branch=${branch}`] : [])];
    await git("clone", ...flags, "--", source.url, ".");
    if (source.shown !== source.url) {
      await git("remote", "set-url", "origin", "--", source.shown);
      await Promise.all(
        ["logs", "FETCH_HEAD"].map((name) => rm(join(folder, ".git", name), { recursive: true, force: true })),
      );
    }
    return { folder, [Symbol.asyncDispose]: dispose };
  } catch (error) {
    await dispose();
    throw new UserError(
      "invalid",
      `Cannot clone ${source.shown}: ${messageOf(error).replaceAll(source.url, source.shown)}`,
    );
  }
}
