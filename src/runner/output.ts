// Output of any size in bounded memory and disk: a model sees its start and end, and the rest is in a file.
import { appendFileSync, writeFileSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { messageOf } from "../lib/errors.ts";
import type { Scratch } from "./scratch.ts";

const HEAD_BYTES = 10_000;
const TAIL_BYTES = 20_000;
export const SHOWN_BYTES = HEAD_BYTES + TAIL_BYTES;
const MAX_FILE_MIB = 64;
const MAX_FILE_BYTES = MAX_FILE_MIB * 1024 * 1024;
const MAX_LOG_BYTES = 16 * 1024 * 1024;

export class Capture {
  /** All of a short output. Once that is full, the head and then the latest bytes. */
  private held = Buffer.alloc(0);
  private bytes = 0;
  private file?: string;
  private fileError?: string;

  constructor(private readonly scratch: Scratch) {}

  /** Keeps no reference to the chunk. */
  write(chunk: Buffer): void {
    const before = this.bytes;
    this.bytes += chunk.length;
    if (this.bytes <= SHOWN_BYTES) {
      this.held = Buffer.concat([this.held, chunk]);
    } else if (before <= SHOWN_BYTES) {
      const all = Buffer.concat([this.held, chunk]);
      this.save(all, 0);
      this.held = Buffer.concat([all.subarray(0, HEAD_BYTES), all.subarray(-TAIL_BYTES)]);
    } else {
      this.save(chunk, before);
      const latest = chunk.subarray(-TAIL_BYTES);
      this.held.copyWithin(HEAD_BYTES, HEAD_BYTES + latest.length);
      latest.copy(this.held, SHOWN_BYTES - latest.length);
    }
  }

  text(): string {
    if (this.bytes <= SHOWN_BYTES) return printable(this.held.toString());
    // Both cuts may fall inside a character, whose pieces are dropped.
    const head = new StringDecoder().write(this.held.subarray(0, HEAD_BYTES));
    const tail = this.held.toString("utf8", HEAD_BYTES).replace(/^\uFFFD{1,3}/, "");
    const saved = this.bytes > MAX_FILE_BYTES ? `The first ${MAX_FILE_MIB} MiB are` : "The full output is";
    const pointer = this.fileError ? `It could not be saved: ${this.fileError}` : `${saved} in ${this.file}`;
    return printable(`${head}\n[Output of ${this.bytes} bytes cut here. ${pointer} ]\n${tail}`);
  }

  private save(chunk: Buffer, offset: number): void {
    if (this.fileError || offset >= MAX_FILE_BYTES) return;
    try {
      this.file ??= this.scratch.outputPath();
      appendFileSync(this.file, chunk.subarray(0, MAX_FILE_BYTES - offset));
    } catch (error) {
      this.fileError = messageOf(error);
    }
  }
}

const printable = (text: string): string => text.replaceAll("\0", "\uFFFD");

/** The output of something that runs on. The file starts over when it is full, since the latest lines matter most. */
export class Log {
  readonly path: string;
  private bytes = 0;

  constructor(scratch: Scratch) {
    this.path = scratch.outputPath();
    this.write(Buffer.alloc(0));
  }

  write(chunk: Buffer): void {
    try {
      this.bytes += chunk.length;
      if (this.bytes > MAX_LOG_BYTES) {
        this.bytes = chunk.length;
        writeFileSync(this.path, "[Earlier output was dropped.]\n");
      }
      appendFileSync(this.path, chunk);
    } catch {
      // A full disk loses log lines, and must not stop the program that prints them.
    }
  }
}
