// A zip file from anywhere. yauzl parses it; this checks each entry's content against its stated size and checksum.
import { closeSync, constants, createReadStream, fstatSync, openSync, readSync } from "node:fs";
import { PassThrough, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { crc32, createInflateRaw, inflateRawSync } from "node:zlib";
import yauzl from "yauzl";
import { readable } from "../workspace/tree.ts";
import { CHUNK_BYTES, DEFLATED, STORED, UNIX } from "./zip-writer.ts";

export interface ZipEntry {
  /** Its bytes as latin1, unchecked. */
  name: string;
  kind: "file" | "folder" | "link";
  mode: number;
  mtime: Date;
  size: number;
  /** Hands over the content piece by piece, and rejects if it is damaged. */
  read(take: (bytes: Buffer) => unknown): Promise<void>;
}

export class ZipReader extends yauzl.RandomAccessReader implements Disposable {
  private readonly descriptor: number;

  constructor(private readonly path: string) {
    super();
    this.descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  }

  /** May be called more than once. `onCount` hears the number of entries before the first. */
  async *entries(onCount?: (count: number) => void): AsyncGenerator<ZipEntry> {
    const options = { autoClose: false, decodeStrings: false, lazyEntries: true };
    const zip = await yauzl.fromRandomAccessReaderPromise(this, fstatSync(this.descriptor).size, options);
    onCount?.(zip.entryCount);
    for await (const entry of zip.eachEntry()) {
      const fromUnix = entry.versionMadeBy >> 8 === UNIX;
      const mode = fromUnix ? entry.externalFileAttributes >>> 16 : 0;
      const raw = entry.fileNameRaw.toString("latin1");
      const name = fromUnix ? raw : raw.replaceAll("\\", "/");
      const kind = name.endsWith("/") ? "folder" : (mode & constants.S_IFMT) === constants.S_IFLNK ? "link" : "file";
      if (entry.isEncrypted() || ![STORED, DEFLATED].includes(entry.compressionMethod)) {
        throw new Error(`${readable(name)} is encrypted, or compressed by another method than deflate`);
      }
      yield {
        name,
        kind,
        mode: mode || (kind === "folder" ? 0o755 : 0o644),
        mtime: entry.getLastModDate(),
        size: entry.uncompressedSize,
        read: async (take) => {
          const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
          await this.content(entry, fileDataStart, take).catch((cause) => {
            const damaged = cause instanceof RangeError || String(cause.code).startsWith("Z_");
            throw damaged ? new Error(`${readable(name)} is damaged`, { cause }) : cause;
          });
        },
      };
    }
  }

  /** For yauzl. Its own file reader makes two trips to the thread pool for each entry. */
  override read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (e: Error | null) => void,
  ): void {
    let failure: Error | null = null;
    try {
      if (readSync(this.descriptor, buffer, offset, length, position) < length) throw new Error("it is cut short");
    } catch (error) {
      failure = error as Error;
    }
    queueMicrotask(() => done(failure));
  }

  [Symbol.dispose](): void {
    closeSync(this.descriptor);
  }

  private async content(entry: yauzl.Entry, start: number, take: (bytes: Buffer) => unknown): Promise<void> {
    const { compressedSize, uncompressedSize } = entry;
    const deflated = entry.compressionMethod === DEFLATED;
    let [size, crc] = [0, 0];
    const check = (bytes: Buffer): unknown => {
      size += bytes.length;
      crc = crc32(bytes, crc);
      if (size > uncompressedSize) throw new RangeError("It is larger than stated.");
      return take(bytes);
    };
    if (Math.max(compressedSize, uncompressedSize) <= CHUNK_BYTES) {
      const packed = Buffer.allocUnsafe(compressedSize);
      readSync(this.descriptor, packed, 0, compressedSize, start);
      const room = uncompressedSize + 64;
      await check(deflated ? inflateRawSync(packed, { chunkSize: room, maxOutputLength: room }) : packed);
    } else {
      const range = { start, end: start + compressedSize - 1, highWaterMark: CHUNK_BYTES };
      // A stream closes its descriptor when it fails, so it gets one of its own.
      const packed: Readable = createReadStream(this.path, range);
      await pipeline(
        packed,
        deflated ? createInflateRaw({ chunkSize: CHUNK_BYTES }) : new PassThrough(),
        async (all) => {
          for await (const bytes of all) await check(bytes);
        },
      );
    }
    if (size !== uncompressedSize || crc !== entry.crc32) throw new RangeError("Its checksum is wrong.");
  }
}
