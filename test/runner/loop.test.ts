import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { isRunning, ownRig, sharedRig, toolUse } from "./rig.ts";

const rig = sharedRig();

test("a step's tools run in order, and each result is recorded before the next tool ends", async () => {
  const turn = rig.play([
    toolUse("shell", { command: "echo first | tee order" }, "a"),
    toolUse("shell", { command: "until [ -e go ]; do sleep 0.01; done; cat order" }, "b"),
  ]);
  await expect.poll(() => rig.results).toMatchObject([{ toolUseId: "a", status: "success", text: "first\n" }]);
  rig.write("go", "");
  expect((await turn)[1]).toMatchObject({ toolUseId: "b", text: "first\n" });
});

test("an unknown tool and invalid input get error results, and the turn goes on", async () => {
  const results = await rig.play(
    [toolUse("no such tool!", {}, "a"), toolUse("shell", { comand: "ls", timeout: "5" }, "b")],
    [toolUse("shell", "ls", "c"), toolUse("shell", { command: "true", cwd: null }, "d")],
  );
  expect(results.map(({ status }) => status)).toEqual(["error", "error", "error", "success"]);
  expect(results[0].text).toMatch(/no tool/);
  expect(results[1].text).toMatch(/command must be a string; timeout must be a whole number.*comand is not one of/);
  expect(results[3].text).toBe("(no output)");
});

test("a step that the host rejects ends the turn with its error, and is not tried again", async () => {
  const refuse = () => Promise.reject(new Error("over budget"));
  await expect(rig.play(refuse, [toolUse("shell", { command: "touch retried" })])).rejects.toThrow("over budget");
  expect(existsSync(join(rig.workspace, "retried"))).toBe(false);
  expect(await rig.shell("echo again")).toBe("again\n");
});

test("a cancel answers the running tool and the waiting ones, and takes no further step", async () => {
  const turn = rig.play(
    [toolUse("shell", { command: "echo begun; sleep 7001; true" }, "a"), toolUse("shell", { command: "true" }, "b")],
    [toolUse("shell", { command: "true" }, "c")],
  );
  await expect.poll(() => isRunning("sleep 7001")).toBe(true);
  await rig.runner.cancel();
  expect(rig.results.map(({ text }) => text)).toEqual(["begun\n[Cancelled.]", "Cancelled before it ran."]);
  expect(await turn).toHaveLength(2);
  await expect.poll(() => isRunning("sleep 7001")).toBe(false);
});

test("a cancel does not wait for a step that never comes", async () => {
  const asked = Promise.withResolvers();
  const turn = rig.play(() => new Promise(asked.resolve));
  await asked.promise;
  await rig.runner.cancel();
  expect(await turn).toEqual([]);
});

test("a long turn answers every call, with the same prompt from the first step to the last", async () => {
  const prompts = new Set();
  const step = (index) => () => {
    prompts.add(JSON.stringify(rig.prompt));
    return [toolUse("file_read", { path: "." }, `call${index}`)];
  };
  const results = await rig.play(...Array.from({ length: 120 }, (_, index) => step(index)));
  expect(results.map(({ toolUseId }) => toolUseId)).toEqual(Array.from({ length: 120 }, (_, index) => `call${index}`));
  expect(prompts.size).toBe(1);

  const restarted = ownRig();
  await restarted.configure();
  await restarted.play();
  expect(JSON.stringify(restarted.prompt).replaceAll(restarted.root, rig.root)).toBe([...prompts][0]);
});

