import { chmodSync, constants, copyFileSync, mkdirSync, utimesSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { AgentFolder } from "../folder.ts";
import { Journal } from "../journal/journal.ts";
import type { Waiting } from "../runtime/sandbox.ts";
import { contentsOf, copyJournal, LeftOut, requireAgent } from "./contents.ts";
import { explained, Pace } from "./pace.ts";
import { permissionsOf, TreeWriter } from "./tree-writer.ts";
import type { Unpacked } from "./unpack.ts";
import { CHUNK_BYTES } from "./zip-writer.ts";

const CLONE = constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL;

/** Copies an agent into an empty folder, sharing the files' blocks where the file system can. */
export async function fork(
  source: AgentFolder,
  target: string,
  amend: (journal: Journal) => void,
  waiting: Waiting,
): Promise<Unpacked> {
  const copy = new AgentFolder(target);
  const pace = new Pace("Copying", waiting);
  const leftOut = new LeftOut();
  try {
    requireAgent(source);
    mkdirSync(copy.sessionDir, { recursive: true, mode: 0o700 });
    const cancelled = copyJournal(source, copy.journalFile, "fork");
    using journal = new Journal(copy.journalFile);
    journal.change(() => amend(journal));
    await pace.add(1, 0);

    const tree = new TreeWriter(target);
    for (const item of contentsOf(source, leftOut)) {
      if (item.kind === "folder") tree.folder(item.path, item.stats);
      else if (item.kind === "link") tree.link(item.path, item.target, item.stats);
      else {
        const place = tree.place(item.path);
        const { descriptor, stats } = item.file;
        const held = process.platform === "win32" ? Buffer.from(item.file.path, "latin1") : `/dev/fd/${descriptor}`;
        await (stats.size > CHUNK_BYTES ? copyFile : copyFileSync)(held, place, CLONE);
        chmodSync(place, permissionsOf(stats));
        utimesSync(place, stats.atime, stats.mtime);
      }
      await pace.add(Number(item.kind !== "folder"), item.kind === "file" ? item.file.stats.size : 0);
    }
    await tree.finish(pace);
    return { files: pace.files, left_out: leftOut.list(), cancelled };
  } catch (error) {
    throw explained(`Cannot fork the agent in ${source.path}`, error);
  }
}
