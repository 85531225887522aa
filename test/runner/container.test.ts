// What depends on the container, through the real MCP client on a real engine. Most tests share one agent.
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { runnerCommand } from "../../src/agents/kit/launch.ts";
import { packageFile } from "../../src/lib/package.ts";
import { resultText } from "../../src/protocol/blocks.ts";
import { openChannel } from "../../src/protocol/channel.ts";
import { sharedWorld } from "../support/use-world.ts";
import { fixture, toolUse } from "./rig.ts";

const AGENT = "equipped";
const world = sharedWorld({ env: { CONTAINERIZED_AGENTS_FORWARD_ENV: "SHARED", SHARED: "forwarded" } });

const line = (name, input) => `@${name} ${JSON.stringify(input)}`;
const ask = async (prompt, inputs = {}) => (await world.user.ask(AGENT, prompt, inputs)).replace(/^done: /, "").trim();
const asRoot = (command, more = {}) => line("shell", { command, as_root: true, ...more });
const sleepers = async () =>
  Number(await world.inContainer((await world.user.agent(AGENT)).container_name, "pgrep -cx sleep"));

beforeAll(() => ask("hello", { tools: [fixture("word_count.py"), fixture("greet.ts")] }));

test("Python and TypeScript tools run with nothing installed, and cannot be changed from inside", async () => {
  expect(await ask(line("word_count", { text: "a b c d" }))).toBe("4");
  expect(await ask(line("greet", { name: "Ada" }))).toBe("Hello, Ada (1)");
  expect(await ask("$ python3 -c 'import strands'")).toMatch(/No module named/);
  for (const path of ["kit/tools/*/greet.ts", "kit/skills/review/SKILL.md", "runner/new"]) {
    expect(await ask(asRoot(`touch /opt/csa/${path}`))).toMatch(/Read-only file system/);
  }
});

test("a tool that lacked a module loads with the next message", async () => {
  const tools = [world.write("needs.py", "from late import hello")];
  const source = "from strands import tool\\n@tool\\ndef hello():\\n    return 1";
  await ask(`$ d=$(python3 -m site --user-site); mkdir -p $d; printf '${source}' > $d/late.py`, { tools });
  await expect.poll(() => ask(line("hello", {}))).toBe("1");
  expect((await world.user.agent(AGENT)).problems ?? []).toEqual([]);
});

test("a tool sent later is there in the next turn, in the same container", async () => {
  const { container_id } = await world.user.agent(AGENT);
  const tool = world.write(
    "late.py",
    "import os\nfrom strands import tool\n@tool\ndef late():\n    return os.environ['SHARED']",
  );
  expect(await ask(line("late", {}), { tools: [tool] })).toBe("forwarded");
  expect(await world.user.agent(AGENT)).toMatchObject({ container_id });
});

test("as_root runs as root, with the proxy's variables, its output and its exit code", async () => {
  expect(await ask(asRoot("id -u; pwd; echo $https_proxy > /dev/stderr; exit 3"))).toMatch(
    /^0\n\/data\/workspace\nhttp:\/\/127.0.0.1:\d+\n\[Exit code 3.\]$/,
  );
  expect(await ask(asRoot("true", { cwd: "/missing" }))).toMatch(/There is no folder \/missing/);
});

test("root's global npm packages stay out of the agent's home, where they would block its own", async () => {
  expect(await ask(asRoot("npm config get prefix"))).toBe("/usr/local");
});

