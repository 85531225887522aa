import { expect, test } from "vitest";
import { ownWorld } from "../support/use-world.ts";
import { kubectl } from "./cluster.ts";

async function waiting(user, id, cause) {
  await expect.poll(() => user.agent(id)).toMatchObject({ status: "starting", detail: expect.stringMatching(cause) });
}

test("a Pod that fits no node says why, and a stop takes it away", async () => {
  const world = await ownWorld({ settings: { kubernetes: { cpu_request: "900", cpu_limit: "900" } } });
  const user = await world.mcp();
  await user.send("greedy", "hello");
  await waiting(user, "greedy", /Insufficient cpu/);
  await user.call("stop_agent", { agent_id: "greedy" });
  const { container_name } = await user.agent("greedy");
  expect(await kubectl(["get", "pod", container_name, "--ignore-not-found"])).toBe("");
});

test("a volume that cannot be made and a runtime that does not exist are named", async () => {
  const world = await ownWorld({ settings: { kubernetes: { runtime_class: "gvisor" } } });
  const user = await world.mcp();
  await user.send("boxed", "hello");
  expect((await user.finish("boxed")).error).toMatch(/RuntimeClass "gvisor" not found/);

  world.writeSettings({ kubernetes: { storage_class: "gold" } });
  await user.send("homeless", "hello");
  await waiting(user, "homeless", /storageclass.*"gold" not found/);
});

test("a failed pull is shown, then fails the message, and a better image mends it", async () => {
  const world = await ownWorld();
  const user = await world.mcp();
  // Nothing listens there, in the cluster's own network.
  await user.send("lost", "hello", { image: "127.0.0.1:1/agent:1" });
  await waiting(user, "lost", /ErrImagePull|ImagePullBackOff/);
  expect((await user.finish("lost")).error).toMatch(/ErrImagePull.*127.0.0.1:1\/agent:1/);
  expect(await user.ask("lost", "again", { image: world.env.CONTAINERIZED_AGENTS_KUBERNETES_IMAGE })).toBe(
    "echo: again",
  );
});

test("doctor passes with the host's own rights and makes nothing, and names a namespace that is missing", async () => {
  const world = await ownWorld();
  expect(await world.cli(["doctor"])).toMatchObject({ code: 0 });
  expect(await kubectl(["get", "pvc", "csa-doctor", "--ignore-not-found"])).toBe("");

  const env = { ...world.env, KUBECONFIG: process.env.KUBECONFIG, CONTAINERIZED_AGENTS_KUBERNETES_NAMESPACE: "absent" };
  expect((await world.cli(["doctor"], { env })).stdout).toMatch(/FAIL +engine: The cluster has no namespace absent/);
});
