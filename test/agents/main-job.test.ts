import { execSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PROVIDERS } from "../support/model-server/index.ts";
import { sharedWorld } from "../support/use-world.ts";
import { ON_CLUSTER } from "../support/world.ts";

const world = sharedWorld();

test("an agent does a task with its shell, and another client reads the answer later", async () => {
  const sender = await world.mcp();
  const sent = await sender.send("writer", "$ echo hello > note.txt; pwd; id -u", { description: "Writes notes" });
  expect(sent).toMatchObject({ status: "dispatched", agent_id: "writer", message_id: expect.any(String) });
  sender.kill();

  await expect.poll(() => world.user.agent("writer")).toMatchObject({ processing: false, has_unread: true });
  const read = await world.user.call("get_messages", { agent_id: "writer" });
  expect(read).toMatchObject({ status: "success", container_status: "running", processing: false, has_more: true });
  expect(read.messages).toMatchObject([{ role: "assistant", state: "answered", message_id: sent.message_id }]);
  expect(read.messages[0].content[0].text).toContain(`/data/workspace\n${ON_CLUSTER ? 1000 : process.getuid()}`);
  expect(await world.readWorkspace("writer", "note.txt")).toBe("hello\n");
  if (!ON_CLUSTER) expect(statSync(world.workspace("writer", "note.txt")).uid).toBe(process.getuid());
  expect(await world.user.agent("writer")).toMatchObject({
    status: "running",
    description: "Writes notes",
    has_unread: false,
    container_id: read.container_id,
    data_dir: join(world.dataDir, "agents", "writer"),
  });
});

test.each(PROVIDERS)("an agent works on %s, remembers its model, and counts its tokens", async (provider) => {
  const user = await world.mcp({ env: { ...world.keyless, ...world.model.env(provider) } });
  const usage = { input_tokens: 100, output_tokens: 7 };
  world.model.respond(({ messages }) =>
    messages.length === 1
      ? { toolCalls: [{ name: "shell", input: { command: "echo $((6*7))" } }], usage }
      : { text: "ok", usage },
  );
  expect(await user.ask(provider, "go")).toBe("ok");
  expect(JSON.stringify(world.model.requests.at(-1).messages.at(-1))).toContain("42");
  // This client has other credentials, or none, for that provider.
  expect(await world.user.ask(provider, "again")).toBe("ok");
  expect(world.model.requests.at(-1).provider).toBe(provider);
  expect(await user.agent(provider)).toMatchObject({ model: expect.stringMatching(`^${provider}/`), tokens: 321 });
  await user.close();
});

test("the model's key is nowhere in the container or the data directory", async () => {
  await world.user.ask("writer", "hello");
  const { container_name } = await world.user.agent("writer");
  // The key is sent in halves, so that the search does not find its own command line.
  const { key } = world.model;
  const search = (text) => `half=${text.slice(0, 20)}; printf %s "$half"${text.slice(20)} > /dev/shm/needle
    grep -rlaFf /dev/shm/needle /proc/[0-9]*/environ /proc/[0-9]*/cmdline /data /opt/csa /home /root /tmp /etc /var /run`;
  const found = async (text) => (await world.inContainer(container_name, `${search(text)} 2>/dev/null`)).trim();
  const decoy = "x".repeat(20) + "y".repeat(20);
  await world.user.ask("writer", `$ echo ${decoy} > /tmp/decoy`);
  expect(await found(decoy)).toBe("/tmp/decoy");
  expect(await found(key)).toBe("");
  expect(await world.inspect(container_name)).not.toContain(key);
  expect(world.filesHolding(key)).toEqual([]);
});

test("the container is hardened, and cannot see the agent's own folder", async () => {
  const reply = await world.user.ask("writer", "$ grep NoNewPrivs /proc/self/status; ls -A /data; ls /sys/class/net");
  expect(reply).toMatch(/NoNewPrivs:\s+1\nworkspace\n/);
  // A Pod always has an interface, which a policy closes.
  if (!ON_CLUSTER) expect(reply).not.toContain("eth0");
});

test("the connect command opens a shell in the agent's workspace", async () => {
  const { connect_command } = await world.client.call("get_agent", { agent_id: "writer" });
  const withoutTerminal = connect_command.replace(" -it ", " -i ");
  expect(execSync(withoutTerminal, { env: world.env, input: "cat note.txt", encoding: "utf8" })).toBe("hello\n");
});

test("a system prompt comes from text, a file or the offered list, and is remembered", async () => {
  const offered = world.write("prompts/review.md", "\uFEFF# Code reviewer\r\n\r\nFind the bugs.\r\n");
  const user = await world.mcp({ env: { ...world.env, CONTAINERIZED_AGENTS_SYSTEM_PROMPTS: "prompts/review.md" } });
  const { tools } = await user.client.listTools();
  expect(tools.find(({ name }) => name === "send_message").description).toContain(`- Code reviewer: ${offered}`);

  const systemAfter = async (inputs) => {
    await user.ask("writer", "hello", inputs);
    return world.model.requests.at(-1).system;
  };
  expect(await systemAfter({ system_prompt: "Be terse." })).toContain("Be terse.");
  expect(await systemAfter({})).toContain("Be terse.");
  world.write("poet.txt", "Answer in verse.");
  expect(await systemAfter({ system_prompt: "Loses.", system_prompt_file: "poet.txt" })).toContain("Answer in verse.");
  expect(await systemAfter({ system_prompt_file: "Code reviewer" })).toContain("# Code reviewer\n\nFind the bugs.");
  await expect(user.send("writer", "hello", { system_prompt_file: "gone.md" })).rejects.toThrow(
    /gone.md does not exist/,
  );
});