test("the user's prompt replaces the default role, and the agent still learns what it has", async () => {
  const own = ownRig();
  const { skills } = await own.configure({ systemPrompt: "You are a poet." });
  await own.play();
  expect(skills).toEqual(["adversarial-testing", "implement", "refine-task", "release-notes", "review"]);
  expect(own.prompt.system).toMatch(/^You are a poet\.\n\n# Your environment.*You have a test network/s);
  const path = /^- review \((.*?)\):/m.exec(own.prompt.system)[1];
  expect(await own.text("file_read", { path })).toContain("# Review");
});

test("an agent with no root is told so, and where packages can go", async () => {
  const own = ownRig();
  await own.configure({ canUseRoot: false });
  await own.play();
  expect(own.prompt.system).toContain("You cannot run commands as root");
  expect(own.prompt.system).not.toContain("as_root");
});

test("a host tool runs on the host, and its long output and its error reach the model", async () => {
  const own = ownRig();
  await own.configure({ hostTools: [{ name: "lookup", description: "Looks.", inputSchema: { type: "object" } }] });
  own.host.callTool = async ({ name, input }) => `${name}:${"x".repeat(input.size)}`;
  expect(await own.text("lookup", { size: 2 })).toBe("lookup:xx");
  const cut = await own.text("lookup", { size: 500_000 });
  expect(cut.length).toBeLessThan(31_000);
  expect(own.read(/full output is in (\S+)/.exec(cut)[1])).toHaveLength(500_007);
  own.host.callTool = () => Promise.reject(new Error("rate limited"));
  expect(await own.call("lookup")).toMatchObject({ status: "error", text: "rate limited" });
});

test("a sub-agent works in its own conversation with the tools that it was given", async () => {
  const prompts = [];
  rig.host.complete = async (prompt) =>
    prompts.push(prompt) === 1 ? [toolUse("shell", { command: "echo found" })] : [{ text: "the answer" }];
  const results = await rig.play([
    toolUse("use_agent", { prompt: "look", system_prompt: "A scout.", tools: ["shell"] }),
  ]);
  expect(results).toMatchObject([{ status: "success", text: "the answer" }]);
  expect(prompts[1]).toMatchObject({
    system: expect.stringMatching(/^A scout\./),
    tools: [{ name: "shell" }],
    messages: [
      { role: "user", content: [{ text: "look" }] },
      { role: "assistant" },
      { role: "user", content: [{ toolResult: { content: [{ text: "found\n" }] } }] },
    ],
  });
  expect(await rig.text("use_agent", { prompt: "look", tools: ["nope"] })).toBe("You have no tool named nope.");
});

test("sub-agents nest two deep", async () => {
  let started = 0;
  rig.host.complete = async ({ messages, tools }) => {
    if (messages.length > 1) return [{ text: "back" }];
    started++;
    return tools.some(({ name }) => name === "use_agent")
      ? [toolUse("use_agent", { prompt: "on" })]
      : [{ text: "end" }];
  };
  expect(await rig.text("use_agent", { prompt: "go" })).toBe("back");
  expect(started).toBe(2);
});

test("a sub-agent that never finishes is stopped, and its conversation stays bounded", async () => {
  rig.write("big.txt", "a line of text\n".repeat(1000));
  let largest = 0;
  rig.host.complete = async ({ messages }) => {
    largest = Math.max(largest, JSON.stringify(messages).length);
    return [toolUse("file_read", { path: "big.txt" })];
  };
  expect(await rig.text("use_agent", { prompt: "go" })).toMatch(/did not finish in 200 steps/);
  expect(largest).toBeLessThan(500_000);
});

test.each([
  ["its stdin closes", (child) => child.stdin.end(), 7002],
  ["it gets SIGTERM", (child) => child.kill("SIGTERM"), 7003],
])("the runner ends all that it started when %s", async (_, end, seconds) => {
  const own = ownRig();
  await own.configure();
  await own.shell("true");
  expect(await own.runner.holdsState()).toBe(false);
  await own.shell(`python3 -c 'import subprocess as s; s.Popen(["sleep", "${seconds}"], start_new_session=True)'`);
  expect(isRunning(`sleep ${seconds}`)).toBe(true);
  expect(await own.runner.holdsState()).toBe(true);
  end(own.child);
  await own.exited;
  await expect.poll(() => isRunning(`sleep ${seconds}`)).toBe(false);
  expect(readdirSync(own.root).filter((name) => name.startsWith("csa-output"))).toEqual([]);
});

test("the bundle holds no provider SDK, and starts without zod or the MCP client", () => {
  const read = (name) => readFileSync(packageFile(`dist/runner/${name}`), "utf8");
  const withImports = (name) =>
    [read(name), ...[...read(name).matchAll(/(?:from|import)"\.\/(.+?)"/g)].map(([, one]) => withImports(one))].join();
  const all = readdirSync(packageFile("dist/runner"))
    .filter((name) => name.endsWith(".js"))
    .map(read)
    .join();
  for (const lazy of ["$ZodError", "notifications/initialized"]) {
    expect(all.includes(lazy)).toBe(true);
    expect(withImports("main.js").includes(lazy)).toBe(false);
  }
  expect(all.includes("AWS4-HMAC")).toBe(false);
});
