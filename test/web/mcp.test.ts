import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { sharedWorld } from "../support/use-world.ts";
import { startConsole } from "./console.ts";

const world = sharedWorld();
let web;
// The conformance suite has no way to send a token, so this adds it and changes nothing else.
const withToken = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${web.token}` };
  const forwarded = request(web.origin + incoming.url, { method: incoming.method, headers }, (response) =>
    response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
  );
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
});
beforeAll(async () => {
  web = await startConsole(world);
  await once(withToken.listen(0, "127.0.0.1"), "listening");
});
afterAll(async () => {
  withToken.close().closeAllConnections();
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
    const url = `http://127.0.0.1:${withToken.address().port}/mcp`;
    const args = [packageFile("node_modules/.bin/conformance"), "server", "--url", url, "--scenario", scenario];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: world.cwd });
    expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  },
);
