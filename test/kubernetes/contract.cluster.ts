import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Engines } from "../../src/engines/engines.ts";
import { loadCaller } from "../../src/settings/load.ts";
import { engineContract } from "../engines/engine-contract.ts";
import { AGENT_IMAGE, clusterVariables } from "./cluster.ts";

engineContract("Kubernetes", async () => {
  const HOME = mkdtempSync(join(tmpdir(), "csa-engine-"));
  const engine = await new Engines(randomBytes(6).toString("hex")).for(
    loadCaller(HOME, { HOME, ...clusterVariables() }),
  );
  const dispose = async () => {
    await Promise.all((await engine.list()).map(({ name }) => engine.remove(name)));
    rmSync(HOME, { recursive: true });
  };
  return { engine, image: AGENT_IMAGE, dispose };
});
