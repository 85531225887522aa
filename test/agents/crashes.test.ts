import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { evict, kubectl } from "../kubernetes/cluster.ts";
import { ownWorld } from "../support/use-world.ts";
import { ON_CLUSTER } from "../support/world.ts";

const LONG_CALL = "$ echo ran >> runs; sleep 600";

const CONTAINER_KILLS = [
  ["container", (world, name) => world.engine.stop(name)],
  ["container, with its removal,", (world, name) => world.engine.remove(name)],
];
const POD_KILLS = [
  ["Pod, by deleting it,", (_, name) => kubectl(["delete", "pod", name, "--wait=false"])],
  ["Pod, by evicting it,", (_, name) => evict(name)],
];

async function untilTheCallRuns(world, agentId) {
  await expect.poll(() => world.readWorkspace(agentId, "runs")).toBeDefined();
}

test("a message is answered though the host and the client are killed right after it is acknowledged", async () => {
  const world = await ownWorld();
  for (const text of ["one", "two", "three"]) {
    const user = await world.mcp();
    await user.send("survivor", text);
    user.kill();
    await world.killHost();
    // A crash before any progress counts against the message, so let each one through before the next.
    await (await world.mcp()).finish("survivor");
  }
  const texts = await (await world.mcp()).texts("survivor");
  expect(texts).toEqual(["one", "echo: one", "two", "echo: two", "three", "echo: three"]);
});

test.each([
  ...(ON_CLUSTER ? POD_KILLS : CONTAINER_KILLS),
  ["runner", (world, name) => world.inContainer(name, "pkill -9 -f '[r]unner/.*main.js'")],
  ["host", (world) => world.killHost()],
])("killing the %s during a tool call resumes the turn, and the queue follows in order", async (_, kill) => {
  const world = await ownWorld();
  const user = await world.mcp();
  await user.send("worker", `${LONG_CALL}\n$ pgrep -fc '[s]leep 600'`);
  await user.send("worker", "second");
  await user.send("worker", "third");
  await untilTheCallRuns(world, "worker");
  await kill(world, (await user.agent("worker")).container_name);

  // No call is made here: the turn has to go on by itself.
  await expect.poll(() => world.model.requests.at(-1).body).toContain("third");
  await user.finish("worker");
  const texts = await user.texts("worker");
  expect(texts[1]).toMatch(/^done: 0\b/);
  expect(texts.slice(2)).toEqual(["second", "echo: second", "third", "echo: third"]);
  expect(JSON.stringify((await user.entries("worker"))[2])).toMatch(/interrupted and may have partly run/);
  expect(await world.readWorkspace("worker", "runs")).toBe("ran\n");
});

test("send --follow shows what was stored while its host was being replaced", async () => {
  const world = await ownWorld();
  await world.cli(["send", "worker", "$ echo earlier", "--wait"]);
  // Frozen, it can neither restart the host nor listen to the one that the watchdog starts.
  const follower = spawn(process.execPath, [packageFile("bin/cli.js"), "send", "worker", "-", "-f"], {
    env: world.env,
  });
  onTestFinished(() => follower.kill("SIGKILL"));
  const closed = once(follower, "close");
  let printed = "";
  follower.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  follower.stdin.end(`${LONG_CALL}\n$ touch resumed; until [ -e go ]; do sleep 0.05; done; echo two`);
  await untilTheCallRuns(world, "worker");
  follower.kill("SIGSTOP");
  await world.killHost();
  await expect.poll(() => world.readWorkspace("worker", "resumed")).toBeDefined();
  follower.kill("SIGCONT");
  await expect.poll(() => printed).toContain("$ touch resumed");
  await world.touch("worker", "go");
  await closed;
  expect(printed).toMatch(/^\$ echo ran.*\n {2}\| This call was interrupted.*\n\$ touch .*\n {2}\| two\ndone: two\n+$/);
});

test("no agent stays starting when the host is killed while its container starts", async () => {
  const world = await ownWorld();
  const user = await world.mcp();
  await user.send("early", "hello");
  await expect.poll(() => world.engine.list(), { interval: 2 }).toHaveLength(1);
  await world.killHost();
  expect(await user.finish("early")).toMatchObject({ status: "running", reply: "echo: hello" });
  expect(await world.engine.list()).toHaveLength(1);
});

