import { existsSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../lib/errors.ts";
import { readTextIfPresent, stampOf, writeAtomically } from "../lib/files.ts";
import { PACKAGE } from "../lib/package.ts";
import { type Lock, tryLock } from "../lib/sqlite.ts";

/** Where an agent's things are. The container sees `workspace` and never `agentDir`. */
export class AgentFolder {
  readonly workspace: string;
  readonly agentDir: string;
  readonly sessionDir: string;
  readonly journalFile: string;
  readonly lockFile: string;
  /** Exists while the workspace is on an engine's volume, and `workspace` is only a copy. */
  readonly volumeNote: string;

  constructor(readonly path: string) {
    this.workspace = join(path, "workspace");
    this.agentDir = join(path, ".agent");
    this.sessionDir = join(this.agentDir, "session");
    this.journalFile = join(this.sessionDir, "journal.sqlite");
    this.lockFile = join(this.sessionDir, "lock");
    this.volumeNote = join(this.sessionDir, "volume.json");
  }

  hasJournal(): boolean {
    return existsSync(this.journalFile);
  }

  /** Changes whenever the journal does. */
  stamp(): string {
    return [this.journalFile, `${this.journalFile}-wal`].map(stampOf).join();
  }

  /** Changes when the workspace is removed, or another folder takes its place. */
  workspaceInode(): bigint | undefined {
    return lstatSync(this.workspace, { bigint: true, throwIfNoEntry: false })?.ino;
  }

  makeWorkspace(): void {
    mkdirSync(refuseLink(this.workspace), { recursive: true });
  }

  /** Makes whatever is missing, and keeps every other process from running this agent until the lock is released. */
  claim(): Lock {
    const runnerDir = join(this.agentDir, "runner");
    this.makeWorkspace();
    for (const folder of [this.agentDir, this.sessionDir, runnerDir]) {
      mkdirSync(refuseLink(folder), { recursive: true, mode: folder === this.agentDir ? 0o700 : undefined });
    }
    const lock = this.lock();
    try {
      const marker = refuseLink(join(runnerDir, "package.json"));
      const content = `${JSON.stringify({ name: PACKAGE.name, version: PACKAGE.version })}\n`;
      if (!existsSync(marker) || readFileSync(marker, "utf8") !== content) writeAtomically(marker, content);
      return lock;
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  /** The lock alone, which writes nothing. */
  lock(): Lock {
    const lock = tryLock(refuseLink(this.lockFile));
    if (lock) return lock;
    throw new UserError(
      "conflict",
      `The agent in ${this.path} is in use by a host or by \`csa run\`. Stop it there first, as with \`csa stop\`.`,
    );
  }

  systemPrompt(): string | undefined {
    const text = readTextIfPresent(refuseLink(join(this.agentDir, "system_prompt.txt")), "system prompt");
    return text?.replace(/\r\n?/g, "\n").trim() || undefined;
  }

  write(file: "system_prompt.txt" | "mcp.json", content: string): void {
    writeAtomically(join(this.agentDir, file), content);
  }
}

/** A folder may come from a stranger, and a link in it would give the agent any file of the user's. */
export function refuseLink(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  throw new UserError("invalid", `${path} is a symbolic link. Put the real file or folder in its place.`);
}
