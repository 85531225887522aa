import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as everything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { serveEgress } from "../../src/gateway/egress/egress.ts";
import { systemWire } from "../../src/gateway/egress/wire.ts";
import { adoptTools } from "../../src/runner/tools/third-party.ts";
import { PUBLIC_ADDRESS } from "../network/rig.ts";
import { checkPrompt } from "../support/model-server/validity.ts";
import { isAlive } from "../support/world.ts";
import { fixture, isRunning, jsTool, ownRig } from "./rig.ts";

const ODD = { command: process.execPath, args: [fixture("odd-server.js")] };
const messages = [{ role: "user", content: [{ text: "hello" }] }];

function configure(rig, mcpServers, changes = {}) {
  rig.write(join(rig.agentDir, "mcp.json"), JSON.stringify({ mcpServers }));
  return rig.configure(changes);
}

/** The published server-everything behind a bearer token: Streamable HTTP at /mcp, and SSE at /sse. */
async function startRemote() {
  const sessions = new Map();
  const cleanups = [];
  const attach = (transport) => {
    const { server, cleanup } = everything();
    cleanups.push(cleanup);
    return server.connect(transport);
  };
  const http = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://host");
    const id = request.headers["mcp-session-id"] ?? searchParams.get("sessionId");
    if (request.headers.authorization !== "Bearer key") return response.writeHead(401).end("Bad token");
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (pathname === "/messages") return sessions.get(id).handlePostMessage(request, response);
    if (pathname === "/sse") {
      if (request.method !== "GET") return response.writeHead(405).end();
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      return attach(transport);
    }
    const transport =
      sessions.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (newId) => void sessions.set(newId, transport),
      });
    if (!id) await attach(transport);
    return transport.handleRequest(request, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const cleanup of cleanups) cleanup();
    http.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${http.address().port}`, sessions };
}

test("servers are reached over Streamable HTTP and SSE, named or found out, with their headers", async () => {
  const [rig, { url, sessions }] = [ownRig(), await startRemote()];
  const headers = { Authorization: "Bearer key" };
  const { mcpServers } = await configure(rig, {
    a: { type: "http", url: `${url}/mcp`, headers },
    b: { type: "sse", url: `${url}/sse`, headers },
    c: { url: `${url}/mcp`, headers },
    d: { url: `${url}/sse`, headers },
    e: { url: `${url}/mcp` },
  });
  expect(mcpServers.map(({ error }) => error)).toEqual([...Array(4), expect.stringContaining("Bad token")]);
  for (const name of ["echo", "b_echo", "c_echo", "d_echo"])
    expect(await rig.text(name, { message: name })).toBe(`Echo: ${name}`);
  expect((await rig.call("get-tiny-image")).content.at(-1)).toMatchObject({ image: { format: "png" } });

  sessions.clear();
  expect(await rig.text("echo", { message: "after a restart" })).toBe("Echo: after a restart");
});

test("a remote server and a custom tool's fetch go through the gateway, and a refusal says how to allow it", async () => {
  const [rig, { url }] = [ownRig(), await startRemote()];
  const wire = {
    resolve: async () => [PUBLIC_ADDRESS],
    dial: (_addresses, port, signal) => systemWire.dial(["127.0.0.1"], port, signal),
    ownAddresses: () => [],
  };
  serveEgress(rig.tunnel, { current: () => ({ caller: rig.caller(), network: ["allowed.test"] }), onVisit() {}, wire });
  const [allowed, blocked] = ["allowed.test", "blocked.test"].map((host) => url.replace("127.0.0.1", host));
  const headers = { Authorization: "Bearer key" };
  const { problems } = await configure(
    rig,
    { a: { url: `${allowed}/mcp`, headers }, b: { url: `${allowed}/sse`, headers }, c: { url: `${blocked}/mcp` } },
    { network: { description: "", proxied: true } },
  );
  expect(problems.join()).toMatch(/server c did not start.*"blocked.test" in its `network` list/s);
  for (const name of ["echo", "b_echo"]) expect(await rig.text(name, { message: "hi" })).toBe("Echo: hi");

  const source = jsTool("get", "async ({ url }) => (await fetch(url)).text()");
  await rig.call("load_tool", { path: rig.write("get.js", source) });
  expect(await rig.text("get", { url: allowed })).toBe("Bad token");
  expect(await rig.shell(`curl -so /dev/null ${blocked}`)).toMatch(/^\[Blocked blocked.test/);
});

test("odd names and schemas become valid, the same way each time, and calls reach the right tool", async () => {
  const [rig, again] = [ownRig(), ownRig()];
  const [{ tools }, second] = await Promise.all([rig, again].map((one) => configure(one, { odd: ODD })));
  expect(second.tools).toEqual(tools);
  const called = async (name, input) => JSON.parse(await rig.text(name, input));
  expect(await called("odd_files_read_all_", { _filter_0_: "x" })).toMatchObject({
    name: "files/read all!",
    input: { "$filter[0]": "x" },
  });
  expect(await called("odd_shell")).toMatchObject({ name: "shell" });
  expect(await called("odd_a_b")).toMatchObject({ name: "a_b" });
  const [long, longer] = tools.filter((name) => name.includes("xxx"));
  expect([(await called(long)).name.length, (await called(longer)).name.length]).toEqual([80, 81]);
  expect(await rig.shell("echo ours")).toBe("ours\n");

  checkPrompt("anthropic", { ...rig.prompt, messages });
  const schemaOf = (name) => rig.prompt.tools.find((spec) => spec.name === name).inputSchema;
  expect(schemaOf("either")).toMatchObject({ properties: { id: {}, url: {} }, required: [] });
  expect(schemaOf("both")).toMatchObject({ properties: { a: {}, b: {} }, required: ["a", "b"] });
});

test("no names or schemas from a third party make a prompt that providers refuse", async () => {
  const name = fc.oneof(
    fc.string({ unit: "binary", maxLength: 90, size: "max" }),
    fc.constantFrom("a-b", "a_b", "__proto__"),
  );
  const key = fc.constantFrom("type", "oneOf", "anyOf", "allOf", "$ref", "properties", "required", "items", "odd key");
  const inputSchema = fc.anything({
    key,
    values: [fc.constantFrom("#", "#/properties", "array", "odd key", 1, true, null)],
  });
  const spec = fc.record({ name, description: fc.constant(""), inputSchema });
  const sources = fc.array(fc.record({ name, tools: fc.array(fc.record({ spec })) }), { maxLength: 3 });
  const property = fc.property(sources, (given) => {
    const tools = [...adoptTools([], given).values()].flat().map((tool) => tool.spec);
    checkPrompt("anthropic", { tools, messages });
    for (const { inputSchema } of tools)
      for (const one of Object.keys(inputSchema.properties)) expect(one).toMatch(/^[\w.-]{1,64}$/);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("servers that are missing, crash or hang are reported, and the others load", async () => {
  const rig = ownRig();
  const { mcpServers } = await configure(rig, {
    crashes: { command: "sh", args: ["-c", "echo no API key >&2; exit 1"] },
    hangs: { command: "sh", args: ["-c", "sleep 7201; true"], startupSeconds: 0.5 },
    login: { url: "http://me:hunter2@127.0.0.1:1/mcp" },
    missing: { command: "no-such-program" },
    works: { ...ODD, disabledTools: ["both"] },
  });
  expect(mcpServers).toEqual([
    { name: "crashes", tools: 0, error: expect.stringContaining("no API key") },
    { name: "hangs", tools: 0, error: expect.stringContaining("It did not start in 0.5 seconds.") },
    { name: "login", tools: 0, error: "Its url holds a login. Put that in an Authorization header." },
    { name: "missing", tools: 0, error: expect.stringContaining("no-such-program is not installed") },
    { name: "works", tools: 9 },
  ]);
  expect(await rig.call("either")).toMatchObject({ status: "success" });
  await configure(rig, {});
  await expect.poll(() => isRunning("sleep 7201")).toBe(false);
});

test("a server that failed is tried again", async () => {
  const rig = ownRig();
  expect((await configure(rig, { odd: { ...ODD, args: ["server.mjs"] } })).problems).toHaveLength(1);
  rig.write("server.mjs", `import ${JSON.stringify(ODD.args[0])};`);
  await expect.poll(async () => (await rig.configure()).problems).toEqual([]);
  expect(await rig.call("either")).toMatchObject({ status: "success" });
});

test("a server that was slow to fail is tried again without holding up the turn", async () => {
  const rig = ownRig();
  const script = "[ -e tried ] && exec sleep 7202; touch tried; sleep 2; exit 1";
  await configure(rig, { slow: { command: "sh", args: ["-c", script], startupSeconds: 240 } });
  for (const _ of ["begins a start", "finds it under way"]) expect((await rig.configure()).problems).toHaveLength(1);
  await expect.poll(() => isRunning("sleep 7202")).toBe(true);
});

test("a server lasts while its entry is unchanged, and comes back after a crash", async () => {
  const rig = ownRig();
  const pid = async () => JSON.parse(await rig.text("either")).pid;
  await configure(rig, { odd: ODD });
  expect(await rig.runner.holdsState()).toBe(false);
  const first = await pid();
  expect(await rig.runner.holdsState()).toBe(true);

  const hung = rig.text("hang");
  await expect.poll(() => existsSync(join(rig.workspace, "hanging"))).toBe(true);
  await rig.runner.cancel();
  expect(await hung).toMatch(/^Cancelled/);
  await configure(rig, { odd: ODD }, { systemPrompt: "Changed." });
  expect(await pid()).toBe(first);

  expect(await rig.call("crash")).toMatchObject({ status: "error" });
  const second = await pid();
  expect(second).not.toBe(first);
  expect((await configure(rig, {})).tools).not.toContain("either");
  await expect.poll(() => isAlive(second)).toBe(false);
});

test("a server with a wrong program, script or folder is told which, and the fix", async () => {
  const server = { transport: "stdio", args: [], env: {} };
  const { mcpServers } = await ownRig().configure({
    mcpServers: {
      folder: { ...server, command: "sh", cwd: "/Users/me/project" },
      program: { ...server, command: "/opt/homebrew/bin/npx" },
      line: { ...server, command: "node server.js" },
      data: { ...server, command: "/etc/passwd" },
      script: { ...server, command: process.execPath, args: ["missing.js"] },
    },
  });
  expect(Object.fromEntries(mcpServers.map(({ name, error }) => [name, error]))).toEqual({
    folder: "There is no folder /Users/me/project.",
    program: expect.stringMatching(/npx is not installed.*try "npx"/),
    line: expect.stringContaining('its arguments go in "args"'),
    data: "/etc/passwd is not executable.",
    script: expect.stringMatching(/Cannot find module .*missing\.js/),
  });
});

// Killing `npx` as it installs leaves its cache broken for good.
test("a server that is late is not killed, and its tools join when it is up", async () => {
  const own = ownRig();
  const script = 'until [ -e go ]; do sleep 0.05; done; exec "$0" "$1"';
  const args = ["-c", script, process.execPath, fixture("odd-server.js")];
  const late = { transport: "stdio", command: "sh", args, env: {}, startupSeconds: 0.1 };
  const { problems } = await own.configure({ mcpServers: { late } });
  expect(problems).toEqual([expect.stringContaining("did not start in 0.1 seconds")]);
  expect(await own.runner.holdsState()).toBe(true);
  own.write("go", "");
  await expect.poll(async () => (await own.call("either")).status, { timeout: 15_000 }).toBe("success");
});
