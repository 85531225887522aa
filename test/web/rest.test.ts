import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import * as z from "zod";
import { operations } from "../../src/host/operations/index.ts";
import { sharedWorld } from "../support/use-world.ts";
import { startConsole } from "./console.ts";

const world = sharedWorld();
let web;
beforeAll(async () => {
  web = await startConsole(world);
});
afterAll(() => web.stop());

test("an agent is made, read and stopped over REST, and each result fits the OpenAPI document", async () => {
  const { body: document } = await web.json("GET", "/openapi.json");
  async function documented(method, template, query = "", input = undefined) {
    const { code, body } = await web.json(method, template.replace("{agent_id}", "rest") + query, input);
    const { schema } = document.paths[template][method.toLowerCase()].responses[code].content["application/json"];
    return z.fromJSONSchema(schema).parse(body);
  }

  const sent = await documented("POST", "/agents/{agent_id}/message", "", { message: "$ echo hi", aws_region: null });
  expect(sent).toMatchObject({ status: "dispatched", agent_id: "rest" });
  await expect.poll(async () => (await documented("GET", "/inbox")).items[0].has_unread).toBe(true);
  expect((await documented("GET", "/inbox", "?unread_only=True")).items[0].last_response_preview).toMatch(/^done: hi/);

  const { messages, processing } = await documented("GET", "/agents/{agent_id}/messages");
  expect(processing).toBe(false);
  expect(messages.map(({ kind }) => kind)).toEqual(["prompt", "step", "result", "reply"]);
  expect((await documented("GET", "/agents/{agent_id}/messages", "?count=1")).messages).toHaveLength(1);

  await documented("DELETE", "/agents/{agent_id}");
  expect((await documented("GET", "/agents")).agents).toMatchObject([{ agent_id: "rest", status: "stopped" }]);
  expect((await documented("POST", "/api/get_agent", "", { agent_id: "rest" })).tools).toContain("shell");
});

test("every operation has a documented route", async () => {
  const { paths } = (await web.json("GET", "/openapi.json")).body;
  for (const name of operations.keys()) expect(paths[`/api/${name}`].post.operationId).toBe(name);
  expect(paths["/api/send_message"].post.requestBody.content["application/json"].schema.required).toEqual([
    "agent_id",
    "message",
  ]);
});

test.each([
  ["GET", "/agents/nobody/messages", undefined, 404, /no agent "nobody"/],
  ["GET", "/agents/nobody/messages?count=many", undefined, 400, /count/],
  ["POST", "/agents/a%20b/message", '{"message": "hi"}', 400, /agent_id/],
  ["POST", "/api/send_message", '{"agent_id": "a", "message": "hi", "approved": ["x"]}', 400, /approved/],
  ["POST", "/api/send_message", "{oops", 400, /not JSON/],
  ["POST", "/api/send_message", "[]", 400, /JSON object/],
  ["POST", "/api/nothing", "{}", 404, /no route/],
])("%s %s with %s is refused with its cause", async (method, path, body, code, cause) => {
  const response = await web.request(path, { method, body });
  expect(response.status).toBe(code);
  expect(await response.json()).toEqual({ status: "error", error: expect.stringMatching(cause) });
});

test("what needs a person's approval is refused, and nothing is done", async () => {
  await world.user.ask("kept", "hello");
  const output = world.write("precious.zip", "mine");
  const { code, body } = await web.json("POST", "/api/snapshot_agent", { agent_id: "kept", output });
  expect([code, body.error]).toEqual([403, expect.stringContaining("approval")]);
  const { approvals } = await world.client.call("snapshot_agent", { agent_id: "kept", output }).catch((error) => error);
  await web.json("POST", "/api/snapshot_agent", { agent_id: "kept", output, approved: [approvals[0].id] });
  expect(readFileSync(output, "utf8")).toBe("mine");
});

test("/metrics is text for Prometheus", async () => {
  const response = await web.request("/metrics");
  expect(response.headers.get("content-type")).toMatch(/^text\/plain/);
  expect(await response.text()).toMatch(/^# TYPE /m);
});

test("a body past the limit is refused", async () => {
  const { code } = await web.json("POST", "/api/send_message", { message: "x".repeat(17 * 2 ** 20) });
  expect(code).toBe(413);
});

test("events arrive as they happen", async () => {
  const response = await web.request("/events");
  let seen = "";
  let sent;
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    seen += text;
    if (seen.includes('"connected"')) sent ??= world.user.send("watched", "hello");
    if (seen.includes('"kind":"reply"')) break;
  }
  await sent;
  expect(seen).toMatch(/^data: {"type":"text","agent_id":"watched"/m);
});
