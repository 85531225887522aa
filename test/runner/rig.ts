// The built runner as a child process, with the test playing the host over the real protocol.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { prepareKit } from "../../src/agents/kit/kit.ts";
import { runnerCommand } from "../../src/agents/kit/launch.ts";
import { packageFile } from "../../src/lib/package.ts";
import { resultText } from "../../src/protocol/blocks.ts";
import { openChannel } from "../../src/protocol/channel.ts";
import { toolResultSchema, toolSpecSchema } from "../../src/protocol/conversation.ts";
import { loadCaller } from "../../src/settings/load.ts";

export const fixture = (name) => packageFile(`test/runner/fixtures/${name}`);
export const toolUse = (name, input, toolUseId = name) => ({ toolUse: { toolUseId, name, input } });
export const jsTool = (name, callback) =>
  `import { tool } from "@strands-agents/sdk";\nexport default tool({ name: "${name}", description: "Test.", callback: ${callback} });`;
export const isRunning = (commandLine) => spawnSync("pgrep", ["-fx", commandLine]).status === 0;

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

/** A user's folders: `write` and `read` take paths relative to the workspace. */
export function scratchFolders() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "csa-")));
  const [workspace, agentDir, target] = ["workspace", ".agent", "kit"].map((name) => join(root, name));
  for (const folder of [workspace, agentDir]) mkdirSync(folder);
  const caller = (env = {}) => loadCaller(workspace, { HOME: root, ...env });
  return {
    root,
    workspace,
    agentDir,
    target,
    caller,
    prepare: (env = {}) => prepareKit({ agentDir, target, caller: caller(env) }),
    read: (path, encoding = "utf8") => readFileSync(resolve(workspace, path), encoding),
    write(path, content) {
      const file = resolve(workspace, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return file;
    },
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
}

/** `RUNNER_NODE` names another Node.js to run it on, such as the oldest that is supported. */
function startRig() {
  const folders = scratchFolders();
  const [program, ...args] = runnerCommand(process.env.RUNNER_NODE ?? process.execPath, packageFile("dist/runner"));
  const child = spawn(program, args, { env: { PATH: process.env.PATH, HOME: folders.root, TMPDIR: folders.root } });
  const exited = once(child, "exit");
  child.stderr.resume();

  const rig = {
    ...folders,
    child,
    exited,
    /** The last step's prompt, and the last turn's results. */
    prompt: undefined,
    results: [],
    /** Tests replace these to play the host. */
    host: {},
    configure(changes = {}) {
      const { revision, mcpServers, env } = folders.prepare();
      return rig.runner.configure({
        workspace: folders.workspace,
        contained: false,
        canUseRoot: false,
        kit: { path: folders.target, revision },
        mcpServers,
        env,
        hostTools: [],
        network: { description: "You have a test network.", proxied: false },
        ...changes,
      });
    },
    /** Runs a turn whose steps give these contents, and then an answer. A function is called for its content. */
    async play(...steps) {
      rig.results = [];
      rig.host.step = () => {
        const step = steps.shift() ?? [{ text: "done" }];
        return typeof step === "function" ? step() : step;
      };
      await rig.runner.turn();
      return rig.results;
    },
    call: async (name, input = {}) => (await rig.play([toolUse(name, input)]))[0],
    text: async (name, input = {}) => (await rig.call(name, input)).text,
    shell: (command, more = {}) => rig.text("shell", { command, ...more }),
    async close() {
      child.stdin.end();
      await exited;
      folders.remove();
    },
  };
  const channel = openChannel(child.stdout, child.stdin, {
    async step(prompt) {
      rig.prompt = { ...prompt, tools: toolSpecSchema.array().parse(prompt.tools) };
      return rig.host.step();
    },
    record: async (result) => void rig.results.push({ ...toolResultSchema.parse(result), text: resultText(result) }),
    complete: (prompt) => rig.host.complete(prompt),
    execAsRoot: (options) => rig.host.execAsRoot(options),
    callTool: (call) => rig.host.callTool(call),
  });
  return Object.assign(rig, { runner: channel.remote, tunnel: channel.tunnel });
}

/** A runner for the running test, not yet configured. */
export function ownRig() {
  const rig = startRig();
  onTestFinished(rig.close);
  return rig;
}

/** One configured runner for all the tests of a file. It starts before the first. */
export function sharedRig() {
  let rig;
  beforeAll(async () => {
    rig = startRig();
    await rig.configure();
  });
  afterAll(() => rig.close());
  return new Proxy({}, { get: (_, key) => rig[key] });
}