test("a data_dir is relative to the caller, belongs to one agent, and survives its deletion", async () => {
  await world.user.ask("homed", "$ echo kept > file", { data_dir: "own" });
  const kept = ON_CLUSTER ? world.readWorkspace("homed", "file") : readFileSync(join(world.cwd, "own/workspace/file"));
  expect(String(await kept)).toBe("kept\n");
  await expect(world.user.send("other", "hi", { data_dir: "own" })).rejects.toThrow(/belongs to the agent "homed"/);
  await expect(world.user.send("other", "hi", { data_dir: "own/workspace/in" })).rejects.toThrow(/overlaps/);
  await expect(world.user.send("homed", "hi", { data_dir: "elsewhere" })).rejects.toThrow(/lives in/);

  expect((await world.user.call("delete_agent", { agent_id: "homed" })).message).toContain("left as it is");
  await world.user.ask("heir", "more", { data_dir: "own" });
  expect(await world.user.texts("heir")).toHaveLength(4);
});

test("stopping cancels the running turn and the queue, and keeps the container", async () => {
  await world.user.send("busy", "$ touch ~/installed; echo begun; touch started; sleep 600");
  expect((await world.user.send("busy", "never taken")).status).toBe("queued");
  await expect.poll(() => world.readWorkspace("busy", "started")).toBeDefined();
  expect((await world.user.call("get_messages", { agent_id: "busy" })).queued).toMatchObject([{ text: "never taken" }]);

  expect(await world.user.call("stop_agent", { agent_id: "busy" })).toMatchObject({ status: "success", cancelled: 2 });
  expect(await world.user.agent("busy")).toMatchObject({ status: "stopped", processing: false, has_unread: false });
  const entries = await world.user.entries("busy");
  expect(entries.map(({ kind, state }) => `${kind} ${state}`)).toEqual(
    ["prompt", "step", "result", "notice", "withdrawn"].map((kind) => `${kind} cancelled`),
  );
  expect(JSON.stringify(entries[2])).toContain("begun");

  // Of a Pod, only the workspace is kept.
  expect(await world.user.ask("busy", "$ ls ~ .")).toContain(ON_CLUSTER ? "started" : "installed");
  expect(world.model.requests.at(-1).body).not.toContain("never taken");
});

test("deleting removes the container and the folder, and frees the name", async () => {
  await world.user.send("doomed", "$ sleep 600");
  await expect.poll(() => world.user.agent("doomed")).toMatchObject({ status: "running" });
  const { container_name, data_dir } = await world.user.agent("doomed");
  await world.user.call("delete_agent", { agent_id: "doomed" });
  expect(await world.engine.inspect(container_name)).toBeUndefined();
  expect(existsSync(data_dir)).toBe(false);
  await expect(world.user.call("get_messages", { agent_id: "doomed" })).rejects.toThrow(/no agent "doomed"/);
  await world.user.ask("doomed", "anew");
  expect(await world.user.texts("doomed")).toEqual(["anew", "echo: anew"]);
});

test("waiting returns for any, for all, or at its bound", async () => {
  await world.user.send("busy", "$ until [ -e go ]; do sleep 0.05; done");
  await world.user.send("writer", "quick");
  const wait = (input) => world.user.call("wait_for_agents", { agent_ids: ["busy", "writer"], ...input });
  expect(await wait({ mode: "any" })).toMatchObject({
    timed_out: false,
    agents: [{ processing: true }, { reply: "echo: quick" }],
  });
  expect(await wait({ timeout_seconds: 0.1 })).toMatchObject({ timed_out: true });
  const all = wait({});
  await world.touch("busy", "go");
  expect(await all).toMatchObject({ timed_out: false, agents: [{ processing: false }, { processing: false }] });
});

test("messages and agents come in pages", async () => {
  const all = (await world.user.call("get_messages", { agent_id: "writer", count: 0 })).messages;
  const page = (input) => world.user.call("get_messages", { agent_id: "writer", count: 3, ...input });
  expect(await page({ before: all.at(-1).seq })).toMatchObject({ messages: all.slice(-4, -1), has_more: true });
  expect(await page({ after: all.at(-4).seq })).toMatchObject({ messages: all.slice(-3), has_more: false });

  const first = await world.user.call("list_agents", { limit: 2 });
  const rest = await world.user.call("list_agents", { offset: first.next_offset });
  expect(new Set([...first.agents, ...rest.agents].map(({ agent_id }) => agent_id)).size).toBe(first.total);
  expect(first.agents.map(({ agent_id }) => agent_id)).toEqual(["busy", "writer"]);
});
