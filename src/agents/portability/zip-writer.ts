// Writes a zip file as APPNOTE.TXT lays it out. yazl takes time quadratic in the number of entries, and rewrites names
// that hold a backslash or are not UTF-8.
import { isUtf8 } from "node:buffer";
import { readSync, writeSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { crc32, createDeflateRaw, deflateRaw } from "node:zlib";
import type { Pace } from "./pace.ts";

export const STORED = 0;
export const DEFLATED = 8;
export const UNIX = 3;
/** Up to this size, an entry is handled in one piece. */
export const CHUNK_BYTES = 2 ** 20;
const LEVEL = 3;
const IN_FLIGHT = 16;
const ZIP64_VERSION = 45;
const UTF8_FLAG = 0x800;
const MAX_16 = 0xffff;
const MAX_32 = 0xffffffff;

const deflate = promisify(deflateRaw);

export interface Meta {
  name: Buffer;
  /** With the file type's bits. */
  mode: number;
  mtime: Date;
}

interface Data {
  method: number;
  crc: number;
  size: number;
  packedSize: number;
}

export class ZipWriter {
  private offset = 0;
  /** As latin1 strings: a small Buffer would keep its whole pool in memory. */
  private readonly directory: string[] = [];
  private readonly queue: { meta: Meta; bytes: Buffer; deflated: Buffer | Promise<Buffer> }[] = [];

  constructor(
    private readonly output: number,
    private readonly pace: Pace,
  ) {}

  /** The thread pool deflates a few entries at once. They are written in the order that they came. */
  async addBytes(meta: Meta, bytes: Buffer): Promise<void> {
    const options = { level: LEVEL, chunkSize: bytes.length + 64 };
    const deflated = isWorthDeflating(bytes) ? deflate(bytes, options).catch(() => bytes) : bytes;
    if (this.queue.push({ meta, bytes, deflated }) > IN_FLIGHT) await this.drain(IN_FLIGHT / 2);
    await this.pace.add(0, bytes.length);
  }

  /** Takes at most `size` bytes, so a file that keeps growing ends. */
  async addFile(meta: Meta, descriptor: number, size: number): Promise<void> {
    if (size <= CHUNK_BYTES) {
      const buffer = Buffer.allocUnsafe(size);
      return this.addBytes(meta, buffer.subarray(0, readSync(descriptor, buffer, 0, size, 0)));
    }
    await this.drain(0);
    const { pace, offset: start } = this;
    const data = { method: DEFLATED, crc: 0, size: 0, packedSize: 0 };
    // Deflating can make data a little larger.
    const large = size > MAX_32 * 0.99;
    this.append(localHeader(meta, data, large));
    async function* chunks(): AsyncGenerator<Buffer> {
      for (;;) {
        const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - data.size));
        const bytes = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, data.size));
        if (bytes.length === 0) return;
        data.crc = crc32(bytes, data.crc);
        data.size += bytes.length;
        await pace.add(0, bytes.length);
        yield bytes;
      }
    }
    const level = samplesOf(descriptor, size).some(isWorthDeflating) ? LEVEL : 0;
    const packed = createDeflateRaw({ level, chunkSize: CHUNK_BYTES / 4 });
    // A failure on either side shows in the loop, with its own cause.
    pipeline(chunks, packed).catch(() => {});
    for await (const bytes of packed) data.packedSize += this.append(bytes);
    this.write(localHeader(meta, data, large), start);
    this.list(meta, data, start);
  }

  async finish(): Promise<void> {
    await this.drain(0);
    const start = this.offset;
    for (const record of this.directory) this.append(Buffer.from(record, "latin1"));
    const [count, end, size] = [this.directory.length, this.offset, this.offset - start];
    if (count >= MAX_16 || end >= MAX_32) {
      this.append(pack("4822448888", 0x06064b50, 44, ZIP64_VERSION, ZIP64_VERSION, 0, 0, count, count, size, start));
      this.append(pack("4484", 0x07064b50, 0, end, 1));
    }
    const few = Math.min(count, MAX_16);
    this.append(pack("42222442", 0x06054b50, 0, 0, few, few, Math.min(size, MAX_32), Math.min(start, MAX_32), 0));
  }

  private async drain(toLength: number): Promise<void> {
    for (const { meta, bytes, deflated: pending } of this.queue.splice(0, this.queue.length - toLength)) {
      const deflated = await pending;
      const packed = deflated.length < bytes.length ? deflated : bytes;
      const method = packed === bytes ? STORED : DEFLATED;
      const data = { method, crc: crc32(bytes), size: bytes.length, packedSize: packed.length };
      this.list(meta, data, this.offset);
      this.append(localHeader(meta, data, false));
      this.append(packed);
    }
  }

  private list(meta: Meta, data: Data, start: number): void {
    const large = Math.max(data.size, data.packedSize, start) >= MAX_32;
    const { shared, tail } = describe(meta, data, large ? [data.size, data.packedSize, start] : []);
    const head = pack("411", 0x02014b50, ZIP64_VERSION, UNIX);
    const place = pack("222224", 0, 0, 0, 0, meta.mode, large ? MAX_32 : start);
    this.directory.push(Buffer.concat([head, shared, place, tail]).toString("latin1"));
  }

  private append(bytes: Buffer): number {
    this.write(bytes, this.offset);
    this.offset += bytes.length;
    return bytes.length;
  }

  private write(bytes: Buffer, position: number): void {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(this.output, bytes, done, bytes.length - done, position + done);
    }
  }
}

