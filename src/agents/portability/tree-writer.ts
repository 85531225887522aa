import { chmodSync, lutimesSync, mkdirSync, symlinkSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { posix } from "node:path";
import { hasCode } from "../../lib/errors.ts";
import { bytesOf, Opened, toName, walk } from "../workspace/tree.ts";
import type { Pace } from "./pace.ts";

interface Attributes {
  mode: number;
  mtime: Date;
}

/** Without setuid and setgid, which a stranger's archive must not bring. */
export const permissionsOf = ({ mode }: Attributes): number => mode & 0o1777;

/** Fills an empty folder. Links are made after every file and folder, so nothing can be written through one. */
export class TreeWriter {
  private readonly root: string;
  private readonly folders = new Map<string, Attributes | undefined>([[".", undefined]]);
  private readonly links: { place: Buffer; target: Buffer; mtime: Date }[] = [];

  constructor(root: string) {
    this.root = toName(root);
  }

  /** Where to create a file, with its folder made. */
  place(path: string): Buffer {
    this.folder(posix.dirname(path));
    return this.at(path);
  }

  folder(path: string, attributes?: Attributes): void {
    if (!this.folders.has(path)) mkdirSync(this.place(path), { recursive: true });
    this.folders.set(path, attributes ?? this.folders.get(path));
  }

  link(path: string, target: Buffer, { mtime }: Attributes): void {
    this.links.push({ place: this.place(path), target, mtime });
  }

  async finish(pace: Pace): Promise<void> {
    for (const { place, target, mtime } of this.links) {
      symlinkSync(target, place);
      lutimesSync(place, mtime, mtime);
      await pace.add(0, 0);
    }
    // Deepest first, since a folder's mode may shut us out of it.
    for (const [path, attributes] of [...this.folders].reverse()) {
      if (!attributes) continue;
      utimesSync(this.at(path), attributes.mtime, attributes.mtime);
      // The top folders have yet to be moved, which takes the right to write to them.
      chmodSync(this.at(path), permissionsOf(attributes) | (path.includes("/") ? 0 : 0o700));
      await pace.add(0, 0);
    }
  }

  private at(path: string): Buffer {
    return bytesOf(`${this.root}/${path}`);
  }
}

/** Removes a tree that no container uses, even with read-only folders in it, as in Go's module cache. */
export async function erase(realPath: string): Promise<void> {
  const remove = (): Promise<void> => rm(realPath, { recursive: true, force: true });
  await remove().catch((error) => {
    if (!hasCode(error, "EACCES")) throw error;
    using root = Opened.root(realPath);
    for (const { path } of walk(root, { skip: (_, stats) => !stats.isDirectory(), onUnreadable() {} })) {
      chmodSync(bytesOf(`${root.path}/${path}`), 0o700);
    }
    return remove();
  });
}
