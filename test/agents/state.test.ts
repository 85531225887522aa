import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { ownWorld, sharedWorld } from "../support/use-world.ts";

describe("with one data directory", () => {
  const world = sharedWorld();

  test("three sends to a new agent at once give one container and three answers", async () => {
    const users = [world.user, await world.mcp(), await world.mcp()];
    const sent = await Promise.all(users.map((user, index) => user.send("crowded", `task ${index}`)));
    expect(sent.map(({ status }) => status).sort()).toEqual(["dispatched", "queued", "queued"]);
    await world.user.finish("crowded");
    const texts = await world.user.texts("crowded");
    expect(texts.filter((_, index) => index % 2 === 0).sort()).toEqual(["task 0", "task 1", "task 2"]);
    for (const index of [0, 2, 4]) expect(texts[index + 1]).toBe(`echo: ${texts[index]}`);
    expect(await world.engine.list()).toHaveLength(1);
  });

  test("two clients see each other's agents, and each one's own key is used", async () => {
    const key = `${world.model.key}-second`;
    const second = await world.mcp({ env: { ...world.env, ANTHROPIC_API_KEY: key } });
    await second.ask("theirs", "hello");
    expect(world.model.requests.at(-1).headers["x-api-key"]).toBe(key);
    await world.user.ask("theirs", "mine now");
    expect(world.model.requests.at(-1).headers["x-api-key"]).toBe(world.model.key);
    expect(await second.agent("crowded")).toBeDefined();
  });

  test("another data directory's agent of the same name is untouched", async () => {
    const other = await ownWorld();
    const user = await other.mcp();
    await user.ask("crowded", "elsewhere");
    await user.call("delete_agent", { agent_id: "crowded" });
    const { container_name } = await world.user.agent("crowded");
    expect(await world.engine.inspect(container_name)).toMatchObject({ running: true });
  });

  test("a folder that one host is using is refused by another", async () => {
    const user = await (await ownWorld()).mcp();
    const data_dir = join(world.dataDir, "agents", "crowded");
    await expect(user.send("thief", "hello", { data_dir })).rejects.toThrow(/in use by a host/);
    expect(await user.agent("thief")).toBeUndefined();
  });

  test.each([
    ["../x", /agent_id: use 1 to 64/],
    ["with space", /agent_id: use 1 to 64/],
    ["", /agent_id/],
    ["CROWDED", /differs only in case/],
  ])("the id %j is refused, with nothing written", async (id, error) => {
    const listing = () => [readdirSync(world.dataDir), readdirSync(join(world.dataDir, "agents"))];
    const before = listing();
    await expect(world.user.send(id, "hello")).rejects.toThrow(error);
    expect(listing()).toEqual(before);
  });

  test.each([
    [{ message: " \n" }, /message: it is blank/],
    [{ message: "x".repeat(2_000_001) }, /message: it must have at most 2,000,000 characters/],
    [{ budget: { cost_usd: 0 } }, /budget.cost_usd: it must be more than 0/],
    [{ model: "" }, /model: it is empty/],
    [{ model: "gpt" }, /provider\/model-id/],
    [{ model: "google/gemini" }, /GOOGLE_API_KEY/],
    [{ sytem_prompt: "typo" }, /sytem_prompt/],
    [{ tools: ["missing.py"] }, /missing.py/],
  ])("bad input %# is refused, and creates no agent", async (input, error) => {
    await expect(world.user.call("send_message", { agent_id: "unborn", message: "hello", ...input })).rejects.toThrow(
      error,
    );
    expect(existsSync(join(world.dataDir, "agents", "unborn"))).toBe(false);
  });

  test("a reply that lands after the user read makes the agent unread again", async () => {
    await world.user.send("crowded", "$ until [ -e go ]; do sleep 0.05; done");
    expect(await world.user.call("get_messages", { agent_id: "crowded" })).toMatchObject({ processing: true });
    const unread = async () => (await world.user.call("list_agents", { unread_only: true })).agents;
    expect(await unread()).toEqual([]);
    await world.touch("crowded", "go");
    await expect.poll(unread).toMatchObject([{ agent_id: "crowded", processing: false }]);
  });

  test("changed inputs wait for the next turn", async () => {
    await world.user.send("theirs", "$ touch begun; until [ -e go ]; do sleep 0.05; done; echo whole");
    await expect.poll(() => world.readWorkspace("theirs", "begun")).toBeDefined();
    await world.user.send("theirs", "next", { model: "anthropic/another", system_prompt: "New rules." });
    await world.touch("theirs", "go");
    await world.user.finish("theirs");
    expect((await world.user.texts("theirs")).at(-3)).toContain("done: whole");
    const seen = world.model.requests
      .slice(-2)
      .map(({ model, system }) => [model === "another", system.includes("New rules.")]);
    expect(seen).toEqual([
      [false, false],
      [true, true],
    ]);
  });
});

