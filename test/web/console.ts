import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { packageFile } from "../../src/lib/package.ts";

/** Starts a world's web console as a user would. Call `stop` at the end. */
export async function startConsole(world, { args = ["--port", "0"], env = world.env } = {}) {
  const child = spawn(process.execPath, [packageFile("bin/webui.js"), ...args], { env, cwd: world.cwd });
  const exited = once(child, "close");
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output.push(chunk));
  const [link] = await Promise.race([once(createInterface({ input: child.stdout }), "line"), exited]);
  if (child.exitCode !== null) throw new Error(output.join(""));

  const { origin, port } = new URL(link);
  const token = env.CONTAINERIZED_AGENTS_TOKEN ?? readFileSync(join(world.dataDir, "console.token"), "utf8").trim();
  const request = (path, init = {}) =>
    fetch(origin + path, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } });
  return {
    link,
    origin,
    port,
    token,
    output: () => output.join(""),
    /** `fetch` with the token. */
    request,
    /** Gives `{code, body}`. */
    async json(method, path, body = undefined) {
      const response = await request(path, { method, body: body && JSON.stringify(body) });
      return { code: response.status, body: await response.json() };
    },
    async stop() {
      child.kill();
      return (await exited)[0];
    },
  };
}
