import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { gitAuthorEnv } from "../../src/gateway/github/author.ts";
import { createCertificate, needProgram } from "../network/programs.ts";
import { callerWith, listen, scratch, startRig } from "../network/rig.ts";
import { startGitHub } from "../support/github-server/index.ts";

async function start({ name = "git.corp.test", tls = undefined, env = {}, ...options } = {}) {
  const github = await startGitHub({ name, tls });
  onTestFinished(github.close);
  const rig = await startRig({ env: { ...github.env, ...env }, dns: { [name]: ["10.0.0.8"] }, ...options });
  const keyHeader = Object.values(rig.proxy.env).find((value) => value.startsWith("x-csa-git-key"));
  /** Asks the gateway as git does. */
  const ask = (url, flags = "") => rig.sh(`curl -si --path-as-is -H '${keyHeader}' ${flags} '${url}'`);
  return { github, ask, ...rig };
}

test.each([
  ["in a container", {}],
  ["on an engine network", { network: "stack" }],
  ["with no container", { proxied: false }],
  ["from a server on loopback", { name: "127.0.0.1" }],
])("git clones and pushes %s, and stores the real URL", async (_where, options) => {
  const { github, sh, cwd, proxy } = await start(options);
  await sh(`git clone ${github.cloneUrl} work`);
  // Past git's 1 MB buffer, it sends a probe and then a chunked body.
  writeFileSync(join(cwd, "work/big"), randomBytes(2_000_000));
  const output = await sh(
    "cd work && git add . && git commit -m Grow && GIT_TRACE_CURL=1 GIT_TRACE_CURL_NO_DATA=1 GIT_TRACE_REDACT=0 git push",
  );
  expect(github.git("log", "-1", "--format=%s"), output).toBe("Grow");
  expect(await sh("git -C work config remote.origin.url")).toBe(github.cloneUrl);
  for (const secret of [github.token, github.login]) expect(output + JSON.stringify(proxy.env)).not.toContain(secret);
  expect(JSON.stringify(github.requests)).not.toContain("x-csa");
});

test.each(["git@git.corp.test:acme/widgets.git", "ssh://git@git.corp.test/acme/widgets"])("%s works", async (url) => {
  const { github, sh } = await start();
  expect(await sh(`git ls-remote ${url} main`)).toContain(github.git("rev-parse", "main"));
});

test("git settings that the runner inherited as variables are kept", async () => {
  vi.stubEnv("GIT_CONFIG_COUNT", "1")
    .stubEnv("GIT_CONFIG_KEY_0", "safe.directory")
    .stubEnv("GIT_CONFIG_VALUE_0", "/ci");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { github, sh } = await start({ proxied: false });
  expect(await sh(`git config safe.directory && git ls-remote ${github.cloneUrl} main`)).toMatch(/^\/ci\n.*main$/);
});

test("a renamed repository is followed, still signed", async () => {
  const { github, sh } = await start();
  github.intercept = ({ url }, response) =>
    url.includes("/old") &&
    response.writeHead(301, { location: github.origin + url.replace("/old", "/widgets") }).end();
  expect(await sh(`git clone -q ${github.origin}/acme/old.git work; cat work/README.md`)).toContain("# Widgets");
});

test("a redirect to another server does not take the token along", async () => {
  const { github, sh } = await start();
  const seen = [];
  const port = await listen(({ headers }, response) => response.writeHead(404).end(String(seen.push(headers))));
  github.intercept = ({ url }, response) =>
    response.writeHead(302, { location: `http://other.test:${port}${url}` }).end();
  await sh(`git ls-remote ${github.cloneUrl}`);
  expect(seen).toHaveLength(1);
  expect(seen[0].authorization).toBeUndefined();
});

test("only git's endpoints are signed", async () => {
  const { github, ask } = await start({ env: { CONTAINERIZED_AGENTS_ALLOW_PRIVATE_HOSTS: "git.corp.test" } });
  const paths = [
    "/api/v3/repos/acme/widgets",
    "/acme/widgets/settings",
    "/acme/widgets.git/info/lfs/../../../../api/v3/user",
    "/acme/widgets.git/info/lfs/%2e%2e%2f%2e%2e%2fsettings",
    "/api/v3/user?/acme/widgets/info/refs?service=git-upload-pack",
  ];
  for (const path of paths) expect(await ask(github.origin + path), path).toContain("401");
  expect(github.requests.map(({ headers }) => headers.authorization)).toEqual(paths.map(() => undefined));
});

test("an answer that quotes the login comes back without it", async () => {
  const { github, ask } = await start();
  github.intercept = ({ headers: { authorization } }, response) =>
    response
      .writeHead(500, { "x-seen": authorization, "set-cookie": "session=1" })
      .end(`${authorization} ${github.token}`);
  const answer = await ask(`${github.cloneUrl}/info/refs?service=git-upload-pack`);
  expect(answer).toContain("Basic [token] [token]");
  expect(answer).not.toMatch(/x-seen|cookie/i);
});