function samplesOf(descriptor: number, size: number): Buffer[] {
  return [0.1, 0.3, 0.5, 0.7, 0.9].map((share) => {
    const sample = Buffer.alloc(2048);
    readSync(descriptor, sample, 0, sample.length, Math.floor(size * share));
    return sample;
  });
}

/** Data that is compressed already has nearly every byte value in any KiB of it. */
function isWorthDeflating(bytes: Buffer): boolean {
  const seen = new Uint8Array(256);
  const middle = bytes.length >> 1;
  let values = 0;
  for (const byte of bytes.subarray(middle, middle + 1024)) {
    if (!seen[byte]) values++;
    seen[byte] = 1;
  }
  return bytes.length > 64 && values < 240;
}

function localHeader(meta: Meta, data: Data, large: boolean): Buffer {
  const { shared, tail } = describe(meta, data, large ? [data.size, data.packedSize] : []);
  return Buffer.concat([pack("4", 0x04034b50), shared, tail]);
}

/** What an entry's two headers have in common. `zip64` holds the numbers that do not fit in theirs. */
function describe({ name, mtime }: Meta, data: Data, zip64: number[]): { shared: Buffer; tail: Buffer } {
  const large = zip64.length > 0;
  const seconds = Math.min(Math.max(0, Math.floor(mtime.getTime() / 1000) || 0), 2 ** 31 - 1);
  const extras = [pack("2214", 0x5455, 5, 1, seconds)];
  if (large) extras.push(pack(`22${"8".repeat(zip64.length)}`, 1, 8 * zip64.length, ...zip64));
  const tail = Buffer.concat([name, ...extras]);
  const start = [large ? ZIP64_VERSION : 20, isUtf8(name) ? UTF8_FLAG : 0, data.method, ...dosTime(seconds), data.crc];
  const sizes = large ? [MAX_32, MAX_32] : [data.packedSize, data.size];
  return { shared: pack("2222244422", ...start, ...sizes, name.length, tail.length - name.length), tail };
}

function dosTime(seconds: number): [time: number, date: number] {
  const at = new Date(seconds * 1000);
  return [
    (at.getHours() << 11) | (at.getMinutes() << 5) | (at.getSeconds() >> 1),
    (Math.max(0, at.getFullYear() - 1980) << 9) | ((at.getMonth() + 1) << 5) | at.getDate(),
  ];
}

/** Little-endian numbers. Each digit of `widths` is one's size in bytes. */
function pack(widths: string, ...values: number[]): Buffer {
  const buffer = Buffer.allocUnsafe(8 * values.length).fill(0);
  let end = 0;
  for (const [index, value] of values.entries()) {
    const width = Number(widths[index]);
    buffer.writeUIntLE(value, end, Math.min(width, 6));
    end += width;
  }
  return buffer.subarray(0, end);
}
