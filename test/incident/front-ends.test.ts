import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { ownWorld, sharedWorld } from "../support/use-world.ts";
import { ALL_READS, action, iso, MINUTE, START, serviceSettings, startMoto, WINDOW } from "./fixtures.ts";

const moto = await startMoto(["billing"]);
afterAll(() => moto.close());
const { HOME, ...awsVariables } = moto.env;
const options = { env: { ...awsVariables, CONTAINERIZED_AGENTS_MODEL: "anthropic/scripted" } };

const SAMPLE = resolve("examples/incident/repeat.json");
const bounds = { scope: ["billing"], aws: { billing: serviceSettings("billing") } };
const live = { ...bounds, plan: ALL_READS };

describe("csa incident", () => {
  test("prints the sample's result, and starts no host", async () => {
    const world = await ownWorld(options);
    const { stdout, stderr, code } = await world.cli(["incident", SAMPLE, "--output", "out.json"]);
    expect({ stderr, code }).toEqual({ stderr: "", code: 0 });
    expect(JSON.parse(stdout).receipts.map(({ attempts }) => attempts)).toEqual([1, 1, 0]);
    expect(readFileSync(join(world.cwd, "out.json"), "utf8")).toBe(stdout);
    expect(world.hostPid()).toBeUndefined();
  });

  const world = sharedWorld(options);
  const incident = (content, ...args) => world.cli(["incident", world.write("input.json", content), ...args]);

  test("makes the folders of its files", async () => {
    const { code } = await world.cli(["incident", SAMPLE, "--output", "new/a.json", "--report", "new/pages/a.html"]);
    expect(code).toBe(0);
    expect(readFileSync(join(world.cwd, "new/pages/a.html"), "utf8")).toContain("billing");
  });

  test("reads from AWS, writes a report, and saves a recording that replays offline", async () => {
    const flags = ["--mode", "aws", "--report", "report.html", "--save-recording", "saved.json"];
    const { results, receipts } = JSON.parse((await incident(JSON.stringify(live), ...flags)).stdout);
    expect(results.map(({ value }) => value)).toMatchObject([
      { status: "ACTIVE", desired: 4, deployments: [{ task_definition: "billing:1" }] },
      { start: WINDOW.start, period_seconds: 60, peak: { time: iso(START + 28 * MINUTE), percent: 97.4 } },
      { events: [{ message: "billing started" }, { message: "ERROR no free database connection" }] },
    ]);
    const receipt = { region: "eu-west-1", attempts: 1, complete: true, request_id: expect.any(String) };
    expect(receipts).toMatchObject([receipt, { ...receipt, window: WINDOW }, { ...receipt, window: WINDOW }]);
    expect(readFileSync(join(world.cwd, "report.html"), "utf8")).toContain("peak of 97.4%");
    expect(statSync(join(world.cwd, "saved.json")).mode & 0o077).toBe(0);

    const offline = { HOME: world.home, AWS_EC2_METADATA_DISABLED: "true" };
    const replay = JSON.parse((await world.cli(["incident", "saved.json"], { env: offline })).stdout);
    expect(replay).toMatchObject({ mode: "recording", results });
    expect(replay.receipts).toMatchObject(receipts.map(({ sha256, region }) => ({ sha256, region })));
  });

  test("a failed read exits with its cause, and still prints the receipts", async () => {
    const input = { scope: ["ghost"], plan: [action("inventory.list", "ghost")], aws: { ghost: bounds.aws.billing } };
    const { stdout, stderr, code } = await incident(JSON.stringify(input), "--mode", "aws");
    expect({ stderr, code }).toEqual({ stderr: expect.stringContaining('ECS has no service "ghost"'), code: 1 });
    expect(JSON.parse(stdout)).toMatchObject({ state: "failed", receipts: [{ attempts: 1 }] });
  });

  test("a question is answered by the configured model", async () => {
    const replies = [{ toolCalls: [{ name: "run_plan", input: { plan: ALL_READS } }] }, { text: "CPU peaked [2]." }];
    world.model.respond(() => replies.shift());
    const { stdout } = await incident(JSON.stringify({ ...bounds, question: "What happened?" }), "--mode", "aws");
    expect(JSON.parse(stdout)).toMatchObject({ state: "completed", findings: [{ receipts: [2] }] });
  });

  test("a file with a BOM, CRLF, comments and a trailing comma reads as a clean one", async () => {
    const text = readFileSync(SAMPLE, "utf8").replace('"billing"]', '"billing",]').replaceAll("\n", " // note\r\n");
    expect(JSON.parse((await incident(`\ufeff${text}`)).stdout)).toMatchObject({ state: "completed", characters: 79 });
  });

  test.each([
    ["AWS is not read unasked", JSON.stringify(live), [], 'no recording of inventory.list for "billing"'],
    ["broken JSON", '{\n"scope": [billing]}', [], "line 2"],
    ["a key given twice", '{"scope": ["a"], "scope": ["b"]}', [], '"scope" is given twice'],
    ["an output that is the input", JSON.stringify(live), ["--save-recording", "./input.json"], "would be overwritten"],
  ])("refuses: %s", async (_name, content, args, message) => {
    expect(await incident(content, ...args)).toEqual({ stdout: "", stderr: expect.stringContaining(message), code: 1 });
  });
});

describe("through the host", () => {
  const world = sharedWorld({ ...options, settings: { incident: { ...bounds, mode: "aws" } } });

  test("inspect_incident is a read-only MCP tool that reads with its caller's credentials", async () => {
    const { tools } = await world.user.client.listTools();
    expect(tools.find(({ name }) => name === "inspect_incident").annotations.readOnlyHint).toBe(true);
    const result = await world.user.call("inspect_incident", { ...live, mode: "aws" });
    expect(result).toMatchObject({ mode: "aws", state: "completed", results: [{ value: { desired: 4 } }, {}, {}] });
    await expect(world.user.call("inspect_incident", { ...live, scope: ["search"] })).rejects.toThrow(
      "outside the scope",
    );
  });

  const askAgent = (input) => world.user.ask("oncall", `@inspect_incident ${JSON.stringify(input)}`);

  test("an agent reads within the settings' scope, and holds no AWS credentials", async () => {
    const reply = await askAgent({ plan: [action("logs.read")] });
    expect(JSON.parse(reply.replace("done: ", ""))).toMatchObject({
      results: [{ value: { events: [{ message: "billing started" }, {}] } }],
      receipts: [{ region: "eu-west-1", window: WINDOW, attempts: 1 }],
    });
    const variables = await world.user.ask("oncall", "$ env");
    expect(variables).toContain("PATH=");
    expect(variables).not.toContain("dummy-incident");
    expect(world.filesHolding(awsVariables.AWS_SECRET_ACCESS_KEY)).toEqual([]);
  });

  test("an agent cannot leave the scope, or bring its own", async () => {
    const plan = [action("logs.read", "payroll")];
    expect(await askAgent({ plan })).toContain("outside the scope");
    expect(await askAgent({ plan, scope: ["payroll"] })).toContain('Unrecognized key: "scope"');
  });

  test("a bad setting shows in the agent's status", async () => {
    world.writeSettings({ incident: { ...bounds, mode: "live" } });
    await world.user.ask("oncall", "hello");
    expect(JSON.stringify(await world.user.agent("oncall"))).toContain("`incident` in the settings file. mode");
  });
});
