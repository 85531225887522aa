import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const MAX_BYTES = 256 * 1024 * 1024;
const MAX_FILES = 500;

export const uniqueId = (): string => Math.random().toString(36).slice(2, 12).padEnd(10, "0");

/** The runner's own files, outside the workspace: long outputs, logs, pipes and sockets. */
export class Scratch {
  private readonly folder: string;

  /** A container's folder outlives the runner, because the conversation points into it. */
  constructor(private readonly contained: boolean) {
    this.folder = join(tmpdir(), contained ? "csa-output" : `csa-output-${uniqueId()}`);
  }

  /** A new path. The folder is made each time, since an agent may clear the temporary folder. */
  path(extension: string): string {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    return join(this.folder, `${uniqueId()}.${extension}`);
  }

  /** A new path for output. The oldest outputs make room for it. */
  outputPath(): string {
    const path = this.path("log");
    const newestFirst = readdirSync(this.folder)
      .filter((name) => name.endsWith(".log"))
      .map((name) => ({ file: join(this.folder, name), stats: statSync(join(this.folder, name)) }))
      .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
    let bytes = 0;
    for (const [index, { file, stats }] of newestFirst.entries()) {
      bytes += stats.size;
      if (bytes > MAX_BYTES || index >= MAX_FILES) rmSync(file);
    }
    return path;
  }

  close(): void {
    if (!this.contained) rmSync(this.folder, { recursive: true, force: true });
  }
}
