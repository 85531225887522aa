import { once } from "node:events";
import { statSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { operations } from "../../src/host/operations/index.ts";
import { Credentials } from "../../src/web/credentials.ts";
import { eventStream } from "../../src/web/events.ts";
import { sharedWorld } from "../support/use-world.ts";
import { startConsole } from "./console.ts";

const world = sharedWorld();
const KEY = "0123456789abcdef".repeat(2);
let web;
beforeAll(async () => {
  web = await startConsole(world, { args: ["--port", "0", "--allow-host", "Agents.example"] });
});
afterAll(() => web.stop());

/** `fetch` cannot set Host. */
async function statusWith(headers, path = "/agents") {
  const [response] = await once(
    get(web.origin + path, { headers: { authorization: `Bearer ${web.token}`, ...headers } }),
    "response",
  );
  return response.resume().statusCode;
}

test("only /health and the page's own files need no token", async () => {
  const status = async (path, method = "GET", headers = {}) =>
    (await fetch(web.origin + path, { method, headers })).status;
  expect(await (await fetch(`${web.origin}/health`)).json()).toMatchObject({ status: "healthy" });
  expect(await status("/")).toBe(200);
  for (const prefix of ["", `/browser/${KEY}`]) {
    for (const path of ["/agents", "/inbox", "/events", "/metrics", "/openapi.json", "/agents/a/snapshot", "/mcp"]) {
      expect(await status(prefix + path), path).toBe(401);
    }
    for (const name of operations.keys()) expect(await status(`${prefix}/api/${name}`, "POST"), name).toBe(401);
  }
  expect(await status("/agents", "GET", { authorization: "Bearer wrong" })).toBe(401);
  expect(await status("/assets/..%2F..%2F..%2Fpackage.json")).toBe(404);
});

test("the page comes with a policy that allows nothing from elsewhere and nothing inline", async () => {
  const policy = (await fetch(web.origin)).headers.get("content-security-policy");
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|http/);
});

test("another site's name or origin is refused, even with the token", async () => {
  expect(await statusWith({ host: `rebound.example:${web.port}` })).toBe(403);
  expect(await statusWith({ origin: "https://elsewhere.example" })).toBe(403);
  expect(await statusWith({ origin: "http://127.0.0.1:1" })).toBe(403);
  expect(await statusWith({ origin: "null" })).toBe(403);

  expect(await statusWith({ host: "localhost:9999", origin: "http://localhost:9999" })).toBe(200);
  expect(await statusWith({ host: "agents.example", origin: "https://agents.example" })).toBe(200);
  expect(await statusWith({ host: "probe.example" }, "/health")).toBe(200);
});

test("the printed link holds no token, and gives a cookie that is good under one path alone", async () => {
  expect(web.output()).not.toContain(web.token);
  const authorization = `Bearer ${new URL(web.link).hash.replace("#code=", "")}`;
  expect(await statusWith({ authorization })).toBe(401);

  const response = await fetch(`${web.origin}/browser/${KEY}/sign-in`, { method: "POST", headers: { authorization } });
  const [cookie, ...attributes] = response.headers.get("set-cookie").split("; ");
  expect(attributes).toEqual(expect.arrayContaining(["HttpOnly", "SameSite=Strict"]));
  const withCookie = (path) => statusWith({ authorization: "", cookie }, path);
  expect(await withCookie(`/browser/${KEY}/agents`)).toBe(200);
  expect(await withCookie(`/browser/${"f".repeat(32)}/agents`)).toBe(401);
  expect(await withCookie("/agents")).toBe(401);
});

test("the link stops working ten minutes after its first use", () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const credentials = new Credentials("token");
  const after = (minutes) => {
    vi.setSystemTime(Date.now() + minutes * 60_000);
    return credentials.acceptsForSignIn(credentials.linkCode);
  };
  expect([after(600), after(9), after(2)]).toEqual([true, true, false]);
  expect(credentials.acceptsForSignIn("token")).toBe(true);
});

test("the token is private, and the same for the next console", async () => {
  expect(statSync(join(world.dataDir, "console.token")).mode & 0o777).toBe(0o600);
  const next = await startConsole(world);
  expect(next.token).toBe(web.token);
  expect(await next.stop()).toBe(0);
});

test("with a fixed token, a service prints no secret", async () => {
  const fixed = await startConsole(world, { env: { ...world.env, CONTAINERIZED_AGENTS_TOKEN: "fixed-secret" } });
  onTestFinished(fixed.stop);
  expect((await fixed.json("GET", "/agents")).code).toBe(200);
  expect(fixed.link).toBe(`${fixed.origin}/`);
  expect(fixed.output()).not.toContain("fixed-secret");
});

test("it takes the next free port, unless one was named", async () => {
  const both = await Promise.all([startConsole(world, { args: [] }), startConsole(world, { args: [] })]);
  await Promise.all(both.map(({ stop }) => stop()));
  expect(both[0].port).not.toBe(both[1].port);
  for (const { origin } of both) expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:8(0\d\d|100)$/);
  await expect(startConsole(world, { args: ["--port", web.port] })).rejects.toThrow(`Port ${web.port} is in use`);
});

test("a reader of events that falls behind is cut off", async () => {
  let delivered = 0;
  const response = eventStream({
    subscribe(_, listener, signal) {
      for (; !signal.aborted && delivered < 100; delivered++) listener({ delta: "x".repeat(2 ** 20) });
    },
  });
  expect((await response.arrayBuffer()).byteLength).toBeLessThan(10 * 2 ** 20);
});
