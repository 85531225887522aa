import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";

/** Each path under a folder, with all about it that a copy must keep. Names are latin1, so any bytes compare. */
export function describeTree(root, prefix = "") {
  const at = (path) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, "latin1")]);
  const entries = readdirSync(at(prefix), "latin1").flatMap((name) => {
    const path = prefix + name;
    const stats = lstatSync(at(path));
    const mode = stats.mode.toString(8);
    if (stats.isDirectory()) return [[path, mode], ...Object.entries(describeTree(root, `${path}/`))];
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(at(path), "latin1")}`]];
    const digest = stats.isFile()
      ? createHash("sha1")
          .update(readFileSync(at(path)))
          .digest("hex")
      : "";
    return [[path, `${mode} ${Math.floor(stats.mtime.getTime() / 1000)} ${digest}`]];
  });
  return Object.fromEntries(entries);
}
