// Builds dist/.
import { rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { buildRunner } from "./build-runner.js";
import { buildWeb } from "./build-web.js";
import { bundle } from "./bundle.js";
import { licensesOf } from "./licenses.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
await rm("dist", { recursive: true, force: true });

const [runnerFiles, hostFiles] = await Promise.all([
  buildRunner("dist/runner"),
  bundle({
    input: { cli: "src/cli/main.ts", mcp: "src/mcp/main.ts", host: "src/host/main.ts", index: "src/index.ts" },
    dir: "dist/lib",
    // Names stay, so that a stack in the log can be read.
    minify: { compress: false, mangle: false },
  }),
  buildWeb("dist/web"),
]);
await writeFile("dist/LICENSES.txt", licensesOf([...runnerFiles, ...hostFiles]));
await writeFile("dist/build.json", JSON.stringify({ built_at: Date.now() }));
