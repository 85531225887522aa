// A user's machine in a scratch folder: a home, a project, a data directory, a scripted model and a real engine.
import { execFile, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { agentContainerName } from "../../src/containers/agent-container.ts";
import { Engines } from "../../src/engines/engines.ts";
import { Client } from "../../src/host/client.ts";
import { ownerOf, readAddress } from "../../src/host/wire.ts";
import { packageFile } from "../../src/lib/package.ts";
import { loadCaller } from "../../src/settings/load.ts";
import { settingsFile } from "../../src/settings/locations.ts";
import { engineVariables, removeAllOf } from "../engines/dev-engine.ts";
import { clusterVariables, kubectl } from "../kubernetes/cluster.ts";
import { docker } from "./docker.ts";
import { connectMcp } from "./mcp-user.ts";
import { startModelServer } from "./model-server/index.ts";

/** Whether worlds put their agents on Kubernetes, as under `npm run test:kubernetes`. */
export const ON_CLUSTER = process.env.CSA_TEST_ENGINE === "kubernetes";

/**
 * `env` adds variables for every front end, `settings` is the settings file's content, and `engine` is what
 * `scripts/dev-engine` is asked for. Call `close` at the end: it leaves no process, container or file.
 */
export async function startWorld({ env: extra = {}, settings, provider, engine: kind = "docker", recording } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "csa-")));
  const [home, cwd, dataDir] = ["home", "project", "data"].map((name) => join(root, name));
  for (const folder of [home, cwd]) mkdirSync(folder);
  const model = await startModelServer({ recording });
  const keyless = {
    PATH: process.env.PATH,
    HOME: home,
    CONTAINERIZED_STRANDS_DATA_DIR: dataDir,
    CONTAINERIZED_AGENTS_MODEL_RETRY_SECONDS: "0.02",
    AWS_EC2_METADATA_DISABLED: "true",
    ...(ON_CLUSTER ? clusterVariables() : engineVariables(kind)),
    ...extra,
  };
  const env = { ...model.env(provider), ...keyless };
  const closers = [];

  const world = {
    root,
    home,
    cwd,
    dataDir,
    model,
    env,
    /** The same, with no model. */
    keyless,
    /** The typed client, for operations that are not MCP tools. */
    client: new Client({ cwd, env }),
    /** The engine, seeing this data directory's containers alone. */
    engine: await new Engines(ownerOf(dataDir)).for(loadCaller(cwd, env)),

    /** Writes a file, by default in the project, and gives its path. */
    write(path, content) {
      const file = resolve(cwd, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return file;
    },
    writeSettings: (values) => world.write(settingsFile(env), stringify(values)),
    workspace: (agentId, ...path) => join(dataDir, "agents", agentId, "workspace", ...path),

    /** A new MCP client with its own server. `env` replaces the world's. */
    async mcp(options = {}) {
      const user = await connectMcp({ env, cwd, ...options });
      closers.push(user.close);
      return user;
    },
    /** Runs `csa`, and gives `{stdout, stderr, code}`. */
    cli: (args, { input = "", ...options } = {}) =>
      new Promise((done) => {
        const argv = [packageFile("bin/cli.js"), ...args];
        const child = execFile(
          process.execPath,
          argv,
          { env, cwd, maxBuffer: 2 ** 28, ...options },
          (_, stdout, stderr) => done({ stdout, stderr, code: child.exitCode }),
        );
        child.stdin.on("error", () => {}).end(input);
      }),

    hostPid: () => readAddress(dataDir)?.pid,
    async killHost() {
      const pid = world.hostPid();
      process.kill(pid, "SIGKILL");
      while (isAlive(pid)) await sleep(5);
    },
    /** Runs a shell command in a container, behind the host's back, and gives its output. */
    async inContainer(name, command, user = undefined) {
      const { stdout, stderr, close } = await world.engine.exec(name, { command: ["sh", "-c", command], user });
      const output = await Promise.all([stdout.toArray(), stderr.toArray()]);
      close();
      return Buffer.concat(output.flat()).toString();
    },
    /** The text of a file in a running agent's workspace, on any engine, if it is there. */
    async readWorkspace(agentId, path) {
      const local = world.workspace(agentId, path);
      if (world.engine.sharesFiles) return existsSync(local) ? readFileSync(local, "utf8") : undefined;
      const name = agentContainerName(world.engine.owner, agentId);
      const output = await world.inContainer(name, `test -e '${path}' && echo && cat '${path}'`).catch(() => "");
      return output.startsWith("\n") ? output.slice(1) : undefined;
    },
    /** Makes an empty file in an agent's workspace, on any engine, once its first command runs. */
    async touch(agentId, path) {
      if (world.engine.sharesFiles) return world.write(world.workspace(agentId, path), "");
      const name = agentContainerName(world.engine.owner, agentId);
      const script = `pgrep -f '^csa-runner/' >/dev/null && touch '${path}' && echo done`;
      while ((await world.inContainer(name, script).catch(() => "")) !== "done\n") await sleep(100);
    },
    /** All that the engine tells of a container. */
    inspect: (name) => (ON_CLUSTER ? kubectl(["get", "pod,pvc", name, "-o", "json"]) : docker(env, "inspect", name)),
    /** The files of the data directory that hold a text. */
    filesHolding: (text) => spawnSync("grep", ["-rlaF", text, dataDir], { encoding: "utf8" }).stdout.match(/.+/g) ?? [],

    async close() {
      await Promise.all(closers.map((close) => close()));
      world.client.close();
      await new Client({ cwd, env }).stopHost();
      // A cluster goes as a whole after the run.
      if (world.engine.kind !== "kubernetes") await removeAllOf(world.engine);
      await model.close();
      rmSync(root, { recursive: true, force: true });
    },
  };
  if (settings) world.writeSettings(settings);
  return world;
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