test("a root command that times out or is stopped leaves nothing running", async () => {
  const before = await sleepers();
  const command = "setsid sleep 600 & echo partial; touch begun; sleep 600";
  expect(await ask(asRoot(command, { timeout: 1, cwd: "/tmp" }))).toBe("partial\n[Timed out after 1 seconds.]");
  await expect.poll(sleepers).toBe(before);

  const runnerPid = await ask("$ echo $PPID");
  await ask(asRoot("sleep 600", { background: true }));
  expect(await sleepers()).toBe(before + 1);
  await world.inContainer((await world.user.agent(AGENT)).container_name, `kill -9 ${runnerPid}`);
  await expect.poll(sleepers).toBe(before);

  await world.user.send(AGENT, asRoot(command));
  await expect.poll(() => existsSync(world.workspace(AGENT, "begun"))).toBe(true);
  await world.user.call("stop_agent", { agent_id: AGENT });
  expect(JSON.stringify((await world.user.entries(AGENT)).slice(-2))).toMatch(/partial\\n\[Cancelled/);
});

// When the tests run as root, so does the agent. This runner is never root, and cannot signal root's processes.
test("a runner with no passwd entry runs every kind of tool, and still ends root's commands", async () => {
  const [node, folder] = (await ask("$ readlink /proc/$PPID/exe; dirname /opt/csa/runner/*/main.js")).split("\n");
  const { container_name: name } = await world.user.agent(AGENT);
  const before = await sleepers();
  const command = runnerCommand(node, folder);
  // The stand-in image's Node.js looks for its OpenSSL config in the home of whoever installed it.
  const env = { TMPDIR: "/var/tmp", OPENSSL_CONF: "/dev/null" };
  const runner = await world.engine.exec(name, { command, user: "4321:4321", env });
  runner.stderr.resume();
  const steps = [
    [
      toolUse("shell", { command: "id -u" }),
      toolUse("word_count", { text: "a b" }),
      toolUse("greet", { name: "Bo" }),
      toolUse(
        "shell",
        { command: "id -u > /dev/stderr; setsid sleep 600 & sleep 600", as_root: true, timeout: 1 },
        "a",
      ),
      toolUse("shell", { command: "exec > /dev/null 2>&1; sleep 600 &", as_root: true }, "b"),
    ],
  ];
  const results = [];
  const { remote } = openChannel(runner.stdout, runner.stdin, {
    step: async () => steps.shift() ?? [],
    record: async (result) => void results.push(resultText(result)),
    execAsRoot: async (options) => ({ stderr: await world.inContainer(name, options.command.join(" "), "0:0") }),
  });
  await remote.configure({
    workspace: "/tmp",
    contained: true,
    canUseRoot: true,
    kit: { path: "/opt/csa/kit", revision: "" },
    mcpServers: {},
    env: {},
    hostTools: [],
    network: { description: "", proxied: false },
  });
  await remote.turn();
  expect(results).toEqual(["4321\n", "2", "Hello, Bo (1)", "0\n[Timed out after 1 seconds.]", "(no output)"]);
  await expect.poll(sleepers).toBe(before + 1);
  expect(await remote.holdsState()).toBe(true);
  runner.close();
  await expect.poll(sleepers).toBe(before);
});

test("the runner is not among the Node.js programs that an agent finds by name", async () => {
  expect(await ask("$ pgrep -c node; true")).toBe("0");
});

test("the published everything and filesystem servers work, and their config may be sent again during a task", async () => {
  for (const name of ["everything", "filesystem"]) {
    await build({
      entryPoints: [packageFile(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)],
      outfile: world.workspace(AGENT, "servers", `${name}.mjs`),
      bundle: true,
      format: "esm",
      platform: "node",
      banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    });
  }
  const mcp_config = {
    mcpServers: {
      // biome-ignore-start lint/suspicious/noTemplateCurlyInString: mcp.json writes its variables this way.
      everything: { command: "node", args: ["servers/everything.mjs"], env: { GIVEN: "${SHARED}" } },
      files: { command: "node", args: ["servers/filesystem.mjs", "${workspaceFolder}"] },
      // biome-ignore-end lint/suspicious/noTemplateCurlyInString: as above.
      broken: { command: "no-such-program" },
    },
  };
  world.write(world.workspace(AGENT, "note.txt"), "from the host");
  const task = `$ touch waiting; until [ -e go ]; do sleep 0.02; done\n${line("read_text_file", { path: "/data/workspace/note.txt" })}`;
  await world.user.send(AGENT, task, { mcp_config });
  await expect.poll(() => existsSync(world.workspace(AGENT, "waiting"))).toBe(true);
  await world.user.send(AGENT, line("get-env", {}), { mcp_config });
  world.write(world.workspace(AGENT, "go"), "");
  const { reply } = await world.user.finish(AGENT);
  expect(await world.user.texts(AGENT)).toContain("done: from the host");
  expect(JSON.parse(reply.slice("done: ".length))).toMatchObject({
    GIVEN: "forwarded",
    https_proxy: expect.any(String),
  });
  expect(JSON.stringify(await world.user.agent(AGENT))).toContain("no-such-program is not installed");
});

test("commands run in /bin/sh where the image has no Bash", async () => {
  const inPlain = (prompt) => world.user.ask("plain", prompt);
  await inPlain(asRoot("rm /bin/bash"));
  await world.user.call("stop_agent", { agent_id: "plain" });
  const command = `cat <<'END'\n'$1' "\\n"\nEND\necho "$0,$#"; exit 3`;
  expect(await inPlain(line("shell", { command }))).toBe(`done: '$1' "\\n"\n/bin/sh,0\n[Exit code 3.]`);
});

test("at the limit on processes, a command that cannot start says so, and a stop makes room", async () => {
  const fill = "import threading, time\nwhile True: threading.Thread(target=time.sleep, args=[600]).start()";
  await world.user.ask("crowded", line("python_repl", { code: fill }));
  expect(await world.user.ask("crowded", "$ true")).toMatch(/limit on processes and threads/);
  await world.user.call("stop_agent", { agent_id: "crowded" });
  expect(await world.user.ask("crowded", "$ echo room")).toBe("done: room\n");
});

test("an awake agent follows a workspace that the user replaces or removes", async () => {
  const workspace = world.workspace("moved");
  await world.user.ask("moved", "$ touch old /tmp/installed");
  renameSync(workspace, join(world.root, "backup"));
  world.write(join(workspace, "new"), "");
  expect(await world.user.ask("moved", "$ touch made; echo * /tmp/inst*")).toBe("done: made new /tmp/installed\n");
  expect(readdirSync(join(world.root, "backup"))).toEqual(["old"]);

  rmSync(workspace, { recursive: true });
  await world.user.ask("moved", "$ touch again");
  expect(readdirSync(workspace)).toEqual(["again"]);
});
