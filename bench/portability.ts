// Snapshot and restore against `zip -r` and `unzip`. `npx tsx bench/portability.ts limits` tries the zip64 sizes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packageFile } from "../src/lib/package.ts";

const program = (name) => execFileSync(packageFile("scripts/dev-program"), [name, name], { encoding: "utf8" }).trim();
const CSA = [process.execPath, packageFile("bin/cli.js")];
// A child's `maxRSS` starts at its parent's, so the peak is read from /proc.
const STATUS = "process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8')";
const PEAK = `process.on('exit', () => console.log(parseInt(${STATUS}.split('VmHWM:')[1]) / 1024))`;
const MEASURED_CSA = CSA.toSpliced(1, 0, "--import", `data:text/javascript,${PEAK}`);

/** Gives a command's seconds, and the number on its last line. No earlier command's writes are still in flight. */
function run(cwd, [command, ...args]) {
  execFileSync("sync");
  const started = performance.now();
  const output = execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });
  return { seconds: (performance.now() - started) / 1000, peak: Number(output.trim().split("\n").at(-1)) };
}

function withAgent(files, contentOf, work) {
  const root = mkdtempSync(join(tmpdir(), "csa-bench-"));
  try {
    mkdirSync(join(root, "agent/.agent"), { recursive: true });
    for (let file = 0; file < files; file++) {
      const folder = join(root, "agent/workspace", String(Math.floor(file / 100)));
      if (file % 100 === 0) mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${file}.dat`), contentOf(file));
    }
    work(root);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

function roundTrip(root) {
  const saved = run(root, [...MEASURED_CSA, "snapshot", "--data-dir", "agent", "--output", "ours.zip"]);
  const restored = run(root, [...MEASURED_CSA, "restore", "--snapshot", "ours.zip", "--data-dir", "restored"]);
  run(root, ["diff", "-rq", "agent", "restored"]);
  return { saved, restored };
}

export default function portability({ report }) {
  // Four files in five are source code, and the fifth does not compress.
  const source = readFileSync(packageFile("node_modules/@types/node/fs.d.ts"));
  const contentOf = (file) => {
    const [start, size] = [(file * 7919) % (source.length - 40_000), 2000 + (file % 37) * 1000];
    return file % 5 === 0 ? randomBytes(size) : source.subarray(start, start + size);
  };
  withAgent(50_000, contentOf, (root) => {
    const zip = run(join(root, "agent"), [program("zip"), "-qr", "../theirs.zip", "."]);
    const unzip = run(root, [program("unzip"), "-q", "theirs.zip", "-d", "unzipped"]);
    const { saved, restored } = roundTrip(root);
    const size = (name) => statSync(join(root, name)).size;
    report("`snapshot`, 1 GB in 50,000 files; the target is `zip -r`", saved.seconds, "s", { atMost: zip.seconds });
    report("`restore` of that; the target is `unzip`", restored.seconds, "s", { atMost: unzip.seconds });
    report("Peak memory of `snapshot`", saved.peak, "MiB", { atMost: 200 });
    report("Peak memory of `restore`", restored.peak, "MiB", { atMost: 200 });
    report("The snapshot's size", size("ours.zip") / size("theirs.zip"), "times `zip`'s");
  });
}

/** More than 65,535 files, most of them behind one of more than 4 GiB that does not compress. It needs 14 GB of disk. */
function limits() {
  withAgent(70_000, String, (root) => {
    const block = randomBytes(2 ** 26);
    for (let count = 0; count < 66; count++) appendFileSync(join(root, "agent/workspace/0/large"), block);
    console.log(roundTrip(root));
    assert(statSync(join(root, "ours.zip")).size > 2 ** 32);
    run(root, [program("unzip"), "-tq", "ours.zip"]);
    console.log("The restored tree is the same, and unzip finds no fault.");
  });
}

if (import.meta.filename === process.argv[1] && process.argv[2] === "limits") limits();
