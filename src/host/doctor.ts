import { findModel } from "../agents/credentials.ts";
import { agentImageStatus, ensureAgentImage } from "../containers/agent-image.ts";
import type { Engine } from "../engines/engine.ts";
import { credentialsAdvice } from "../gateway/models/choice.ts";
import { checkCredentials } from "../gateway/models/models.ts";
import { messageOf } from "../lib/errors.ts";
import type { Caller } from "../settings/caller.ts";
import { settingsFile } from "../settings/locations.ts";
import type { Call } from "./operation.ts";
import type { Check } from "./operations/doctor.ts";

type Finding = Omit<Check, "name">;

export async function examine(build: boolean, call: Call): Promise<Check[]> {
  const engine = call.host.engines.for(call.caller);
  const checks = {
    engine: engine.then((found) => checkEngine(found, call.caller)),
    image: engine.then(
      (found) => checkImage(found, build, call),
      (): Finding => ({ passed: false, detail: "It cannot be checked without an engine." }),
    ),
    model: checkModel(call.caller),
  };
  const failed = (error: unknown): Finding => ({ passed: false, detail: messageOf(error) });
  return Promise.all(
    Object.entries(checks).map(async ([name, finding]) => ({ name, ...(await finding.catch(failed)) })),
  );
}

async function checkEngine(engine: Engine, { settings }: Caller): Promise<Finding> {
  await engine.check(settings);
  return { passed: true, detail: `${engine.kind} answers at ${engine.endpoint}.` };
}

async function checkImage(
  engine: Engine,
  build: boolean,
  { host: { images }, caller, signal, progress }: Call,
): Promise<Finding> {
  if (build || engine.kind === "kubernetes")
    await ensureAgentImage({ engine, images, caller, signal, onProgress: progress });
  const { image, built } = await agentImageStatus(engine, images, caller);
  if (built) return { passed: true, detail: `${image} is ready.` };
  const guidance = "The first message builds it, which takes a minute or two. To build it now: csa doctor --build";
  return { passed: true, detail: "Not built yet.", guidance };
}

async function checkModel(caller: Caller): Promise<Finding> {
  const access = findModel({}, [caller]);
  if (access) return checkCredentials(caller, access.choice);
  const guidance = `${credentialsAdvice(caller.settings.model)} The settings file, ${settingsFile(caller.env)}, takes them too.`;
  return { passed: false, detail: "No credentials were found.", guidance };
}
