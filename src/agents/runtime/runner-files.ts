import { cp, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { currentBuild, packageFile } from "../../lib/package.ts";

/**
 * Copies this release's runner into the data directory, where every engine can mount it, and removes older ones.
 * Returns the folder to mount, which outlives releases, and the runner's name in it.
 */
export async function installRunner(dataDir: string): Promise<{ folder: string; name: string }> {
  const folder = join(dataDir, "runner");
  const { version, built_at } = currentBuild();
  const name = `${version}-${built_at}`;
  const present = await readdir(folder).catch((): string[] => []);
  const stale = present.filter((entry) => entry !== name);
  await Promise.all(stale.map((entry) => rm(join(folder, entry), { recursive: true, force: true })));
  if (!present.includes(name)) {
    await cp(packageFile("dist/runner"), join(folder, "partial"), { recursive: true });
    await rename(join(folder, "partial"), join(folder, name));
  }
  return { folder, name };
}
