// The host's own image and the Kustomize base, set up as docs/kubernetes.md says.
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { splice } from "../../src/lib/splice.ts";
import { startModelServer } from "../support/model-server/index.ts";
import { AGENT_IMAGE, clusterFile, HOST_IMAGE, kubectl, nodeAddress } from "./cluster.ts";

const TOKEN = "a-token-for-the-host-in-the-cluster";

/** The scripted model, at an address of the node that Pods reach. */
async function modelOnNode() {
  const model = await startModelServer();
  const { port } = new URL(model.url);
  const node = await nodeAddress();
  const relay = createServer((socket) => splice(socket, connect(port, "127.0.0.1"))).listen(port, node);
  await once(relay, "listening");
  onTestFinished(() => model.close().then(() => void relay.close()));
  return { ANTHROPIC_API_KEY: model.key, ANTHROPIC_BASE_URL: `http://${node}:${port}` };
}

async function deploy(variables) {
  const overlay = clusterFile("overlay");
  mkdirSync(overlay);
  cpSync(packageFile("deploy/kubernetes"), `${overlay}/base`, { recursive: true });
  const [, example] = /```yaml\n(# kustomization.yaml\n.*?)```/s.exec(
    readFileSync(packageFile("docs/kubernetes.md"), "utf8"),
  );
  writeFileSync(
    `${overlay}/kustomization.yaml`,
    example.replace("registry.example.com/csa-host", HOST_IMAGE.slice(0, -2)),
  );
  writeFileSync(
    `${overlay}/host.env`,
    Object.entries(variables)
      .map((pair) => `${pair.join("=")}\n`)
      .join(""),
  );
  await kubectl(["apply", "-k", overlay]);
}

const inCsa = (...args) => kubectl(["--namespace", "csa", ...args]);

/** Gives a `fetch` to the host, once its Pod is ready. */
async function reachHost() {
  const status = (path) => inCsa("get", "pod", "csa-host-0", "--ignore-not-found", "-o", `jsonpath={.status.${path}}`);
  await expect.poll(() => status("containerStatuses[0].ready"), { interval: 1000 }).toBe("true");
  const origin = `http://${await status("podIP")}:8000`;
  const headers = { authorization: `Bearer ${TOKEN}` };
  return (path, body) => fetch(origin + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
}

test("a host in the cluster runs an agent, resumes it after its own Pod is replaced, and serves metrics", async () => {
  await deploy({
    CONTAINERIZED_AGENTS_TOKEN: TOKEN,
    CONTAINERIZED_AGENTS_KUBERNETES_IMAGE: AGENT_IMAGE,
    ...(await modelOnNode()),
  });
  let request = await reachHost();
  const call = async (name, input) => (await request(`/api/${name}`, input)).json();
  const message = "$ echo ran >> runs; sleep 600\n$ cat runs";
  const { container_name } = await call("send_message", { agent_id: "inside", message }).then(() =>
    call("list_agents", {}).then(({ agents }) => agents[0]),
  );
  const runs = () => kubectl(["exec", container_name, "--", "cat", "runs"]).catch(() => "");
  await expect.poll(runs, { interval: 1000 }).toBe("ran");

  await inCsa("delete", "pod", "csa-host-0");
  request = await reachHost();
  const finished = async () => (await call("wait_for_agents", { agent_ids: ["inside"] })).agents[0].reply;
  await expect.poll(finished).toMatch(/^done: ran\s*$/);
  expect(await (await request("/metrics")).text()).toContain('csa_agents{status="running"} 1');
});
