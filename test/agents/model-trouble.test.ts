// How an agent fares when its model misbehaves. Each provider's own errors are tested with the gateway.
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { sharedWorld } from "../support/use-world.ts";

const world = sharedWorld({ settings: { model_stall_seconds: 2 } });

/** Plays these replies, one a call, then leaves the rest to the default script. */
function play(...replies) {
  world.model.requests.length = 0;
  world.model.respond(() => replies.shift());
}

test("throttling, a server error and a dropped stream are retried, and only the last text is kept", async () => {
  play({ status: 429 }, { status: 503 }, { text: "void", fault: "drop" });
  expect(await world.user.ask("a", "hello")).toBe("echo: hello");
  expect(JSON.stringify(await world.user.entries("a"))).not.toContain("void");
});

test("a silent stream is retried", async () => {
  play({ fault: "stall" });
  expect(await world.user.ask("a", "hello")).toBe("echo: hello");
  expect(world.model.requests[0].closedEarly).toBe(true);
});

test("after three retries the failure is stored with its cause, and the queue goes on", async () => {
  play(...Array(4).fill({ status: 500, message: "the data centre is flooded" }));
  await world.user.send("a", "first");
  await world.user.ask("a", "second");
  expect((await world.user.entries("a")).slice(-3)).toMatchObject([
    { state: "failed", content: [{ text: expect.stringContaining("flooded") }] },
    { state: "answered" },
    { state: "answered", content: [{ text: "echo: second" }] },
  ]);
  expect(world.model.requests).toHaveLength(5);
});

test("a bad key fails at once, and says what to do", async () => {
  const user = await world.mcp({ env: { ...world.env, ANTHROPIC_API_KEY: "sk-wrong-key" } });
  await user.send("a", "hello");
  expect(await user.finish("a")).toMatchObject({
    status: "error",
    error: expect.stringContaining("ANTHROPIC_API_KEY"),
  });
  expect(world.model.rejected.splice(0)).toHaveLength(1);
  expect(world.filesHolding("sk-wrong-key")).toEqual([]);
});

test.each([
  ["a stream", { text: "begun", fault: "stall" }],
  ["a backoff", { status: 429, retryAfter: 1 }],
])("a stop during %s makes no further call", async (_, reply) => {
  play(reply);
  await world.user.send("a", "hello");
  await expect.poll(() => world.model.requests).toHaveLength(1);
  await world.user.call("stop_agent", { agent_id: "a" });
  await expect.poll(() => world.model.requests[0].closedEarly, { timeout: 1000 }).toBe(reply.fault === "stall");
  await sleep(1300);
  expect(world.model.requests).toHaveLength(1);
});

test("a tool call that is cut off does not run, and the agent carries on", async () => {
  play(
    { toolCalls: [{ name: "shell", input: { command: "touch ran; echo" } }], fault: "cut_tool_json" },
    { text: "carried on" },
  );
  expect(await world.user.ask("a", "hello")).toBe("carried on");
  expect(existsSync(world.workspace("a", "ran"))).toBe(false);
  expect(world.model.requests[1].body).toContain("cut off");
});

test("blank text is never sent back", async () => {
  play({ text: " \n", toolCalls: [{ name: "shell", input: { command: "true" } }] }, { text: " " }, { text: "" });
  expect(await world.user.ask("a", "hello")).toBe("(The agent finished without a reply.)");
  expect(await world.user.ask("a", "again")).toBe("echo: again");
});

test("calls with one id, and calls of unknown tools, each get their own result", async () => {
  const call = (name, command) => ({ id: "call_0", name, input: { command } });
  play(
    { toolCalls: [call("shell", "echo one"), call("no such tool", "")] },
    { toolCalls: [call("shell", "echo two")] },
    { text: "ok" },
  );
  expect(await world.user.ask("a", "hello")).toBe("ok");
  const results = world.model.requests[2].messages
    .slice(-3)
    .flatMap(({ content }) => content.flatMap(({ toolResult }) => toolResult ?? []));
  expect(results.map(({ status }) => status)).toEqual(["success", "error", "success"]);
});

const isSummary = ({ system }) => system.startsWith("You summarize");

