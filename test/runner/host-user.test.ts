import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/lib/package.ts";
import { ownWorld } from "../support/use-world.ts";

// Tests often run as root, and an agent that is root already would hide the fault. So the host is told another uid.
const AS_1234 = "--import=data:text/javascript,process.getuid=process.getgid=()=>1234";

test("as_root has root's powers when the host's user is not root", async () => {
  const world = await ownWorld({ env: process.getuid() === 0 ? { NODE_OPTIONS: AS_1234 } : {} });
  const user = await world.mcp();
  const uid = process.getuid() || 1234;
  expect(await user.ask("plain", "$ id -u; mkdir -m 700 /tmp/private")).toBe(`done: ${uid}\n`);
  const command = "touch /tmp/private/file && chown 7 /tmp/private/file && stat -c %u /tmp/private/file";
  expect(await user.ask("plain", `@shell ${JSON.stringify({ command, as_root: true })}`)).toBe("done: 7\n");
});

test("deleting an agent erases the files that it made as root", async () => {
  const world = await ownWorld();
  // Root is made to start the host without its power over other users' files.
  const list = [process.execPath, packageFile("bin/cli.js"), "list"];
  if (process.getuid() === 0)
    execFileSync("setpriv", ["--bounding-set=-dac_override,-fowner", ...list], { env: world.env });
  const user = await world.mcp();
  const command = "mkdir -p theirs/deep && touch theirs/deep/file && chown -R 7 theirs";
  await user.ask("untidy", `@shell ${JSON.stringify({ command, as_root: true })}`);
  expect((await user.call("delete_agent", { agent_id: "untidy" })).message).toContain("was erased");
  expect(readdirSync(join(world.dataDir, "agents")).filter((name) => name.includes("untidy"))).toEqual([]);
  expect(await world.engine.list()).toEqual([]);
});
