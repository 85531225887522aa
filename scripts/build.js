// Builds dist/. Libraries are bundled and split, so that each process reads only the few files that it uses.
import { rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildRunner } from "./build-runner.js";
import { buildWeb } from "./build-web.js";
import { licensesOf } from "./licenses.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
await rm("dist", { recursive: true, force: true });

const [runner, { metafile }] = await Promise.all([
  buildRunner("dist/runner"),
  build({
    entryPoints: { cli: "src/cli/main.ts", mcp: "src/mcp/main.ts", host: "src/host/main.ts", index: "src/index.ts" },
    outdir: "dist/lib",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node22.13",
    mainFields: ["module", "main"],
    minifyWhitespace: true,
    minifySyntax: true,
    // Optional native add-ons of the SSH and WebSocket clients, which work without them.
    external: ["*.node", "cpu-features", "bufferutil", "utf-8-validate"],
    banner: {
      js: `const require = process.getBuiltinModule("node:module").createRequire(import.meta.url), __dirname = import.meta.dirname;`,
    },
    logLevel: "warning",
    metafile: true,
  }),
  buildWeb("dist/web"),
]);
await writeFile("dist/LICENSES.txt", licensesOf([runner, metafile]));
await writeFile("dist/build.json", JSON.stringify({ built_at: Date.now() }));
