// Unpacks a tar stream that an agent may have forged.
import { createWriteStream } from "node:fs";
import { link, mkdir, statfs, symlink, utimes } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { clip } from "../../lib/clip.ts";

const BLOCK_BYTES = 4096;
/** The share of the disk's free space that one archive may take. */
const MAX_SHARE = 0.9;

/**
 * Fills an empty folder. Each entry must be new and lie in a folder that this call made, so nothing is written outside
 * and no link is followed. Links keep their targets, and devices and pipes are left out.
 */
export async function unpack(tar: Readable, root: string): Promise<void> {
  const { extract } = (await import("tar-stream")).default;
  const { bavail, bsize } = await statfs(root);
  const folders = new Set([root]);
  const files = new Set<string>();
  let room = bavail * bsize * MAX_SHARE;

  const entries = extract();
  tar.on("error", (error) => entries.destroy(error)).pipe(entries as never);
  try {
    for await (const entry of entries) {
      const { name, type, linkname, size = 0, mode = 0, mtime = new Date() } = entry.header;
      const path = resolve(join(root, name));
      if (path === root && type === "directory") {
        entry.resume();
        continue;
      }
      if (!folders.has(dirname(path))) throw new Error(`the entry ${clip(name, 200)} lies outside its folder`);
      room -= BLOCK_BYTES + size;
      if (room < 0) throw new Error("this machine's disk has no room for it");

      if (type === "file") {
        await pipeline(entry, createWriteStream(path, { flags: "wx", mode: (mode & 0o777) | 0o600 }));
        await utimes(path, mtime, mtime);
        files.add(path);
        continue;
      }
      entry.resume();
      if (type === "directory") {
        await mkdir(path, { mode: (mode & 0o777) | 0o700 });
        folders.add(path);
      } else if (type === "symlink") await symlink(linkname ?? "", path);
      else if (type === "link") {
        const original = join(root, linkname ?? "");
        if (!files.has(original)) throw new Error(`the entry ${clip(name, 200)} is a hard link to no file of its own`);
        await link(original, path);
      }
    }
  } finally {
    tar.destroy();
  }
}