test("a rejected token is explained, and git asks for no password", async () => {
  const { github, sh } = await start({ env: { CONTAINERIZED_AGENTS_GITHUB_TOKEN: "expired" } });
  expect(await sh(`git ls-remote ${github.cloneUrl}`)).toContain("remote: GitHub rejected the token");
});

test("the token is not sent to a server whose certificate is not trusted", async () => {
  const { github, sh } = await start({ tls: createCertificate(scratch(), "DNS:git.corp.test") });
  expect(await sh(`git ls-remote ${github.cloneUrl}`)).toContain("self-signed certificate");
  expect(github.requests).toEqual([]);
});

test("a command that outlives its network cannot use git", async () => {
  const { github, sh, policy } = await start();
  policy.network = "none";
  expect(await sh(`git ls-remote ${github.cloneUrl}`)).toContain('network is "none"');
  expect(github.requests).toEqual([]);
});

test("with no container, the port is of no use to a program that lacks git's key", async () => {
  const { github, sh, proxy, dialled } = await start({ proxied: false });
  expect(proxy.env).not.toHaveProperty("http_proxy");
  const url = Object.values(proxy.env).find((value) => value.startsWith("http://127.0.0.1"));
  const refs = "/acme/widgets.git/info/refs?service=git-upload-pack";
  for (const request of [`'${url}${refs}'`, `-x ${url} '${github.origin}${refs}'`]) {
    expect(await sh(`curl -s -H 'x-csa-git-key: other' ${request}`)).toContain("carries only git's requests");
  }
  expect(dialled).toEqual([]);
});

test.each([
  ["a storage host", false],
  ["the server itself, which repeats the login", true],
])("LFS objects go to and from %s", async (_where, onServer) => {
  needProgram("git-lfs");
  const { github, sh } = await start();
  let stored = Buffer.alloc(0);
  const logins = new Set();
  const store = async (request, response) => {
    logins.add(request.headers.authorization);
    if (request.method === "PUT") stored = await buffer(request);
    response.writeHead(200, { "content-type": "application/octet-stream" }).end(request.method === "GET" ? stored : "");
  };
  const storage = onServer ? `${github.cloneUrl}/info/lfs/objects` : `http://storage.test:${await listen(store)}`;
  const batch = async (request, response) => {
    const { operation, objects } = await json(request);
    const header = { Authorization: onServer ? request.headers.authorization : "RemoteAuth once" };
    const linked = objects.map((object) => ({
      ...object,
      actions: { [operation]: { href: `${storage}/${object.oid}`, header } },
    }));
    response
      .writeHead(200, { "content-type": "application/vnd.git-lfs+json" })
      .end(JSON.stringify({ objects: linked }));
  };
  github.intercept = (request, response) =>
    request.url.endsWith("/batch")
      ? batch(request, response)
      : request.url.includes("/lfs/objects/") && store(request, response);

  const output = await sh(`git lfs install && git clone ${github.cloneUrl} one && cd one && git lfs track '*.bin' &&
    echo weights > model.bin && git add . && git commit -m Model && GIT_TRACE=1 git push &&
    git clone ${github.cloneUrl} ../two && cat ../two/model.bin`);
  expect(output).toMatch(/weights$/);
  expect(output).not.toContain(github.login);
  expect([...logins]).toEqual([onServer ? `Basic ${github.login}` : "RemoteAuth once"]);
});

test("commits are the user's, by their effective global identity", async () => {
  const HOME = scratch();
  writeFileSync(
    join(HOME, ".gitconfig"),
    "\ufeff[user]\r\nname = Old\r\nemail = zoe@example.com\r\n[include]\r\npath = more\r\n",
  );
  writeFileSync(join(HOME, "more"), '[user]\nname = "Zoë O\'Neil" # mine\n');
  expect(await gitAuthorEnv(callerWith({ HOME }), "scout")).toEqual({
    GIT_AUTHOR_NAME: "Zoë O'Neil",
    GIT_AUTHOR_EMAIL: "zoe@example.com",
    GIT_COMMITTER_NAME: "Zoë O'Neil",
    GIT_COMMITTER_EMAIL: "zoe@example.com",
  });
});

test.each([
  ["no identity", {}],
  ["no git", { PATH: "/nonexistent" }],
])("commits are the agent's when the user has %s", async (_lack, env) => {
  expect(await gitAuthorEnv(callerWith(env), "scout")).toMatchObject({
    GIT_AUTHOR_NAME: "scout",
    GIT_AUTHOR_EMAIL: "scout@agents.invalid",
  });
});
