import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedWorld } from "../support/use-world.ts";
import { describeTree } from "./trees.ts";

const world = sharedWorld();
const list = (path) => world.client.call("list_files", { agent_id: "first", path });
const read = (path, more = {}) => world.client.call("read_file", { agent_id: "first", path, ...more });

test("a fork starts from the same point, goes its own way, and does not repeat what was under way", async () => {
  const secret = world.write("outside/secret.txt", "the user's own");
  const files = `mkdir -p src/empty; echo héllo > src/a.txt; printf '\\0\\1' > b.bin; chmod 751 b.bin; mkfifo pipe`;
  const settings = { network: ["example.com"], budget: { cost_usd: 500 }, system_prompt: "Be brief." };
  await world.user.ask("first", `$ ${files}; ln -s ${secret} leak; ln -s ${world.cwd}/outside door`, settings);
  await world.user.send("first", "$ echo once >> count; until [ -e go ]; do sleep 0.05; done");
  await world.user.send("first", "queued");
  await expect.poll(() => existsSync(world.workspace("first", "count"))).toBe(true);

  const forked = await world.user.call("fork_agent", { agent_id: "first", new_agent_id: "second", description: "B" });
  expect(forked).toMatchObject({ status: "success", cancelled: 2, left_out: [expect.stringContaining("pipe")] });
  const { pipe: _, ...original } = describeTree(world.workspace("first"));
  expect(describeTree(world.workspace("second"))).toEqual(original);
  expect(await world.user.agent("second")).toMatchObject({ description: "B", processing: false, tokens: 0 });
  expect(await world.client.call("get_agent", { agent_id: "second" })).toMatchObject({
    profile: { network: settings.network, budget: settings.budget },
    system_prompt: "Be brief.",
  });

  expect(await world.user.ask("second", "$ touch mine; cat count")).toMatch(/^done: once\s*$/);
  expect(JSON.stringify(world.model.requests.at(-1).messages)).toContain("mkfifo");
  world.write(world.workspace("first", "go"), "");
  expect((await world.user.finish("first")).reply).toBe("echo: queued");
  expect(existsSync(world.workspace("first", "mine"))).toBe(false);
  for (const taken of ["second", "Second"]) {
    await expect(world.user.call("fork_agent", { agent_id: "first", new_agent_id: taken })).rejects.toThrow("second");
  }
  expect(readdirSync(join(world.dataDir, "agents")).sort()).toEqual([".seal", "first", "second"]);
});

test("files are browsed without waking the agent, following a link or waiting on a pipe", async () => {
  await world.user.call("stop_agent", { agent_id: "first" });
  const { entries } = await list("");
  expect(entries.map(({ name, type }) => `${type} ${name}`).join()).toBe(
    "directory src,file b.bin,file count,symlink door,file go,symlink leak,other pipe",
  );
  expect(await read("/data/workspace/src/a.txt")).toMatchObject({ path: "src/a.txt", content: "héllo\n", size: 7 });
  expect(await read("src/a.txt", { max_bytes: 2 })).toMatchObject({ content: "h", truncated: true });
  expect(await read("b.bin")).toMatchObject({ binary: true, content: "" });
  for (const path of ["leak", "door/secret.txt", "pipe"]) await expect(read(path)).rejects.toThrow("not opened");
  await expect(list("door")).rejects.toThrow("not opened");
  await expect(read("../.agent/system_prompt.txt")).rejects.toThrow("leads out");
  await expect(read("src/a.txt/x")).rejects.toThrow("has no src/a.txt/x");
  await expect(read("src")).rejects.toThrow("is a folder");
  expect(await world.user.agent("first")).toMatchObject({ status: "stopped" });
});

test("nothing outside is read while the container swaps a folder for a link", async () => {
  const swap = `import os
while not os.path.exists('halt'):
  for name in ('real', 'door'): os.rename(name, 'spot'); os.sched_yield(); os.rename('spot', name)`;
  world.write(world.workspace("first", "swap.py"), swap);
  world.write(world.workspace("first", "real/secret.txt"), "the agent's own");
  await world.user.send("first", "$ python3 swap.py");
  const contents = [];
  while (contents.length < 30) await read("spot/secret.txt").then(({ content }) => contents.push(content), String);
  expect(new Set(contents)).toEqual(new Set(["the agent's own"]));
  for (const id of ["a", "b", "c"]) await world.user.call("fork_agent", { agent_id: "first", new_agent_id: id });
  world.write(world.workspace("first", "halt"), "");
  await world.user.finish("first");
  expect(world.filesHolding(readFileSync(join(world.cwd, "outside/secret.txt"), "utf8"))).toEqual([]);
});

test("a model cannot replace a file or an agent, or take secrets out, without a person's yes", async () => {
  const mcp_config = { mcpServers: { db: { command: "true", disabled: true, env: { PASSWORD: "hunter2" } } } };
  await world.user.ask("second", "hello", { mcp_config });
  const snapshot = (user, more) => user.call("snapshot_agent", { agent_id: "second", output: "s.zip", ...more });
  const restore = (user, agent_id, file = "s.zip") => user.call("restore_agent", { agent_id, snapshot: file });
  await expect(snapshot(world.user, { output: "~/.profile" })).rejects.toThrow(".zip");
  await expect(snapshot(world.user, { include_secrets: true })).rejects.toThrow("approval");
  expect((await snapshot(world.user)).left_out).toEqual([expect.stringContaining("db.env.PASSWORD")]);
  await expect(snapshot(world.user)).rejects.toThrow("approval");
  await expect(restore(world.user, "first")).rejects.toThrow("approval");
  expect(await restore(world.user, "third")).toMatchObject({ left_out: [expect.stringContaining("PASSWORD")] });

  const asked = [];
  const person = await world.mcp({ approve: (question) => asked.push(question) > 0 });
  await snapshot(person, { include_secrets: true });
  await expect(restore(person, "first", world.write("bad.zip", "not a zip"))).rejects.toThrow("Nothing was restored");
  expect(existsSync(world.workspace("first", "halt"))).toBe(true);
  await restore(person, "first");
  expect(asked).toHaveLength(4);
  expect(readFileSync(world.workspace("first", "../.agent/mcp.json"), "utf8")).toContain("hunter2");
  expect(await person.ask("first", "$ ls mine halt 2>/dev/null; true")).toMatch(/^done: mine\s*$/);
});
