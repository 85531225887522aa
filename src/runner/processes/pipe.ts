// A real pipe for a command's output. Node's own are sockets, on which `> /dev/stderr` fails, and they cannot say
// whether all that a shell wrote has been read while a server that it left behind holds them open.
import { spawnSync } from "node:child_process";
import { closeSync, constants, existsSync, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { hasCode } from "../../lib/errors.ts";
import type { Scratch } from "../scratch.ts";
import { whyNotStarted } from "./job.ts";

/** Linux lets a program grow a pipe to 1 MiB, which is this many reads. */
const READS_TO_EMPTY = 16;

export interface Pipe {
  path: string;
  /** The end to hand to the command. It stays open until `drain`. */
  writeEnd: number;
  /** Waits for the command to start. If it cannot, the pipe is drained. */
  attach<Job>(starting: Promise<Job>): Promise<Job>;
  /** Delivers all that was written so far. */
  flush(): void;
  /** Flushes once the command has ended. Returns whether some process that it left can still write. */
  drain(): boolean;
}

export class Pipes {
  private readonly buffer = Buffer.allocUnsafeSlow(64 * 1024);
  /** Making a pipe costs a process, so one that no writer holds is used again. */
  private spare?: string;

  constructor(private readonly scratch: Scratch) {}

  /** `onData` must copy what it keeps. */
  open(onData: (chunk: Buffer) => void): Pipe {
    const path = this.spare && existsSync(this.spare) ? this.spare : this.make();
    this.spare = undefined;
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writeEnd = openSync(path, constants.O_WRONLY);
    const callback = (length: number): boolean => {
      onData(this.buffer.subarray(0, length));
      return true;
    };
    const reader = new Socket({
      fd,
      writable: false,
      onread: { buffer: this.buffer, callback },
    });
    reader.on("error", () => reader.destroy()).resume();

    const reachesEnd = (): boolean => {
      try {
        for (let reads = 0; reads <= READS_TO_EMPTY; reads++) {
          const length = readSync(fd, this.buffer);
          if (length === 0) return true;
          callback(length);
        }
      } catch (error) {
        if (!hasCode(error, "EAGAIN")) throw error;
      }
      return false;
    };
    const drain = (): boolean => {
      closeSync(writeEnd);
      const ended = reachesEnd();
      if (ended) reader.destroy();
      if (ended && !this.spare) this.spare = path;
      else rmSync(path, { force: true });
      return !ended;
    };
    const attach: Pipe["attach"] = (starting) =>
      starting.catch((error) => {
        drain();
        throw error;
      });
    return { path, writeEnd, attach, flush: reachesEnd, drain };
  }

  close(): void {
    if (this.spare) rmSync(this.spare, { force: true });
  }

  private make(): string {
    const path = this.scratch.path("pipe");
    const { error, status, stderr } = spawnSync("mkfifo", [path]);
    if (status !== 0) throw whyNotStarted(error ?? new Error(String(stderr)));
    return path;
  }
}
