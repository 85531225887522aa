import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { ownWorld } from "../support/use-world.ts";
import { describeTree } from "./trees.ts";

const SESSION = ".agent/session/session_agent/agents/agent_default";
const say = (role, text) => ({ role, content: [{ text }] });
const at = (second) => `2026-03-01T09:00:${String(second).padStart(2, "0")}.123456+00:00`;
const picture = { image: { format: "png", source: { bytes: { __bytes_encoded__: true, data: "AAAA" } } } };

/** More than ten, so that the files' names do not sort in their order. */
const MESSAGES = [
  ...[0, 1, 2, 3].flatMap((turn) => [say("user", `question ${turn}`), say("assistant", `answer ${turn}`)]),
  say("user", "look at the chart"),
  {
    role: "assistant",
    content: [
      { reasoningContent: { reasoningText: { text: "hm", signature: "s" } } },
      { toolUse: { toolUseId: "t1", name: "file_read", input: { path: "c.png" } } },
    ],
  },
  {
    role: "user",
    content: [{ toolResult: { toolUseId: "t1", status: "success", content: [picture, { document: {} }] } }],
  },
  say("assistant", "It rises. ✓"),
];

function writeAgent(world, folder, { messages = MESSAGES, summary = null, removed = 0 } = {}) {
  const write = (path, value) => world.write(join(folder, path), JSON.stringify(value, null, 2));
  for (const [id, message] of messages.entries()) {
    const redact_message = id === 2 ? say("user", "[redacted]") : null;
    write(`${SESSION}/messages/message_${id}.json`, { message, message_id: id, redact_message, created_at: at(id) });
  }
  const conversation_manager_state = { summary_message: summary, removed_message_count: removed };
  write(`${SESSION}/agent.json`, { agent_id: "default", conversation_manager_state });
  world.write(join(folder, ".agent/system_prompt.txt"), "You chart.");
  world.write(join(folder, "workspace/notes.md"), "kept");
}

const TEXTS = ["question 0", "answer 0", "[redacted]", "answer 1", "question 2", "answer 2", "question 3", "answer 3"];

test("a Python data directory opens with all its agents, and its files stay as they were", async () => {
  const world = await ownWorld();
  const custom = join(world.cwd, "custom");
  writeAgent(world, join(world.dataDir, "agents/plain"));
  writeAgent(world, join(world.dataDir, "agents/my agent"), { messages: MESSAGES.slice(0, 10) });
  writeAgent(world, custom, { summary: say("user", "Two questions were answered."), removed: 4 });
  const task = (description, last_read, data_dir = null) => ({ description, data_dir, created_at: at(0), last_read });
  const tasks = { plain: task("Plain", at(30)), "my agent": task(null, null), far: task("Far", at(3), custom) };
  world.write(join(world.dataDir, "tasks.json"), JSON.stringify(tasks));
  const before = [world.dataDir, custom].map((folder) => describeTree(folder));

  const user = await world.mcp();
  const agents = async () => (await user.call("list_agents")).agents.sort((a, b) => (a.agent_id < b.agent_id ? -1 : 1));
  expect(await agents()).toMatchObject([
    { agent_id: "far", description: "Far", data_dir: custom, has_unread: true },
    { agent_id: "my-agent", processing: false },
    { agent_id: "plain", description: "Plain", has_unread: false, created_at: "2026-03-01T09:00:00.123Z" },
  ]);
  expect(await user.texts("far")).toEqual([...TEXTS, "look at the chart", "It rises. ✓"]);
  expect((await user.entries("plain"))[10].content[0].toolResult.content).toEqual([
    { image: { format: "png", source: { bytes: "AAAA" } } },
    { text: "[document left out by the import]" },
  ]);

  expect(await user.ask("far", "$ cat notes.md; echo -$AGENT_ID")).toMatch(/^done: kept-far/);
  const seen = JSON.stringify(world.model.requests.at(-1).messages);
  expect(seen).toMatch(/Two questions were answered.*question 2.*It rises/);
  expect(seen).not.toContain("answer 1");
  expect(await user.ask("my-agent", "go on")).toBe("echo: go on");
  expect([world.dataDir, custom].map((folder) => describeTree(folder))).toMatchObject(before);

  await user.call("delete_agent", { agent_id: "far" });
  await world.client.stopHost();
  expect((await agents()).map(({ agent_id }) => agent_id)).toEqual(["my-agent", "plain"]);
  expect(await user.texts("plain")).toHaveLength(10);
});

test("a Python snapshot or folder continues under run and send_message, and a damaged file is named", async () => {
  const world = await ownWorld();
  writeAgent(world, "old");
  const zip = execFileSync(packageFile("scripts/dev-program"), ["zip", "zip"], { encoding: "utf8" }).trim();
  execFileSync(zip, ["-qrD", "../old.zip", "."], { cwd: join(world.cwd, "old") });
  await world.cli(["restore", "--snapshot", "old.zip", "--data-dir", "here"]);
  expect((await world.cli(["run", "--data-dir", "here", "--message", "hi"])).stdout).toBe("echo: hi\n");
  expect(world.model.requests.at(-1).system).toContain("You chart.");
  expect(world.model.requests.at(-1).messages).toHaveLength(13);

  const user = await world.mcp();
  await user.call("restore_agent", { agent_id: "restored", snapshot: "old.zip" });
  expect(await user.texts("restored")).toHaveLength(10);
  const damaged = world.write(`old/${SESSION}/messages/message_12.json`, '{"message": {"ro');
  await expect(user.send("adopted", "hi", { data_dir: "old" })).rejects.toThrow("message_12.json");
  rmSync(damaged);
  await user.ask("adopted", "hi", { data_dir: "old" });
  expect(await user.texts("adopted")).toHaveLength(12);
});
