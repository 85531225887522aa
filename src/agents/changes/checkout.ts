// Starts an agent on a repository. The clone is made on this machine, with the user's own access, and then moved into
// the container, so it holds no credential, hook or path of the user's.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { clip } from "../../lib/clip.ts";
import { messageOf, UserError } from "../../lib/errors.ts";
import type { Caller } from "../../settings/caller.ts";
import type { AgentFolder } from "../folder.ts";
import type { Journal } from "../journal/journal.ts";
import type { ContainerSandbox } from "../runtime/container-sandbox.ts";
import type { Waiting } from "../runtime/sandbox.ts";
import type { Choices } from "../schemas.ts";
import { runScript } from "./container-git.ts";
import { HostGit, hasPassword, isUrl } from "./host-git.ts";

const ARRIVING = ".csa-clone";
/** It may run again after a crash, over what it left. */
const UNPACK = `rm -rf ${ARRIVING}; mkdir ${ARRIVING}; tar -xf - --no-same-owner -C ${ARRIVING}
find ${ARRIVING} -mindepth 1 -maxdepth 1 -exec sh -ec 'for new; do rm -rf "./\${new##*/}"; mv "$new" .; done' sh {} +; rmdir ${ARRIVING}`;

/** Git allows fewer names for a branch than we do for an agent. */
export function branchOf(agentId: string): string {
  return `csa/${agentId.replace(/\.(?=\.|$|lock$)/g, "-")}`;
}

/** Checks what can be checked at once, and gives the repository as it is to be remembered. */
export async function resolveRepo(
  repo: string,
  ref: string | undefined,
  caller: Caller,
  signal: AbortSignal,
): Promise<string> {
  if (hasPassword(repo)) {
    const advice = "Leave it out, and set CONTAINERIZED_AGENTS_GITHUB_TOKEN or a git credential helper.";
    throw new UserError("invalid", `The repository's URL holds a login, which would be stored. ${advice}`);
  }
  if (isUrl(repo)) return repo;
  const source = await HostGit.open(repo.startsWith("file://") ? fileURLToPath(repo) : repo, caller, signal);
  await commitOf(source, ref);
  return source.path;
}

/** An agent has one repository, and it is the whole of its workspace. */
export function checkRepoChoice({ repo, repo_ref }: Choices, folder: AgentFolder, journal?: Journal): void {
  if (!repo && repo_ref) throw new UserError("invalid", "repo_ref needs a repo.");
  if (!repo) return;
  const known = journal?.profile();
  if (journal?.facts.get("checkout") || (known?.repo && journal?.inbox.hasPending())) {
    if (!known?.repo || (known.repo === repo && (repo_ref ?? known.repo_ref) === known.repo_ref)) return;
    const at = known.repo_ref ? ` at ${known.repo_ref}` : "";
    throw new UserError("conflict", `The agent already works on ${known.repo}${at}. Start another for this.`);
  }
  const hasRunOnVolume = existsSync(folder.volumeNote) && journal?.facts.get("report");
  if (hasRunOnVolume || journal?.inbox.hasPending()) {
    throw new UserError(
      "conflict",
      "A repo needs an empty workspace, and the agent has begun work. Start a new agent.",
    );
  }
  if (existsSync(folder.workspace) && readdirSync(folder.workspace).some((name) => name !== ARRIVING)) {
    throw new UserError(
      "conflict",
      `A repo needs an empty workspace, and ${folder.workspace} has files. Start a new agent.`,
    );
  }
}

/** For the agent's system prompt. */
export function checkoutNote({ facts }: Journal): string {
  const branch = facts.get("checkout")?.branch;
  if (!branch) return "";
  return `\n\n# Your repository\n\nThe workspace is your own clone of the user's repository, on the branch ${branch}. Commit there as you go. The user fetches the branch from you, so it needs no push.`;
}

