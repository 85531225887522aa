// Git in an agent's container. The repository is the agent's to change, so what comes back is bounded and untrusted.
import type { Readable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { abortable } from "../../lib/async.ts";
import { UserError } from "../../lib/errors.ts";
import { tailOf } from "../../lib/tail.ts";
import type { ContainerSandbox } from "../runtime/container-sandbox.ts";

const TIMEOUT_MS = 30 * 60_000;

/** Docker Desktop shows mounted files as another user's, which git would refuse. */
const GIT_ENV = {
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "safe.directory",
  GIT_CONFIG_VALUE_0: "*",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_LITERAL_PATHSPECS: "1",
};

export interface Script {
  /** What it does, for an error: "read the changes". */
  purpose: string;
  /** For `sh -e`. Values reach it through `env` alone. */
  text: string;
  env: Record<string, string>;
  input?: Readable;
  /** Takes the output piece by piece. Returning false ends the script there. */
  take?(bytes: Buffer): boolean;
}

export async function runScript(sandbox: ContainerSandbox, script: Script, signal: AbortSignal): Promise<void> {
  const process = await sandbox.exec({ command: ["sh", "-ec", script.text], env: { ...GIT_ENV, ...script.env } });
  const stderr = tailOf(process.stderr, 2000);
  const talk = async (): Promise<void> => {
    if (script.input) pipeline(script.input, process.stdin).catch(() => script.input?.errored && process.close());
    for await (const bytes of process.stdout) if (script.take?.(bytes) === false) return;
    await finished(process.stderr);
    if ((await process.exitCode()) === 0) return;
    const reason = stderr().trim() || "its container stopped";
    throw new UserError("invalid", `Cannot ${script.purpose} in the agent's container: ${reason}`);
  };
  await abortable(talk(), AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)])).finally(() => process.close());
}

/** Sets `$tree` to the working tree as it is now. It stages into a copy of the index, so the agent sees no change. */
export const CAPTURE_TREE = `
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' PIPE TERM HUP
index=$(git rev-parse --git-path index)
[ ! -f "$index" ] || cp -p "$index" "$scratch/index"
export GIT_INDEX_FILE="$scratch/index"
git add --all --ignore-errors 2>"$scratch/errors" || [ $? -eq 1 ] || { cat "$scratch/errors" >&2; exit 1; }
tree=$(git write-tree)
`;

/** Prints, one a line, the paths whose work is not in `$tree`: submodules, nested repositories and unreadable files. */
export const LIST_UNCAPTURED = `
{
  git diff-tree -r "$BASE" "$tree" | grep '^:[0-9]* 160000' | cut -f 2
  git diff-files --raw --ignore-submodules=none | grep '^:160000' | cut -f 2
  git ls-files --others --exclude-standard
} | sort -u | head -n 100
printf '\\0'
`;

export function uncaptured(lines: string): string[] {
  const why = "a submodule, a nested repository or an unreadable file: its content stays in the agent's workspace";
  return lines.split("\n").flatMap((path) => (path ? `${path} (${why})` : []));
}
