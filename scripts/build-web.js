// Builds the web console's page. Every test run builds the package, so the result is kept until its sources change.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { licensesOf } from "./licenses.js";

const CACHE = ".cache/web";

export async function buildWeb(outDir) {
  const built = join(CACHE, await hashOfSources());
  if (!existsSync(built)) {
    const [{ build }, { default: react }] = await Promise.all([import("vite"), import("@vitejs/plugin-react")]);
    await rm(CACHE, { recursive: true, force: true });
    const partial = `${built}.partial`;
    const { output } = await build({
      root: "web",
      // Relative, so that the page also works under a proxy's prefix.
      base: "./",
      configFile: false,
      logLevel: "warn",
      // Vitest sets NODE_ENV to "test", which would otherwise bring React's development build.
      define: { "process.env.NODE_ENV": '"production"' },
      oxc: { jsx: { development: false } },
      plugins: [react()],
      build: {
        outDir: join("..", partial),
        emptyOutDir: true,
        assetsInlineLimit: 0,
        reportCompressedSize: false,
        chunkSizeWarningLimit: 1000,
      },
    });
    const bundled = output.flatMap((file) => file.moduleIds ?? file.originalFileNames.map((name) => join("web", name)));
    await writeFile(join(partial, "LICENSES.txt"), licensesOf(bundled));
    await rename(partial, built);
  }
  await cp(built, outDir, { recursive: true });
}

async function hashOfSources() {
  const entries = await readdir("web", { recursive: true, withFileTypes: true });
  const sources = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const hash = createHash("sha256");
  for (const file of [...sources.sort(), "scripts/build-web.js", "package.json", "package-lock.json"]) {
    if (existsSync(file)) hash.update(file).update(await readFile(file));
  }
  return hash.digest("hex").slice(0, 16);
}
