import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { sharedWorld } from "../support/use-world.ts";
import { startConsole, startProxy } from "./console.ts";

const world = sharedWorld();
let web;
let withToken;
beforeAll(async () => {
  web = await startConsole(world);
  // The conformance suite has no way to send a token.
  withToken = await startProxy(web, { headers: { authorization: `Bearer ${web.token}` } });
});
afterAll(async () => {
  withToken.close();
  await web.stop();
});

test("the official client hands an agent a task over Streamable HTTP", async () => {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${web.token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", web.origin), { requestInit }));
  expect((await client.listTools()).tools).toEqual((await world.user.client.listTools()).tools);
  await client.callTool({ name: "send_message", arguments: { agent_id: "remote", message: "hello" } });
  const { structuredContent } = await client.callTool({
    name: "wait_for_agents",
    arguments: { agent_ids: ["remote"] },
  });
  expect(structuredContent.agents[0].reply).toBe("echo: hello");
  await client.close();
});

// The other scenarios need tools, prompts and resources of the suite's own, sessions, or capabilities that we lack.
test.each(["server-initialize", "ping", "tools-list", "prompts-list", "dns-rebinding-protection"])(
  "the conformance scenario %s passes",
  async (scenario) => {
    const url = `${withToken.url}/mcp`;
    const args = [packageFile("node_modules/.bin/conformance"), "server", "--url", url, "--scenario", scenario];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: world.cwd });
    expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  },
);
