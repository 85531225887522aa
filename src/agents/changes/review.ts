import { clip } from "../../lib/clip.ts";
import { UserError } from "../../lib/errors.ts";
import type { Caller } from "../../settings/caller.ts";
import type { Agent } from "../agent.ts";
import type { Waiting } from "../runtime/sandbox.ts";
import { CAPTURE_TREE, LIST_UNCAPTURED, runScript, uncaptured } from "./container-git.ts";

const MAX_FILES = 1000;
const MAX_LISTING_BYTES = 32 * 2 ** 20;
const STATUSES = { A: "added", D: "deleted", R: "renamed" } as const;

/** Prints fields that end in NUL, and an empty one before the patch. Plumbing ignores the agent's `diff.*` settings. */
const REPORT = `${CAPTURE_TREE}
printf '%s\\0' "$(git symbolic-ref -q --short HEAD || echo HEAD)" "$(git rev-list --count "$BASE..HEAD" || echo 0)"
${LIST_UNCAPTURED}
git diff-tree -r -M -z --raw --numstat "$BASE" "$tree" -- "$ONLY"
printf '\\0'
git -c core.quotePath=false diff-tree -r -M -p "$BASE" "$tree" -- "$ONLY"`;

interface ChangedFile {
  path: string;
  old_path?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  additions: number;
  deletions: number;
  binary: boolean;
}

export interface Changes {
  branch: string;
  base: string;
  commits: number;
  total_files: number;
  additions: number;
  deletions: number;
  files: ChangedFile[];
  diff: string;
  truncated: boolean;
  left_out: string[];
}

export function baseOf(agent: Agent): string {
  const { journal } = agent.record;
  const base = journal.facts.get("checkout")?.base ?? "";
  if (/^[0-9a-f]{40,64}$/.test(base)) return base;
  if (journal.profile().repo) throw new UserError("conflict", `The repository of "${agent.id}" is not cloned yet.`);
  throw new UserError(
    "not_found",
    `The agent "${agent.id}" was not started on a \`repo\`, so it has no changes to one.`,
  );
}

/** All that differs from the commit that the agent started on, committed or not. */
export async function getChanges(
  agent: Agent,
  { path, maxChars }: { path: string; maxChars: number },
  caller: Caller,
  waiting: Waiting,
): Promise<Changes> {
  const base = baseOf(agent);
  const decoder = new TextDecoder();
  const fields: string[] = [];
  let [rest, size, inPatch] = ["", 0, false];
  const take = (bytes: Buffer): boolean => {
    const [first = "", ...more] = decoder.decode(bytes, { stream: true }).split("\0");
    rest += first;
    for (const piece of more) {
      if (!inPatch) {
        inPatch = rest === "" && fields.length >= 3;
        fields.push(rest);
        rest = "";
      }
      rest += piece;
    }
    size += bytes.length;
    if (inPatch || size <= MAX_LISTING_BYTES) return !inPatch || rest.length <= maxChars;
    throw new UserError("invalid", "Too many files changed to list. Give a `path`, or have the agent ignore some.");
  };
  const script = { purpose: "read the changes", text: REPORT, env: { BASE: base, ONLY: path || "." }, take };
  await agent.withContainer(caller, waiting, () => runScript(agent.sandbox, script, waiting.signal));

  const [branch = "", commits, missed = "", ...listing] = fields;
  const files = filesOf(listing);
  const cut = rest.length > maxChars;
  return {
    branch: clip(branch, 300),
    base,
    commits: Number(commits) || 0,
    total_files: files.length,
    additions: files.reduce((sum, file) => sum + file.additions, 0),
    deletions: files.reduce((sum, file) => sum + file.deletions, 0),
    files: files.slice(0, MAX_FILES),
    diff: cut ? rest.slice(0, rest.slice(0, maxChars).lastIndexOf("\n") + 1) : rest,
    truncated: cut || files.length > MAX_FILES,
    left_out: uncaptured(clip(missed, 20_000)),
  };
}

/** Git lists each file's status, and then each one's counts in the same order. A rename has two more fields in both. */
function filesOf(listing: string[]): ChangedFile[] {
  const files: ChangedFile[] = [];
  let at = 0;
  const next = (): string => clip(listing[at++] ?? "", 4096);
  while (listing[at]?.startsWith(":")) {
    const status = STATUSES[next().split(" ")[4]?.[0] as keyof typeof STATUSES] ?? "modified";
    const old_path = status === "renamed" ? next() : undefined;
    files.push({ path: next(), old_path, status, additions: 0, deletions: 0, binary: false });
  }
  for (const file of files) {
    const [added, deleted] = next().split("\t");
    Object.assign(file, { additions: Number(added) || 0, deletions: Number(deleted) || 0, binary: added === "-" });
    if (file.status === "renamed") at += 2;
  }
  return files;
}
