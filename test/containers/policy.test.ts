import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { Policy } from "../../src/containers/policy.ts";
import { loadCaller } from "../../src/settings/load.ts";
import { sharedWorld } from "../support/use-world.ts";
import { stepOf, toolOf, unique } from "./tool.ts";

const BOX = unique("box");
const KEY_LINE = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ";
const world = sharedWorld({ env: { UNLISTED: "unlisted-value" }, settings: { sensitive_mount_prefixes: ["~/vault"] } });
const tool = toolOf(world);
const mounting = (host) => ({ mounts: [{ host, container: "/mnt/x", mode: "ro" }] });

beforeAll(async () => {
  world.write(
    join(world.home, ".ssh/id"),
    `-----BEGIN OPENSSH PRIVATE KEY-----\n${KEY_LINE}\n-----END OPENSSH PRIVATE KEY-----\n`,
  );
  for (const folder of ["code/app", "vault/a", "sync/aws"]) mkdirSync(join(world.home, folder), { recursive: true });
  symlinkSync(join(world.home, "sync/aws"), join(world.home, ".aws"));
  symlinkSync(join(world.home, ".ssh"), join(world.cwd, "innocent"));
  await tool.keep({ name: BOX });
  await tool.call("snapshot", { container: BOX, snapshot: "saved" });
});

describe("which paths are sensitive", () => {
  const isSensitive = (path) => {
    const policy = new Policy(loadCaller(world.cwd, world.env), [world.dataDir]);
    return policy.isSensitive(policy.resolve(path));
  };

  test.each([
    "/",
    "/etc/passwd",
    "/var",
    "~",
    "..",
    "~/.ssh/id",
    "~/.bashrc",
    "innocent/new",
    "~/sync",
    "~/vault/a",
    "../data",
  ])("%s is", (path) => expect(isSensitive(path)).toBe(true));

  test.each([".", "~/code/app", "~/code/app/.env", "~/vaulted", "~/notes.txt", "/etcetera"])("%s is not", (path) =>
    expect(isSensitive(path)).toBe(false),
  );

  test("whatever lies under a sensitive path is, however it is spelled", async () => {
    const detours = fc.array(fc.constantFrom("./", "/", "a/../", "b/", "é/"), { maxLength: 6 });
    await fc.assert(
      fc.property(fc.constantFrom("~/.ssh/", "innocent/", "~/code/../.ssh/"), detours, (start, parts) =>
        isSensitive(start + parts.join("")),
      ),
      { seed: 2 },
    );
  });
});

describe("with nobody to ask", () => {
  test.each([
    ["gpu", { gpu: true }],
    ["host_network", { network: "host" }],
    ["ssh", { forward_ssh: true }],
    ["all_env", { env_passthrough: "all" }],
    ["sensitive_mounts", mounting("innocent")],
    ["sensitive_mounts", { repos: [{ url: "~/vault/a" }] }],
  ])("create and restore refuse %s, and say how to allow it", async (risk, input) => {
    const advice = `leave ${risk} out of require_approval_for`;
    await expect(tool.keep(input)).rejects.toThrow(advice);
    await expect(tool.call("restore", { snapshot: "saved", ...input })).rejects.toThrow(advice);
    expect((await tool.call("list")).count).toBe(1);
  });

  test("a model's own confirm is no approval", async () => {
    await expect(tool.keep({ gpu: true, confirm: true })).rejects.toThrow("does not take confirm");
    await expect(tool.call("destroy_all", { confirm: true })).rejects.toThrow("a person's approval");
  });

  test("copies are judged by where they end up", async () => {
    const copy = (operation, host_path, container_path) =>
      tool.call(operation, { container: BOX, host_path, container_path });
    await tool.exec(BOX, "touch /tmp/.bashrc /tmp/report");
    await expect(copy("copy_in", "innocent/id", "/tmp")).rejects.toThrow("approval");
    await expect(copy("copy_out", "~", "/tmp/.bashrc")).rejects.toThrow("approval");
    await expect(copy("copy_out", "~", "/tmp/.")).rejects.toThrow("approval");
    await copy("copy_out", "~", "/tmp/report");
    expect([".bashrc", "report"].map((name) => existsSync(join(world.home, name)))).toEqual([false, true]);
  });

  test.each(["/", "~"])("a server started in %s mounts nothing", async (folder) => {
    const created = await toolOf(world, await world.mcp({ cwd: folder === "~" ? world.home : folder })).create();
    expect(stepOf(created, "workspace").status).toBe("skipped");
    expect(await tool.output(created.container, "ls -A")).toBe("");
  });

  test.each([
    [{ network: "container:other" }, "no network named"],
    [{ labels: { "csa.owner": "other" } }, "reserved"],
    [{ image: "--privileged" }, "not an image name"],
    [{ memory_limit: "lots" }, "memory limit"],
    [mounting("absent"), "does not exist"],
    [{ purpose: "try-repo" }, "needs repo_url"],
  ])("create refuses %j", (input, message) => expect(tool.keep(input)).rejects.toThrow(message));
});

describe("with a person's answer", () => {
  test("a no changes nothing", async () => {
    const declining = toolOf(world, await world.mcp({ approve: () => false }));
    await expect(declining.keep({ name: "declined", forward_ssh: true })).rejects.toThrow("did not approve");
    expect(await world.engine.inspect("declined")).toBeUndefined();
  });

  test("a yes gives what was asked about: SSH keys read-only, and all variables", async () => {
    const questions = [];
    const approving = toolOf(world, await world.mcp({ approve: (question) => questions.push(question) }));
    const { container } = await approving.create({ forward_ssh: true, env_passthrough: "all" });
    expect(questions).toEqual([expect.stringContaining("SSH keys"), expect.stringContaining("all of your")]);
    expect(await tool.output(container, "sed -n 2p ~/.ssh/id; ! touch ~/.ssh/new")).toBe("[redacted ~/.ssh/id]");
    expect(await tool.output(container, 'echo "$UNLISTED|$CONTAINERIZED_STRANDS_DATA_DIR"')).toBe(
      "[redacted UNLISTED]|",
    );
  });

  test("the settings file allows without asking", async () => {
    world.writeSettings({ require_approval_for: ["gpu"] });
    const { container } = await toolOf(world, await world.mcp()).create(mounting("innocent"));
    expect(await tool.output(container, "ls /mnt/x")).toBe("id");
  });
});
