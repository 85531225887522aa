import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedWorld } from "../support/use-world.ts";

const world = sharedWorld();

test("send --wait prints the reply alone, and takes the message from stdin", async () => {
  expect(await world.cli(["send", "a", "two", "words", "--wait"])).toEqual({
    stdout: "echo: two words\n",
    stderr: "",
    code: 0,
  });
  expect((await world.cli(["send", "a", "-", "-w"], { input: "--piped" })).stdout).toBe("echo: --piped\n");
  expect(JSON.parse((await world.cli(["send", "a", "hi", "-w", "--json"])).stdout)).toMatchObject({
    state: "answered",
    text: "echo: hi",
  });
});

test("send --follow shows text, calls and results once each, with no control characters", async () => {
  const replies = [
    { text: "Let me look.", toolCalls: [{ name: "shell", input: { command: "echo seen" } }], chunkDelayMs: 5 },
    { text: "All \u001b]0;title\u0007done.\r" },
  ];
  world.model.respond(() => replies.shift());
  const { stdout, code } = await world.cli(["send", "a", "go", "--follow"]);
  expect([stdout, code]).toEqual(["Let me look.\n$ echo seen\n  | seen\nAll done.\n", 0]);
});

test("send --wait names what did not load, on stderr", async () => {
  const file = world.write("broken.json", JSON.stringify({ mcpServers: { broken: { command: "no-such-program" } } }));
  expect(await world.cli(["send", "ill-equipped", "hi", "-w", "--mcp-config-file", file])).toEqual({
    stdout: "echo: hi\n",
    stderr: expect.stringContaining("no-such-program is not installed"),
    code: 0,
  });
});

test("a failed message is an error on stderr", async () => {
  world.model.respond(() => ({ status: 400, message: "the model is unwell" }));
  for (const flag of ["--wait", "--follow"]) {
    expect(await world.cli(["send", "a", "go", flag])).toMatchObject({
      stdout: "",
      stderr: expect.stringContaining("unwell"),
      code: 1,
    });
  }
});

test("list, wait, messages, show, stop and delete follow an agent through its life", async () => {
  await world.cli(["send", "b", "$ echo hi", "--description", "Says hi"]);
  expect((await world.cli(["wait", "b"])).stdout).toContain("[b] done: hi");
  expect((await world.cli(["list"])).stdout).toMatch(/^b +idle +now +\d+ .*Says hi$/m);
  expect((await world.cli(["messages", "b", "-n", "0", "--tools"])).stdout).toMatch(
    /^\[you\] \$ echo hi\n\[agent\] \$ echo hi\n {2}\| hi\n\[agent\] done/,
  );
  expect((await world.cli(["show", "b"])).stdout).toMatch(/^Tools +.*shell/m);
  expect(JSON.parse((await world.cli(["stop", "b", "--json"])).stdout)).toMatchObject({ cancelled: 0 });
  expect(await world.cli(["delete", "b"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
  expect((await world.cli(["delete", "b", "--yes"])).code).toBe(0);
  expect(await world.cli(["messages", "b"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining('no agent "b"'),
  });
});

test("waiting on cancelled work says so, and fails", async () => {
  await world.cli(["send", "a", "$ sleep 600"]);
  await world.cli(["send", "a", "--", "- never taken"]);
  await world.cli(["stop", "a"]);
  expect(await world.cli(["wait", "a"])).toMatchObject({ stdout: "[a] Cancelled before it began.\n", code: 1 });
});

test("setting one cap keeps the others, and a bad number is refused by its flag's name", async () => {
  await world.cli(["send", "a", "hi", "--max-cost", "5"]);
  await world.cli(["send", "a", "hi", "--max-minutes", "30", "--wait"]);
  expect((await world.client.call("get_agent", { agent_id: "a" })).profile.budget).toEqual({
    cost_usd: 5,
    minutes: 30,
  });
  expect((await world.cli(["messages", "a", "-n", "-1"])).stderr).toMatch(/--count.*whole number/);
});

test("doctor passes a working set-up, and its snippet starts the server from any directory", async () => {
  const XDG_CONFIG_HOME = join(world.root, "config");
  const shell = { ...world.env, XDG_CONFIG_HOME, CONTAINERIZED_STRANDS_DATA_DIR: "../data" };
  const { stdout, code } = await world.cli(["doctor"], { env: shell });
  expect([code, stdout.match(/^ok +\w+/gm).length]).toEqual([0, 3]);
  const [{ args, env }] = Object.values(JSON.parse(stdout.slice(stdout.indexOf("\n{"))).mcpServers);
  expect(stdout).not.toContain(world.model.key);
  expect(env).toMatchObject({ XDG_CONFIG_HOME, CONTAINERIZED_STRANDS_DATA_DIR: world.dataDir });
  // Or else a gateway's key, once added, would go to the provider.
  expect(env.ANTHROPIC_BASE_URL).toBe(world.model.url);
  const user = await world.mcp({ server: args[0], cwd: "/", env: { ...env, HOME: world.home } });
  expect(await user.agent("a")).toBeDefined();
});

test("doctor says how to fix a missing engine and missing or wrong credentials", async () => {
  const env = { ...world.keyless, DOCKER_HOST: `unix://${join(world.root, "none.sock")}` };
  const { stdout, code } = await world.cli(["doctor"], { env });
  expect(code).toBe(1);
  expect(stdout).toMatch(/FAIL +engine: .*none\.sock/s);
  expect(stdout).toMatch(/FAIL +model: .*ANTHROPIC_API_KEY/s);
  expect((await world.cli(["doctor"], { env: { ...world.env, ANTHROPIC_API_KEY: "wrong" } })).stdout).toMatch(
    /FAIL +model/,
  );
  world.model.rejected.length = 0;
});