describe("with a short idle timeout", () => {
  const world = sharedWorld({ env: { AGENT_HOST_IDLE_TIMEOUT: "0.005" } });

  test("a task outlasts it, then the container stops, and the next message resumes the conversation", async () => {
    expect(await world.user.ask("napper", "$ sleep 1; echo whole")).toContain("done: whole");
    await expect.poll(() => world.user.agent("napper")).toMatchObject({ status: "stopped" });
    expect((await world.engine.list()).filter(({ running }) => running)).toEqual([]);
    expect(await world.user.ask("napper", "awake?")).toBe("echo: awake?");
    expect(world.model.requests.at(-1).body).toContain("done: whole");
  });

  test("messages that arrive around the shutdown are each answered once", async () => {
    const delays = [280, 300, 310, 330, 370];
    for (const delay of delays) {
      await world.user.ask("racer", `after ${delay}`);
      await sleep(delay);
    }
    expect(await world.user.texts("racer")).toEqual(
      delays.flatMap((delay) => [`after ${delay}`, `echo: after ${delay}`]),
    );
  });
});

test("an idle runner exits unless it holds a background command, and wakes for the next message", async () => {
  const world = await ownWorld({ settings: { runner_idle_seconds: 0.1 } });
  const user = await world.mcp();
  const runners = async (id) =>
    world.inContainer((await user.agent(id)).container_name, "pgrep -fc '[r]unner/.*main.js'");
  await user.ask("server", "$ sleep 600 &");
  await user.ask("plain", "hello");
  await expect.poll(() => runners("plain")).toBe("0\n");
  expect(await runners("server")).toBe("1\n");
  expect(await user.ask("plain", "again")).toBe("echo: again");
});

test("past the limit on awake agents the rest queue, and idle ones make room", async () => {
  const world = await ownWorld({ settings: { max_awake_agents: 1 } });
  const user = await world.mcp();
  await user.send("first", "$ until [ -e go ]; do sleep 0.05; done");
  await user.send("second", "hello");
  await user.send("third", "hello");
  await expect
    .poll(() => user.agent("third"))
    .toMatchObject({ status: "queued", detail: expect.stringContaining("max_awake") });
  expect((await user.call("stop_agent", { agent_id: "second" })).cancelled).toBe(1);
  await world.touch("first", "go");
  expect((await user.finish("third")).reply).toBe("echo: hello");
  expect(await user.agent("first")).toMatchObject({ status: "stopped", has_unread: true });
  expect((await world.engine.list()).filter(({ running }) => running)).toHaveLength(1);
});

// Mounting a small disk takes root on Linux, as in CI.
test.runIf(process.platform === "linux" && process.getuid() === 0)(
  "on a full disk the send is refused, and what was stored still opens",
  async () => {
    const disk = mkdtempSync(join(tmpdir(), "csa-disk-"));
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]);
    onTestFinished(() => {
      execFileSync("umount", ["-l", disk]);
      rmSync(disk, { recursive: true });
    });
    const world = await ownWorld();
    const user = await world.mcp();
    await user.ask("cramped", "before", { data_dir: join(disk, "agent") });
    await world.cli(["host", "stop"]);
    expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(4_000_000))).toThrow(/ENOSPC/);

    await expect(user.send("cramped", "refused")).rejects.toThrow(/disk is full/);
    await expect(user.send("new", "refused", { data_dir: join(disk, "new") })).rejects.toThrow(/disk is full/);
    expect(await user.texts("cramped")).toEqual(["before", "echo: before"]);
    expect(await user.agent("new")).toBeUndefined();
    rmSync(join(disk, "filler"));
    await user.ask("cramped", "after");
    expect(await user.texts("cramped")).toEqual(["before", "echo: before", "after", "echo: after"]);
  },
);
