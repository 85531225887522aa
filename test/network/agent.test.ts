// Real programs in a real container, against servers on this machine.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, cpSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { startGitHub } from "../support/github-server/index.ts";
import { sharedWorld } from "../support/use-world.ts";
import { createCertificate, needProgram } from "./programs.ts";
import { listen } from "./rig.ts";

const HOST = "host.docker.internal";
const world = sharedWorld();
const mirror = { http: "", https: "" };

beforeAll(async () => {
  const tls = createCertificate(world.root, `DNS:${HOST}`);
  const serve = async ({ url }, response) => {
    const path = new URL(url, "http://mirror").pathname.replace(/\/$/, "/index.html");
    const body = await readFile(world.workspace("installer", "mirror", path)).catch(() => undefined);
    response
      .writeHead(body ? 200 : 404, { "content-type": path.endsWith(".html") ? "text/html" : "text/plain" })
      .end(body);
  };
  const servers = { http: createServer(serve), https: createTlsServer(tls, serve) };
  for (const [scheme, server] of Object.entries(servers)) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    mirror[scheme] = `${scheme}://${HOST}:${server.address().port}`;
  }
  world.writeSettings({ allow_private_hosts: Object.values(mirror).map((url) => new URL(url).host) });

  // With a list, a program that also calls home reaches nothing outside this machine.
  await world.user.ask("installer", "hello", { network: [HOST] });
  copyFileSync(tls.file, world.workspace("installer", "ca.pem"));
  copyFileSync(new URL("make-mirror.sh", import.meta.url), world.workspace("installer", "make-mirror.sh"));
  // The agent's image has uv and may have no pip.
  const [, pip] = /from (.+) \(/.exec(
    execFileSync(needProgram("pip3", "python3-pip"), ["--version"], { encoding: "utf8" }),
  );
  cpSync(pip, world.workspace("installer", "pip"), {
    recursive: true,
    dereference: true,
    filter: (path) => !path.endsWith("__pycache__"),
  });
  expect(await world.user.ask("installer", `$ sh make-mirror.sh ${mirror.https}`)).toContain("ready");
  return () => Object.values(servers).map((server) => server.close().closeAllConnections());
});

const TRUST = ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "SSL_CERT_FILE"];

test.each([
  ["curl", "curl -fsS $MIRROR/greeting.txt"],
  ["git", "git clone -q $MIRROR/source.git cloned && git -C cloned log"],
  ["fetch", "node -e 'fetch(process.argv[1]).then((it) => it.text()).then(console.log)' $MIRROR/greeting.txt"],
  ["npm", "npm install --prefix app --registry $MIRROR --no-audit greeting && node app/node_modules/greeting"],
  ["pip", "python3 -m pip install --target by-pip -i $MIRROR/simple greeting && python3 by-pip/greeting.py"],
  ["uv", "uv pip install --target by-uv -i $MIRROR/simple greeting && python3 by-uv/greeting.py"],
])("%s works with no proxy set-up", async (_program, command) => {
  const variables = `export MIRROR=${mirror.https} ${TRUST.map((name) => `${name}=$PWD/ca.pem`).join(" ")}`;
  expect(await world.user.ask("installer", `$ ${variables}; ${command}`)).toContain("hello from the mirror");
});

test("apt works as root", async () => {
  const apt = "apt-get -o Dir::Etc::sourcelist=/tmp/mirror.list -o Dir::Etc::sourceparts=-";
  const command = `echo 'deb [trusted=yes] ${mirror.http}/apt /' > /tmp/mirror.list && ${apt} update && ${apt} install -y greeting && cat /usr/share/greeting`;
  expect(await world.user.ask("installer", `@shell ${JSON.stringify({ command, as_root: true })}`)).toContain(
    "hello from the mirror",
  );
});

test("a custom tool's fetch works", async () => {
  const source = `import { tool } from "@strands-agents/sdk";
    const callback = async () => (await fetch("${mirror.http}/greeting.txt")).text();
    export default tool({ name: "greet", description: "Fetches a greeting.", callback });`;
  const tools = [world.write("greet.js", source)];
  expect(await world.user.ask("installer", "@greet {}", { tools })).toContain("hello from the mirror");
});

test("the container has only loopback, where the agent's own servers work", async () => {
  const script = `const server = http.createServer((_, response) => response.end("mine")).listen(0, async () => {
    const answer = await fetch("http://localhost:" + server.address().port);
    console.log(await answer.text(), Object.keys(os.networkInterfaces()).join());
    process.exit();
  })`;
  expect(await world.user.ask("installer", `$ node -e '${script.replaceAll("\n", "")}'`)).toMatch(/mine lo$/m);
});

test("a refusal reaches the agent and the user, and following its advice lifts it", async () => {
  let requests = 0;
  const port = await listen((_request, response) => response.end(`request ${++requests}`));
  const command = `$ curl -s --proxytunnel http://${HOST}:${port}/`;
  const advice = `add "${HOST}:${port}" to the allow_private_hosts setting`;
  expect(await world.user.ask("curious", command)).toContain(advice);
  await expect
    .poll(async () => (await world.user.agent("curious")).problems)
    .toEqual([expect.stringContaining(advice)]);

  const { network_log } = await world.client.call("get_agent", { agent_id: "curious" });
  expect(network_log).toMatchObject([{ host: HOST, port, allowed: false, count: 1 }]);

  const user = await world.mcp({ env: { ...world.env, CONTAINERIZED_AGENTS_ALLOW_PRIVATE_HOSTS: `${HOST}:${port}` } });
  expect(await user.ask("curious", command)).toContain("request 1");
  expect(await user.ask("curious", command, { network: "none" })).toContain('network is "none"');
  expect(world.model.requests.at(-1).tools.map(({ name }) => name)).not.toContain("use_github");
  expect(requests).toBe(1);
});

test("on a named network an agent reaches its neighbours, and git is still signed", async () => {
  const github = await startGitHub();
  onTestFinished(github.close);
  const network = `stack-${randomBytes(4).toString("hex")}`;
  await world.engine.networks.create(network);
  const user = await world.mcp({ env: { ...world.env, ...github.env } });
  await user.ask("service", "$ echo neighbourly > index.html; python3 -m http.server 8000 > /dev/null 2>&1 &", {
    network,
  });
  const { container_name: service } = await user.agent("service");
  const command = `$ curl -s --retry 9 --retry-connrefused http://${service}:8000/ && git ls-remote ${github.cloneUrl} main`;
  expect(await user.ask("client", command, { network })).toContain(`neighbourly\n${github.git("rev-parse", "main")}`);
});

test("the host's network is refused", async () => {
  await expect(world.user.send("greedy", "hello", { network: "host" })).rejects.toThrow("share another's network");
});
