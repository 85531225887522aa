import { appendFileSync, renameSync, statSync } from "node:fs";
import { type Logger, pino } from "pino";

const MAX_LOG_BYTES = 2 * 1024 * 1024;

/** Keeps one full file behind the current one. An error is logged by its stack alone: its fields may hold a request. */
export function openLog(file: string): Logger {
  const write = (line: string): void => {
    try {
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(file, `${file}.1`);
      appendFileSync(file, line, { mode: 0o600 });
    } catch {
      // With the disk full there is nowhere to say so, and the host has to stay up.
    }
  };
  const err = (error: unknown): string => (error instanceof Error ? `${error.stack}` : String(error));
  return pino(
    { base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime, serializers: { err } },
    { write },
  );
}
