// What `snapshot`, `restore`, `pull` and `run` do with an agent's folder. None needs a host or an engine.
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { AgentFolder } from "../../agents/folder.ts";
import type { ArtifactChoice } from "../../agents/portability/artifacts.ts";
import { refuseFileAsFolder } from "../../agents/portability/places.ts";
import { isOccupied, restore } from "../../agents/portability/restore.ts";
import { type Snapshot, snapshot } from "../../agents/portability/snapshot.ts";
import type { Unpacked } from "../../agents/portability/unpack.ts";
import type { Waiting } from "../../agents/runtime/sandbox.ts";
import { choicesSchema, sendSchema } from "../../agents/schemas.ts";
import { UserError } from "../../lib/errors.ts";
import { realPath } from "../../lib/paths.ts";
import { parse } from "../../lib/validation.ts";
import { textOf } from "../../protocol/blocks.ts";
import type { Caller } from "../../settings/caller.ts";
import { loadCaller } from "../../settings/load.ts";
import { resolvePath } from "../../settings/locations.ts";
import { approve, note, show } from "../terminal.ts";
import { describeEntry } from "../transcript.ts";

export interface FolderOptions {
  dataDir?: string;
  yes?: boolean;
  json?: boolean;
}

type Restored = Unpacked & { data_dir: string };

export async function snapshotFolder(
  options: FolderOptions & { output: string; includeSecrets?: boolean },
): Promise<Snapshot> {
  const [folder, output] = [folderOf(options), absolute(options.output)];
  refuseCopyOfVolume(folder, "Snapshot it by name, which fetches them: csa snapshot AGENT --output FILE");
  refuseFileAsFolder(dirname(output));
  const replace = statSync(output, { throwIfNoEntry: false })?.isFile() ?? false;
  if (replace) await approve(`Replace ${output}?`, options);
  return snapshot(folder, output, { includeSecrets: Boolean(options.includeSecrets), replace }, interruptible());
}

export async function restoreFolder(options: FolderOptions & { snapshot: string }): Promise<Restored> {
  const data_dir = await freeFolder(options);
  return { data_dir, ...(await restore(absolute(options.snapshot), data_dir, interruptible())) };
}

export async function pullFolder(options: FolderOptions & ArtifactChoice): Promise<Restored> {
  const { checkChoice, pullArtifact } = await import("../../agents/portability/artifacts.ts");
  checkChoice(options);
  const data_dir = await freeFolder(options);
  const waiting = interruptible();
  const scratch = mkdtempSync(join(tmpdir(), "csa-pull-"));
  try {
    const file = join(scratch, "artifact.zip");
    const pulled = await pullArtifact(options, file, thisCaller(), waiting);
    return { data_dir, ...pulled, ...(await restore(file, data_dir, waiting)) };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export async function runFolder(
  options: FolderOptions & { message: string; systemPrompt?: string; model?: string },
): Promise<void> {
  const given = options.message === "-" ? await text(process.stdin) : options.message;
  const message = parse(sendSchema.shape.message, given, "message");
  const [folder, caller] = [folderOf(options), thisCaller()];
  refuseCopyOfVolume(folder, "Snapshot it by name, restore that to another folder, and run that");
  const { runHere } = await import("../../agents/portability/run.ts");
  (await import("../../gateway/aws.ts")).isolateProcessEnv();
  note("No container: this agent's commands, tools and MCP servers run directly on this machine, as you.");
  if (!existsSync(folder.agentDir)) note(`Starting a new agent in ${folder.path}.`);
  const { state, content, message_id } = await runHere({
    folder,
    message,
    caller,
    model: parse(choicesSchema.shape.model, options.model, "model"),
    systemPrompt: options.systemPrompt,
    signal: interruptible().signal,
    onEntry: (entry) => entry.kind === "step" && note(describeEntry(entry)),
    onNote: note,
  });
  const result = { message_id, state, text: textOf(content) };
  if (options.json || state === "answered") show(result, options, () => result.text);
  if (state !== "answered") throw new UserError("invalid", result.text);
}

async function freeFolder(options: FolderOptions): Promise<string> {
  const folder = folderOf(options);
  refuseCopyOfVolume(folder, "Restore it by name, which replaces them: csa restore AGENT --snapshot FILE");
  if (isOccupied(folder.path)) await approve(`Replace the workspace and conversation in ${folder.path}?`, options);
  return folder.path;
}

function refuseCopyOfVolume(folder: AgentFolder, advice: string): void {
  if (!existsSync(folder.volumeNote)) return;
  const otherwise = `If the copy here is all that you need, remove ${folder.volumeNote}.`;
  throw new UserError("invalid", `The files of ${folder.path} are on its engine's volume. ${advice}. ${otherwise}`);
}

/** The first Ctrl-C lets the work clear up. The second ends the process. */
function interruptible(): Waiting {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupt.abort(new Error("it was interrupted")));
  return { signal: interrupt.signal, onDetail: (detail) => detail && note(detail) };
}

function thisCaller(): Caller {
  return loadCaller(process.cwd(), { ...process.env });
}

function folderOf({ dataDir }: FolderOptions): AgentFolder {
  if (!dataDir) throw new UserError("invalid", "--data-dir is empty. Name a folder.");
  const path = absolute(dataDir);
  refuseFileAsFolder(path);
  return new AgentFolder(realPath(path));
}

function absolute(path: string): string {
  return resolvePath(path, process.cwd(), process.env);
}
