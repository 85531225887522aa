import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ownWorld } from "../support/use-world.ts";
import { clusterFile, kubectl } from "./cluster.ts";

test("a Pod has limits, no token and no root, and the service account can do little else", async () => {
  const world = await ownWorld();
  const user = await world.mcp();
  const reply = await user.ask("plain", "$ ls /var/run/secrets; git init -q && git status --short --branch");
  expect(reply).toMatch(/No such file.*## No commits yet/s);
  const pod = JSON.parse(await kubectl(["get", "pod", (await user.agent("plain")).container_name, "-o", "json"]));
  expect(pod.spec.containers[0].resources).toEqual({
    requests: { cpu: "100m", memory: "128Mi" },
    limits: { cpu: "2", memory: "4294967296" },
  });
  expect(await user.ask("plain", '@shell {"command": "id", "as_root": true}')).toMatch(/^done: .*root/);
  await expect(kubectl(["get", "secrets", "--kubeconfig", world.env.KUBECONFIG])).rejects.toThrow(/Forbidden/);
  await expect(user.call("containers", { operation: "list" })).rejects.toThrow(/needs Docker or Podman/);
});

test("a namespace gets its policy, and a full quota is shown and waited out", async () => {
  const inTeam = (...args) => kubectl([...args, "--namespace", "team"]);
  await kubectl(["create", "namespace", "team"]);
  await inTeam("create", "quota", "small", "--hard", "pods=0");
  const env = { KUBECONFIG: clusterFile("admin.json"), CONTAINERIZED_AGENTS_KUBERNETES_NAMESPACE: "team" };
  const user = await (await ownWorld({ env })).mcp();
  await user.send("patient", "hello");
  await expect.poll(async () => (await user.agent("patient")).detail).toMatch(/exceeded quota: small/);
  expect(await inTeam("get", "networkpolicy", "csa-agents", "-o", "jsonpath={.spec.policyTypes}")).toMatch(
    /Ingress.*Egress/,
  );
  await inTeam("delete", "quota", "small");
  expect((await user.finish("patient")).reply).toBe("echo: hello");
});

/** A way to the cluster whose `cut` drops the host's side of each connection, and leaves the cluster's side open. */
async function flakyLink(world) {
  const config = JSON.parse(readFileSync(world.env.KUBECONFIG, "utf8"));
  const { cluster } = config.clusters[0];
  const { hostname } = new URL(cluster.server);
  const pairs = [];
  const server = createServer((near) => {
    const far = connect(443, hostname);
    for (const socket of [near, far]) socket.on("error", () => {});
    near.pipe(far).pipe(near);
    pairs.push([near, far]);
  });
  await once(server.listen(0, hostname), "listening");
  onTestFinished(() => void server.close().unref());
  cluster.server = `https://${hostname}:${server.address().port}`;
  const cut = () => {
    for (const [near] of pairs) near.unpipe().destroy();
    // Once the host connects again, it has noticed.
    return once(server, "connection");
  };
  return { KUBECONFIG: world.write("kubeconfig", JSON.stringify(config)), cut };
}

test("a dropped connection resumes the turn, and never leaves two runners", async () => {
  const world = await ownWorld();
  const { KUBECONFIG, cut } = await flakyLink(world);
  const user = await world.mcp({ env: { ...world.env, KUBECONFIG } });
  const count = "$ echo runners=$(pgrep -fc '^csa-runner/') sleeps=$(pgrep -xc sleep) runs=$(cat runs)";
  await user.send("worker", `$ echo ran >> runs; sleep 600\n${count}`);
  await expect.poll(() => world.readWorkspace("worker", "runs")).toBeDefined();
  await cut();
  // The one sleep is the Pod's own.
  expect((await user.finish("worker")).reply).toContain("runners=1 sleeps=1 runs=ran");

  await user.ask("worker", "$ touch ~/same-pod");
  // A reply is stored a moment before the runner is idle.
  await sleep(2000);
  await cut();
  expect(await user.ask("worker", `${count} $(ls ~)`)).toContain("runners=1 sleeps=1 runs=ran same-pod");
  await world.cli(["host", "stop"]);
});
