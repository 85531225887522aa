import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A file that ships with the package. `src/lib` and `dist/lib` are equally deep, so this holds for both. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export const PACKAGE: { name: string; version: string } = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));

export interface Build {
  version: string;
  /** Tells apart two builds of one version. */
  built_at: number;
}

export function currentBuild(): Build {
  return { version: PACKAGE.version, ...JSON.parse(readFileSync(packageFile("dist/build.json"), "utf8")) };
}