/** Comes before each turn, with the container up. */
export async function ensureCheckout(
  agent: { id: string; folder: AgentFolder; journal: Journal; sandbox: ContainerSandbox },
  caller: Caller,
  { signal, onDetail }: Waiting,
): Promise<void> {
  const { id, folder, journal, sandbox } = agent;
  const { repo, repo_ref } = journal.profile();
  const checkout = journal.facts.get("checkout");
  const branch = branchOf(id);
  if (checkout) {
    if (checkout.branch === branch) return;
    // A copy of an agent gets a branch of its own. If it cannot, as in mid-merge, it is no worse off.
    const text = 'git checkout -q -b "$BRANCH" || :';
    await runScript(sandbox, { purpose: "make a branch", text, env: { BRANCH: branch } }, signal);
    return journal.facts.set("checkout", { ...checkout, branch });
  }
  if (!repo) return;

  onDetail(`Cloning ${repo}.`);
  const staging = join(folder.sessionDir, "clone");
  await rm(staging, { recursive: true, force: true });
  mkdirSync(staging);
  try {
    const clone = new HostGit(staging, caller, signal);
    let problem: string | undefined;
    if (isUrl(repo)) problem = await cloneRemote(clone, repo, repo_ref);
    else {
      const source = await HostGit.open(repo, caller, signal);
      await cloneLocal(clone, source, await commitOf(source, repo_ref));
    }
    await clone.run(["checkout", "-q", "-b", branch]);
    const base = await clone.run(["rev-parse", "HEAD"]);

    const { create } = await import("tar");
    const input = Readable.from(create({ cwd: staging, strict: true }, ["."]));
    await runScript(sandbox, { purpose: "unpack the clone", text: UNPACK, env: {}, input }, signal);
    journal.facts.set("checkout", { branch, base, problem });
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

async function commitOf(source: HostGit, ref = "HEAD"): Promise<string> {
  for (const name of [ref, `origin/${ref}`].slice(0, ref === "HEAD" ? 1 : 2)) {
    const commit = await source.ask(["rev-parse", "--verify", "--end-of-options", `${name}^{commit}`]);
    if (commit) return commit;
  }
  const missing = ref === "HEAD" ? "no commit yet" : `no branch, tag or commit "${ref}"`;
  throw new UserError("invalid", `The repository ${source.path} has ${missing}.`);
}

/** Takes one commit's history and tags, and none of the user's other branches. */
async function fetchInto(clone: HostGit, source: string, ref: string, flags: string[] = []): Promise<void> {
  const start = "refs/csa/start";
  const quiet = ["-q", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
  await clone.run(["fetch", ...quiet, "--update-shallow", ...flags, "--", source, `${ref}:${start}`]);
  await clone.run(["checkout", "-q", "--detach", start]);
}

/** A submodule that is out of reach does not fail the clone. It gives what went wrong with one. */
async function cloneRemote(clone: HostGit, url: string, ref = "HEAD"): Promise<string | undefined> {
  await clone.run(["init", "-q", "--template="]);
  await clone.run(["remote", "add", "--", "origin", url]);
  await fetchInto(clone, "origin", ref);
  return clone.run(["submodule", "update", "-q", "--init", "--recursive"]).then(
    () => undefined,
    (error) => clip(`Some submodules were not cloned. ${messageOf(error)}`, 1000),
  );
}

/** Submodules come from the user's own checkouts of them, so no network is needed. Those not checked out stay empty. */
async function cloneLocal(clone: HostGit, source: HostGit, commit: string): Promise<void> {
  const [origin, partial] = await Promise.all([
    source.ask(["config", "remote.origin.url"]),
    source.ask(["config", "--get-regexp", String.raw`^remote\..*\.promisor$`]),
  ]);
  await clone.run(["init", "-q", "--template=", `--object-format=${commit.length > 40 ? "sha256" : "sha1"}`]);
  if (origin && isUrl(origin)) {
    await clone.run([
      "remote",
      "add",
      "--",
      "origin",
      hasPassword(origin) ? origin.replace(/\/\/[^/]*@/, "//") : origin,
    ]);
  }
  // A partial clone lacks the files of its older commits.
  await fetchInto(clone, source.path, commit, partial ? ["--depth=1"] : []);
  if (!existsSync(join(clone.path, ".gitmodules"))) return;

  for (const line of (await clone.run(["ls-files", "-z", "--stage"])).split("\0")) {
    const [, pinned, path] = /^160000 (\w+) 0\t(.+)$/s.exec(line) ?? [];
    if (!pinned || !path || !existsSync(join(source.path, path, ".git"))) continue;
    mkdirSync(join(clone.path, path), { recursive: true });
    await cloneLocal(clone.at(join(clone.path, path)), source.at(join(source.path, path)), pinned);
    await clone.ask(["submodule", "init", "--", path]);
  }
}
