// Bundles the runner into a folder that needs nothing but Node.js. Every agent pays for what `main.js` loads, in
// start-up time and memory, so all else is in chunks that load on first use.
import { cp, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const SOURCE = fileURLToPath(new URL("../src/runner", import.meta.url));
const STRANDS = dirname(fileURLToPath(import.meta.resolve("@strands-agents/sdk")));

/** The modules behind the names that the loop imports. The SDK's index would bring all the others along. */
const LOOP_MODULES = ["agent/agent.js", "models/model.js", "tools/tool.js", "types/messages.js", "hooks/events.js"];

const unavailable = (name) =>
  `export class ${name} { constructor() { throw new Error("${name} is not available in an agent's runner."); } }`;

/** What `Agent` imports for options that the runner never sets. They would load zod and the MCP SDK at every start. */
const UNUSED_BY_AGENT = {
  "../mcp/index.js": unavailable("McpClient"),
  "../memory/memory-manager.js": unavailable("MemoryManager"),
  "../session/session-manager.js": unavailable("SessionManager"),
  "../background-tasks/background-tasks.js": unavailable("BackgroundTasks"),
  "../tools/structured-output-tool.js": `${unavailable("StructuredOutputTool")} export let STRUCTURED_OUTPUT_TOOL_NAME;`,
  "../context-manager/context-manager.js": `${unavailable("ContextManager")}
    ContextManager.from = (option) => (option ? new ContextManager() : undefined);`,
  "../context-manager/modes/agentic/agentic-context.js":
    "export let summarizeContextTool, truncateContextTool, pinContextTool, createTokenUsageMiddleware;",
};

const slimStrands = {
  name: "slim-strands",
  setup(bundler) {
    const replacement = (path, contents) => ({ path, namespace: "slim", pluginData: contents });
    bundler.onResolve({ filter: /^@strands-agents\/sdk$/ }, ({ path, importer }) => {
      if (importer === join(SOURCE, "custom", "javascript.ts")) return undefined;
      return replacement(path, LOOP_MODULES.map((module) => `export * from "./${module}";`).join("\n"));
    });
    bundler.onResolve({ filter: /^\.\.?\// }, ({ path, importer }) => {
      if (!importer.startsWith(STRANDS)) return undefined;
      if (path.endsWith("/bedrock.js")) return replacement("bedrock", unavailable("BedrockModel"));
      const contents = dirname(importer) === join(STRANDS, "agent") && UNUSED_BY_AGENT[path];
      return contents ? replacement(path, contents) : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "slim" }, ({ pluginData }) => ({
      contents: pluginData,
      resolveDir: STRANDS,
    }));
  },
};

export async function buildRunner(outdir) {
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: { main: join(SOURCE, "main.ts"), "root-helper": join(SOURCE, "processes", "root-helper.ts") },
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node22.13",
    mainFields: ["module", "main"],
    minify: true,
    metafile: true,
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    plugins: [slimStrands],
  });
  await writeFile(join(outdir, "package.json"), '{ "type": "module" }\n');
  await cp(join(SOURCE, "python"), join(outdir, "python"), { recursive: true });
  return metafile;
}
