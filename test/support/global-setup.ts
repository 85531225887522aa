import { execFileSync } from "node:child_process";
import { packageFile } from "../../src/lib/package.ts";

export default function buildThePackage() {
  execFileSync(process.execPath, [packageFile("scripts/build.js")], { stdio: "inherit" });
}
