import { expect, test } from "vitest";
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