/** A model with a window of so many characters, which makes `steps` calls with long output and then answers. */
function smallModel(limit, steps) {
  world.model.requests.length = 0;
  world.model.respond((request) => {
    if (JSON.stringify(request.messages).length > limit) return { fault: "overflow" };
    if (isSummary(request)) return { text: "THE SUMMARY" };
    return steps-- > 0 ? { toolCalls: [{ name: "shell", input: { command: "seq 1000" } }] } : { text: "finished" };
  });
}

test("a long conversation is summarized before it overflows, once, and stays readable", async () => {
  const user = await world.mcp({ env: { ...world.env, CONTAINERIZED_AGENTS_MODEL_CONTEXT_TOKENS: "20000" } });
  smallModel(Number.POSITIVE_INFINITY, 20);
  expect(await user.ask("long", "the original task")).toBe("finished");
  expect(world.model.requests.some(isSummary)).toBe(true);
  expect(Math.max(...world.model.requests.map(({ body }) => body.length / 4))).toBeLessThan(20_000);
  expect(JSON.stringify(world.model.requests.at(-1).messages[0])).toMatch(/THE SUMMARY.*the original task/);
  expect(await user.entries("long")).toHaveLength(42);

  await world.cli(["host", "stop"]);
  smallModel(Number.POSITIVE_INFINITY, 0);
  await user.ask("long", "after a restart");
  expect(world.model.requests.map(({ body }) => body.includes("THE SUMMARY"))).toEqual([true]);
});

test("a model that overflows sooner than it should still finishes the task", async () => {
  smallModel(20_000, 12);
  expect(await world.user.ask("surprised", "go")).toBe("finished");
});

test("one huge tool result does not end the task, and its full text is in a file", async () => {
  const replies = [{ toolCalls: [{ name: "shell", input: { command: "seq 1000000" } }] }, { text: "survived" }];
  world.model.respond((request) => {
    if (JSON.stringify(request.messages).length > 8000) return { fault: "overflow" };
    return isSummary(request) ? { text: "It counted." } : replies.shift();
  });
  expect(await world.user.ask("flooded", "go")).toBe("survived");
  const [file] = /\/[\w./-]+\.(?:txt|log)/.exec(JSON.stringify((await world.user.entries("flooded"))[2]));
  expect(await world.inContainer((await world.user.agent("flooded")).container_name, `wc -l < ${file}`)).toBe(
    "1000000\n",
  );
});

test("a message too long for the model fails with that cause, and does not spoil the next", async () => {
  smallModel(50_000, 0);
  expect(await world.user.ask("surprised", "word ".repeat(20_000))).toMatch(/^Failed: The task does not fit/);
  expect(await world.user.ask("surprised", "short")).toBe("finished");
});

test.each([
  [{ tokens: 2500 }, "2,500 tokens"],
  [{ cost_usd: 0.000001 }, "$0.000001"],
])("a runaway loop stops at its budget of %j, and the next message continues it", async (budget, limit) => {
  const step = {
    toolCalls: [{ name: "shell", input: { command: "true" } }],
    usage: { input_tokens: 900, output_tokens: 100 },
  };
  play(...Array(50).fill(step));
  await world.user.send("spender", "loop", { budget, model: "anthropic/claude-sonnet-4-5" });
  expect(await world.user.finish("spender")).toMatchObject({ status: "capped", error: expect.stringContaining(limit) });
  expect(world.model.requests).toHaveLength(budget.tokens ? 3 : 1);
  play();
  expect(await world.user.ask("spender", "go on")).toBe("echo: go on");
  expect(world.model.requests[0].body).toContain("loop");
  expect((await world.user.agent("spender")).cost_usd).toBeGreaterThan(0);
});

test("a time budget ends a running command", async () => {
  await world.user.send("spender", "$ while true; do echo tick >> ticks; sleep 0.05; done", {
    budget: { minutes: 0.02 },
  });
  expect(await world.user.finish("spender")).toMatchObject({
    status: "capped",
    error: expect.stringContaining("0.02 minutes"),
  });
  const ticks = () => readFileSync(world.workspace("spender", "ticks"), "utf8");
  const before = ticks();
  await sleep(200);
  expect(ticks()).toBe(before);
});

test("an unknown price shows as unknown, and a cost budget says that it cannot apply", async () => {
  await world.user.ask("spender", "hello", { model: "anthropic/home-made", budget: { cost_usd: 1 } });
  expect(await world.user.agent("spender")).toMatchObject({
    cost_usd: null,
    problems: [expect.stringContaining("no known price")],
  });
});
