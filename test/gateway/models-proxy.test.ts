import { expect, test } from "vitest";
import { fetchFor, proxyFor } from "../../src/gateway/http.ts";
import { PROVIDERS } from "../support/model-server/index.ts";
import { callerWith, modelServer, open, plainServer } from "./models-fixture.ts";

// A reserved name that never resolves, so only the test's own proxy can answer for it.
const BEHIND_PROXY = "http://models.invalid";

test.each([
  ["https://api.example.com", "", true],
  ["https://api.example.com", "*", false],
  ["https://api.example.com", "other.org, .EXAMPLE.com", false],
  ["https://example.com", "*.example.com", false],
  ["https://badexample.com", "example.com", true],
  ["https://example.com", "example.com:443", false],
  ["https://example.com:8443", "example.com:443", true],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://11.1.2.3", "10.0.0.0/8,10.0.0.0/99", true],
  ["https://[fd00::1]", "fd00::/8", false],
  ["https://localhost:11434", "", false],
  ["http://example.com", "", false],
])("%s with NO_PROXY=%s uses the HTTPS proxy: %s", (url, NO_PROXY, isProxied) => {
  const proxy = proxyFor(new URL(url), { HTTPS_PROXY: "proxy:3128", NO_PROXY });
  expect(proxy?.href).toBe(isProxied ? "http://proxy:3128/" : undefined);
});

test("fetch goes through the caller's proxy, and decides again after a redirect", async () => {
  const direct = await plainServer(() => [200, "direct"]);
  const seen = [];
  const proxy = await plainServer(({ url, headers }) => {
    seen.push(url, headers["proxy-authorization"]);
    return [302, "", { location: direct }];
  });
  const response = await fetchFor(callerWith({ HTTP_PROXY: proxy.replace("//", "//me:pw@") }))(`${BEHIND_PROXY}/a`);
  expect(await response.text()).toBe("direct");
  expect(seen).toEqual([`${BEHIND_PROXY}/a`, `Basic ${btoa("me:pw")}`]);
});

test.each(PROVIDERS)("a call to %s goes through the caller's proxy", async (provider) => {
  const server = await modelServer();
  const HTTP_PROXY = await plainServer(async ({ url, headers: { host, connection, ...headers } }, body) => {
    const response = await fetch(url.replace(BEHIND_PROXY, server.url), { method: "POST", headers, body });
    return [response.status, Buffer.from(await response.arrayBuffer())];
  });
  const env = JSON.parse(JSON.stringify(server.env(provider)).replace(server.url, BEHIND_PROXY));
  expect((await (await open(callerWith({ ...env, HTTP_PROXY }))).call()).content).toEqual([{ text: "echo: hello" }]);
});

test("a proxy that is no URL is named, and its password is not", async () => {
  const caller = callerWith({ OPENAI_BASE_URL: BEHIND_PROXY, HTTP_PROXY: "http://me:hunter2@" });
  const { call } = await open(caller, { model: "openai/x" });
  await expect(call()).rejects.toThrow(/^(?!.*hunter2).*x failed: .*HTTP_PROXY is not a URL/);
});
