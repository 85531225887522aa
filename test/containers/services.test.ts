import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { extraVariables } from "../engines/dev-engine.ts";
import { sharedWorld } from "../support/use-world.ts";
import { PATIENT, stepOf, toolOf, unique } from "./tool.ts";

const variables = await extraVariables("redis", "compose");
const REDIS = variables.CSA_DEV_REDIS_IMAGE ?? "docker.io/library/redis:8";
const world = sharedWorld({ env: { ...variables, DEMO_API_KEY: "sk-demo-0123456789" } });
const tool = toolOf(world);

/** Counts a visit in the Redis of this name. */
const visit = (host) => `exec 3<>/dev/tcp/${host}/6379 && printf 'INCR visits\\r\\n' >&3 && head -n 1 <&3 | grep '^:'`;
const stack = (service, more = {}) => stringify({ services: { cache: { image: REDIS, ...service } }, ...more });

test("an app finds Redis by name on a network, where the image's own entrypoint runs", PATIENT, async () => {
  const app = unique("app");
  const redis = unique("redis");
  const network = `net-${world.engine.owner}`;
  expect(await tool.call("create_network", { name: network })).toMatchObject({ success: true, network });
  await tool.keep({ name: redis, image: REDIS, network, mount_cwd: false });
  await tool.keep({ name: app, network });
  const health = { container: redis, health_command: "redis-cli ping", interval: 0.1, retries: 100 };
  expect(await tool.call("wait_healthy", health)).toMatchObject({ healthy: true });
  expect(await tool.output(app, visit(redis))).toBe(":1");

  await expect(tool.call("destroy_network", { name: network })).rejects.toThrow("active endpoints");
  await Promise.all([redis, app].map((container) => tool.call("destroy", { container })));
  await tool.call("destroy_network", { name: network });
  expect(await world.engine.networks.list()).toEqual([]);
});

test("a network that is not ours is neither taken over nor removed", async () => {
  await expect(tool.call("create_network", { name: "bridge" })).rejects.toThrow("bridge");
  await expect(tool.call("destroy_network", { name: "bridge" })).rejects.toThrow("made for this data directory");
});

describe("Compose", PATIENT, () => {
  beforeAll(() => void world.write(join(world.home, ".aws/credentials"), "A=b\n"));

  test("runs hardened services beside the container, and they go with it", async () => {
    const container = unique("Stack.1");
    world.write("deploy/cache.env", "FROM_FILE=yes\n");
    const service = { ports: ["6379"], env_file: "cache.env", environment: { GIVEN: "$GIVEN", LEAK: "$DEMO_API_KEY" } };
    world.write("deploy/compose.yaml", `\uFEFF# A comment\n${stack(service)}`.replaceAll("\n", "\r\n"));
    const created = await tool.keep({
      name: container,
      compose_file: "deploy/compose.yaml",
      env: { GIVEN: `a$b "c' \\n\n` },
    });
    expect(stepOf(created, "compose")).toMatchObject({ status: "success", error: null });
    const health = { container, health_command: visit("cache"), interval: 0.1, retries: 100 };
    expect(await tool.call("wait_healthy", health)).toMatchObject({ healthy: true });
    expect((await tool.call("status", { container })).compose_services).toMatchObject([
      { name: "cache", status: "running", ports: [expect.stringMatching(/^127\.0\.0\.1:/)] },
    ]);

    const { name } = (await world.engine.list()).find((each) => each.name !== container);
    const [{ Config, HostConfig }] = JSON.parse(world.inspect(name));
    expect(HostConfig).toMatchObject({ Memory: 2 ** 32, PidsLimit: 256, SecurityOpt: ["no-new-privileges:true"] });
    expect(Config.Env).toEqual(expect.arrayContaining(["FROM_FILE=yes", `GIVEN=a$b "c' \\n\n`, "LEAK="]));

    await tool.call("destroy", { container });
    expect([await world.engine.list(), await world.engine.networks.list()]).toEqual([[], []]);
  });

  test.concurrent.each([
    ["privileged", stack({ privileged: true })],
    ["cap_add, pid", stack({ cap_add: ["SYS_ADMIN"], pid: "host" })],
    ["security_opt", stack({ security_opt: ["seccomp=unconfined"] })],
    ["network_mode container:other", stack({ network_mode: "container:other" })],
    [
      "the volume data",
      stack({ volumes: ["data:/d"] }, { volumes: { data: { driver_opts: { o: "bind", device: "." } } } }),
    ],
    ["the network outer", stack({ networks: ["outer"] }, { networks: { outer: { external: true, name: "host" } } })],
    ["include", stack({}, { include: ["other.yaml"] })],
    ["include", `${stack({})}---\ninclude: [other.yaml]\n`],
    ["label_file", stack({ label_file: "~/.aws/credentials" })],
    ["leave host_network out", stack({ network_mode: "host" })],
    ["leave gpu out", stack({ gpus: "all" })],
    ["leave sensitive_mounts out", stack({ volumes: ["$HOME/.aws:/aws"] })],
    ["leave sensitive_mounts out", stack({ env_file: "~/.aws/credentials" })],
    ["leave sensitive_mounts out", stack({ secrets: ["aws"] }, { secrets: { aws: { file: "~/.aws/credentials" } } })],
    ["leave sensitive_mounts out", stack({ build: "../home" })],
    ["Compose cannot read the file", "services: [not, a, map]"],
    ["Compose cannot read the file", "services:\n\t- *unknown"],
  ])("is refused with: %s", async (message, compose_content) => {
    await expect(tool.keep({ compose_content })).rejects.toThrow(message);
    expect(await world.engine.list()).toEqual([]);
  });
});
