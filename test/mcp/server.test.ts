import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { docker } from "../support/docker.ts";
import { ownWorld, sharedWorld } from "../support/use-world.ts";

const world = sharedWorld();

test("every tool has a short description, and a plain object for its input", async () => {
  const { tools } = await world.user.client.listTools();
  const core = ["send_message", "get_messages", "wait_for_agents", "list_agents", "stop_agent", "delete_agent"];
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(core));
  for (const { description, inputSchema } of tools) {
    expect(description.length).toBeLessThan(1024);
    expect(inputSchema.type).toBe("object");
    for (const keyword of ["oneOf", "anyOf", "allOf"]) expect(inputSchema).not.toHaveProperty(keyword);
  }
});

test("results and errors come as structured content and as the same JSON in text", async () => {
  const listed = await world.user.client.callTool({ name: "list_agents", arguments: { unread_only: null } });
  expect(JSON.parse(listed.content[0].text)).toEqual({ status: "success", agents: [], total: 0 });
  expect(listed.structuredContent).toEqual(JSON.parse(listed.content[0].text));

  const refused = await world.user.client.callTool({ name: "get_messages", arguments: { agent_id: "x", count: -1 } });
  expect(refused).toMatchObject({
    isError: true,
    structuredContent: { status: "error", error: expect.stringMatching(/count/) },
  });
  expect(refused.structuredContent).toEqual(JSON.parse(refused.content[0].text));
  await expect(world.user.call("get_agent", { agent_id: "x" })).rejects.toThrow(/no tool named get_agent/);
});

test("the first call answers at once while the image builds, and the status shows the progress", async () => {
  const own = await ownWorld();
  const image = own.env.CONTAINERIZED_AGENTS_IMAGE ?? "node:24-trixie-slim";
  // The base's ONBUILD step slows our build.
  const slow = `localhost/csa-test/slow:${process.pid}`;
  own.write(
    "base/Dockerfile",
    `FROM ${image}\nLABEL run=${Date.now()}\nONBUILD RUN echo unpacking toolchains && sleep 2\n`,
  );
  docker(own.env, "build", "-q", "-t", slow, join(own.cwd, "base"));
  const user = await own.mcp({ env: { ...own.env, CONTAINERIZED_AGENTS_IMAGE: slow } });
  try {
    await user.send("first", "hello");
    await expect
      .poll(() => user.agent("first"))
      .toMatchObject({ status: "starting", detail: expect.stringContaining("unpacking") });
    expect((await user.call("get_messages", { agent_id: "first" })).detail).toContain("unpacking");
    expect((await user.finish("first")).reply).toBe("echo: hello");

    // Another base is another definition.
    await (await own.mcp()).ask("first", "again");
    expect(await own.engine.images.list()).toHaveLength(2);
  } finally {
    docker(own.env, "rmi", "--no-prune", slow);
  }
});

test("stdout carries only JSON-RPC, when a library prints and in debug mode", async () => {
  const noisy = world.write(
    "noisy.mjs",
    `process.stdin.on("end", () => console.log("noise")); setInterval(() => process.stdin.readableFlowing && console.log("noise"), 1).unref();`,
  );
  const env = { ...world.env, DEBUG: "*", NODE_DEBUG: "http,net" };
  const server = spawn(process.execPath, ["--import", noisy, packageFile("bin/server.js")], { env });
  const stderr = server.stderr.toArray();
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  send({
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: { name: "t", version: "1" } },
  });
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "list_agents" } });
  const exited = once(server, "exit");
  const ids = [];
  for await (const line of createInterface({ input: server.stdout })) {
    ids.push(JSON.parse(line).id);
    if (ids.length === 2) server.stdin.end();
  }
  expect(ids).toEqual([1, 2]);
  expect(await exited).toEqual([0, null]);
  expect(Buffer.concat(await stderr).toString()).toContain("noise");
});

test("a desktop client's bare PATH and root directory are enough, and only the agent's folders are mounted", async () => {
  const own = await ownWorld();
  const { CONTAINERIZED_STRANDS_DATA_DIR, DOCKER_HOST, ...rest } = own.env;
  // The engine is where a `docker context` says, and nothing is on PATH.
  docker(rest, "context", "create", "desktop", "--docker", `host=${DOCKER_HOST}`);
  docker(rest, "context", "use", "desktop");
  own.writeSettings({ data_dir: CONTAINERIZED_STRANDS_DATA_DIR });
  const user = await own.mcp({ cwd: "/", env: { ...rest, PATH: "/nowhere" } });
  expect(await user.ask("desk", "$ pwd")).toContain("/data/workspace");
  const [{ Mounts }] = JSON.parse(own.inspect((await user.agent("desk")).container_name));
  expect(Mounts.filter(({ Source }) => !Source.includes(own.dataDir))).toEqual([]);
  expect(Mounts.filter(({ RW }) => RW).map(({ Destination }) => Destination)).toEqual(["/data/workspace"]);
});

test("with no engine, the message fails with what was tried", async () => {
  const missing = join(world.root, "no-engine.sock");
  const user = await world.mcp({ env: { ...world.env, DOCKER_HOST: `unix://${missing}` } });
  await user.send("stranded", "hello");
  expect(await user.finish("stranded")).toMatchObject({ status: "error", error: expect.stringContaining(missing) });
  await user.call("delete_agent", { agent_id: "stranded" });
  expect(existsSync(world.workspace("stranded"))).toBe(false);
});

test("a mistake in the settings is named by each call, and fixing it needs no restart", async () => {
  world.writeSettings({ idle_timout: 5 });
  const user = await world.mcp();
  expect((await user.client.listTools()).tools).not.toEqual([]);
  await expect(user.call("list_agents")).rejects.toThrow(/settings.yaml.*idle_timout/);
  world.writeSettings({ idle_timeout: 5 });
  expect(await user.call("list_agents")).toMatchObject({ status: "success" });
});
