import { execFile, execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseEnv, promisify } from "node:util";
import { Engines } from "../../src/engines/engines.ts";
import { packageFile } from "../../src/lib/package.ts";
import { loadCaller } from "../../src/settings/load.ts";

const SCRIPT = packageFile("scripts/dev-engine");

/** The variables that lead to a working engine of this kind, also from a scratch HOME. */
export function engineVariables(kind, env = {}) {
  const variables = parseEnv(
    execFileSync(SCRIPT, ["env", kind], { encoding: "utf8", env: { ...process.env, ...env } }),
  );
  const current = ["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"];
  variables.DOCKER_HOST ??= execFileSync("docker", current, { encoding: "utf8" }).trim();
  return variables;
}

/** The variables that select the script's extras. A fresh machine makes them side by side, while tests may run. */
export async function extraVariables(...extras) {
  const made = await Promise.all(extras.map((extra) => promisify(execFile)(SCRIPT, ["env", "docker", extra])));
  return parseEnv(made.map(({ stdout }) => stdout).join(""));
}

/** A real engine with an owner of its own, and a caller with a scratch home. */
export async function scratchEngine(kind, variables = engineVariables(kind)) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "csa-engine-")));
  const caller = loadCaller(folder, { PATH: process.env.PATH, HOME: folder, ...variables });
  const engine = await new Engines(randomBytes(6).toString("hex")).for(caller);
  const image = caller.settings.image ?? "docker.io/library/node:24-trixie-slim";
  if (!(await engine.images.find(image))) await engine.images.pull(image, caller.env, () => {});
  const dispose = async () => {
    await removeAllOf(engine);
    rmSync(folder, { recursive: true, force: true });
  };
  return { engine, caller, folder, image, dispose };
}

export async function removeAllOf(engine) {
  await Promise.all((await engine.list()).map(({ name }) => engine.remove(name)));
  for (const network of await engine.networks.list()) await engine.networks.remove(network);
  for (const { tag } of await engine.images.list()) await engine.images.remove(tag, { keepLayers: true });
}
