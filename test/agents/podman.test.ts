import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ownWorld } from "../support/use-world.ts";

test("on Podman an agent works, resumes after a kill, stops, wakes and is deleted", { timeout: 240_000 }, async () => {
  const world = await ownWorld({ engine: "podman" });
  expect(world.engine.kind).toBe("podman");
  const user = await world.mcp();
  expect(await user.ask("pod", "$ echo hello | tee note")).toContain("done: hello");
  expect(readFileSync(world.workspace("pod", "note"), "utf8")).toBe("hello\n");

  await user.send("pod", "$ touch begun; sleep 600");
  await expect.poll(() => existsSync(world.workspace("pod", "begun"))).toBe(true);
  await world.engine.stop((await user.agent("pod")).container_name);
  expect((await user.finish("pod")).reply).toContain("interrupted");

  await user.call("stop_agent", { agent_id: "pod" });
  expect(await world.engine.list()).toMatchObject([{ running: false }]);
  expect(await user.ask("pod", "$ cat note")).toContain("done: hello");
  await user.call("delete_agent", { agent_id: "pod" });
  expect(await world.engine.list()).toEqual([]);
});
