import { setImmediate as nextTick } from "node:timers/promises";
import { hasCode, messageOf, UserError } from "../../lib/errors.ts";
import type { Waiting } from "../runtime/sandbox.ts";

/** The same for every copy of an agent, so that whatever can be snapshotted can be restored. */
export const LIMITS = { entries: 2_000_000, bytes: 256 * 2 ** 30, pathBytes: 3072 };

const SLICE_MS = 10;
const REPORT_MS = 2000;

export function checkLimits(what: string, entries: number, bytes: number): void {
  if (entries <= LIMITS.entries && bytes <= LIMITS.bytes) return;
  const limit = entries > LIMITS.entries ? `${LIMITS.entries} files and folders` : sizeOf(LIMITS.bytes);
  throw new UserError("invalid", `${what} holds more than ${limit}, which is the limit.`);
}

export function sizeOf(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * Counts a long copy and reports it. Small files are copied with blocking calls, which are several times faster than
 * the thread pool's, so this also gives the event loop its turns.
 */
export class Pace {
  files = 0;
  bytes = 0;
  private rested = performance.now();
  private reported = this.rested;

  constructor(
    private readonly verb: string,
    private readonly waiting: Waiting,
  ) {}

  async add(files: number, bytes: number): Promise<void> {
    this.files += files;
    this.bytes += bytes;
    if (performance.now() - this.rested < SLICE_MS) return;
    await nextTick();
    this.waiting.signal.throwIfAborted();
    this.rested = performance.now();
    if (this.rested - this.reported < REPORT_MS) return;
    this.reported = this.rested;
    this.waiting.onDetail(
      `${this.verb}: ${sizeOf(this.bytes)}${this.files > 0 ? ` in ${this.files} files` : ""} so far.`,
    );
  }
}

/** A failed copy's error, for the user. */
export function explained(what: string, cause: unknown): UserError {
  if (cause instanceof UserError) return cause;
  const reason = hasCode(cause, "ENOSPC") ? "the disk is full" : messageOf(cause).replace(/\.$/, "");
  return new UserError("invalid", `${what}: ${reason}.`, { cause });
}