test("a turn that crashes its runner every time fails after three resumes, and the next message works", async () => {
  const world = await ownWorld();
  const user = await world.mcp();
  world.model.respond(() => ({
    toolCalls: [{ name: "shell", input: { command: "pkill -9 -f '[r]unner/.*main.js'" } }],
  }));
  await user.send("fragile", "go");
  expect(await user.finish("fragile")).toMatchObject({
    status: "error",
    error: expect.stringMatching(/resumed 3 times.*killed/),
  });
  expect(world.model.requests).toHaveLength(4);
  world.model.respond();
  expect(await user.ask("fragile", "again")).toBe("echo: again");
});

test("a container that runs out of memory shows the cause", async () => {
  const world = await ownWorld({
    settings: { security: { memory_limit: "8m" }, kubernetes: { memory_request: "8Mi" } },
  });
  const user = await world.mcp();
  await user.send("starved", "hello");
  await expect
    .poll(() => user.agent("starved"), { timeout: ON_CLUSTER ? 150_000 : 55_000 })
    .toMatchObject({ processing: false });
  expect(await user.agent("starved")).toMatchObject({
    status: "error",
    has_unread: true,
    error: expect.stringMatching(/memory/),
  });
  const { messages } = await user.call("get_messages", { agent_id: "starved" });
  expect(messages).toMatchObject([{ state: "failed", content: [{ text: expect.stringMatching(/memory/) }] }]);
});

test("a container that cannot start shows the cause", async () => {
  const world = await ownWorld();
  const user = await world.mcp();
  await user.send("lost", "hello", { network: "no-such-network" });
  expect(await user.finish("lost")).toMatchObject({
    status: "error",
    error: expect.stringContaining("no-such-network"),
  });
  expect(await user.ask("lost", "again", { network: "none" })).toBe("echo: again");
});

test("a host that a keyless front end restarts waits for the keys, and loses nothing", async () => {
  const world = await ownWorld();
  await world.cli(["list"], { env: world.keyless });
  await world.cli(["send", "patient", LONG_CALL]);
  await untilTheCallRuns(world, "patient");
  await world.killHost();

  const keyless = await world.mcp({ env: world.keyless });
  await expect
    .poll(() => keyless.agent("patient"))
    .toMatchObject({ status: "queued", detail: expect.stringContaining("ANTHROPIC_API_KEY") });
  await world.cli(["list"]);
  expect((await keyless.finish("patient")).reply).toMatch(/^done: .*interrupted/);
});

test("the list of agents is rebuilt from their folders, custom ones included", async () => {
  const world = await ownWorld();
  await world.cli(["send", "here", "one", "--wait", "--description", "Stays"]);
  await world.cli(["send", "away", "two", "--wait", "--data-dir", "elsewhere"]);
  await world.cli(["host", "stop"]);
  const before = await world.cli(["list", "--json"]);
  await world.cli(["host", "stop"]);
  rmSync(join(world.dataDir, "index.json"));
  expect(await world.cli(["list", "--json"])).toEqual(before);
  expect(JSON.parse(before.stdout).agents).toMatchObject([
    { agent_id: "away", status: "stopped", data_dir: join(world.cwd, "elsewhere"), container_id: expect.any(String) },
    { agent_id: "here", description: "Stays" },
  ]);
});

test("what a killed host left half made or half erased is gone after the next one starts", async () => {
  const world = await ownWorld();
  const leftovers = [".new-abc", ".deleted-old-1"].map((name) => join(world.dataDir, "agents", name));
  for (const folder of leftovers) world.write(join(folder, "workspace/notes.txt"), "private");
  await world.cli(["list"]);
  await expect.poll(() => leftovers.filter((folder) => existsSync(folder))).toEqual([]);
});

test("one damaged journal is reported, and harms no other agent", async () => {
  const world = await ownWorld();
  world.write(join(world.dataDir, "agents/damaged/.agent/session/journal.sqlite"), "not a database".repeat(100));
  const user = await world.mcp();
  expect(await user.ask("healthy", "hello")).toBe("echo: hello");
  expect(await user.agent("damaged")).toMatchObject({
    status: "error",
    error: expect.stringMatching(/Cannot open the journal/),
  });
  await expect(user.send("damaged", "hello")).rejects.toThrow(/Cannot open the journal/);
  await user.call("delete_agent", { agent_id: "damaged" });
});
