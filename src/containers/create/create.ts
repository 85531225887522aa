import { hasCode, messageOf, UserError } from "../../lib/errors.ts";
import { startStack } from "../compose/stack.ts";
import type { Context } from "../context.ts";
import type { Images } from "../images.ts";
import { imagePurpose, purposeDefinition } from "../purposes.ts";
import { IDLE_COMMAND } from "../runtime.ts";
import type { Result, Step } from "../schema.ts";
import type { Sessions } from "../shell/sessions.ts";
import { clone } from "./clone.ts";
import { gatherEnvironment } from "./forwarding.ts";
import type { Plan } from "./plan.ts";
import { detectProject } from "./project.ts";
import { Provisioner } from "./provision.ts";
import { runStep, step } from "./report.ts";

/** Makes the planned container. It throws only when it leaves none behind; other failures are in the report. */
export async function createContainer(
  plan: Plan,
  context: Context,
  images: Images,
  sessions: Sessions,
): Promise<Result> {
  const { engine, caller, progress, signal } = context;
  const { metadata, stack } = plan;
  const { name } = plan.spec;

  await using cloned = plan.tryRepo && (await clone(plan.tryRepo, context));
  const tried = cloned && { clone: cloned, project: detectProject(cloned.folder, plan.request.purpose) };
  const { image, cached } = await provideImage(plan, tried?.project.purpose ?? metadata.purpose, context, images);

  signal.throwIfAborted();
  await engine.create({ ...plan.spec, image, command: plan.image ? undefined : IDLE_COMMAND }).catch((cause) => {
    if (!hasCode(cause, "conflict")) throw cause;
    // The engine's own advice is to remove the other container.
    throw new UserError("conflict", `Something else on this engine has the name ${name}. Pick another name.`, {
      cause,
    });
  });
  const [forwarded, container] = await Promise.all([gatherEnvironment(metadata, caller), start(name, context)]);

  const report: Step[] = [plan.workspace];
  const session = await sessions
    .open(engine, container, metadata, async () => forwarded.environment)
    .catch(async (error) => {
      if (hasCode(error, "conflict")) {
        await engine.remove(name);
        throw error;
      }
      report.push(step("provisioning", "failed", "The container runs, with nothing set up.", messageOf(error)));
    });
  if (stack)
    report.push(await runStep("compose", [["services", () => startStack(stack, container, context)]], progress));
  if (session) {
    report.push(...forwarded.steps, ...(await new Provisioner(session, plan, context).run(tried)));
    session.warmUp();
  }

  const failed = report.filter(({ error }) => error).map((each) => each.name);
  return {
    success: failed.length === 0,
    ...(failed.length > 0 && { error: `The container runs, but these steps failed: ${failed.join(", ")}.` }),
    container: name,
    container_id: container.id,
    image,
    purpose: metadata.purpose,
    connect_command: session?.connectCommand,
    workdir: metadata.workdir,
    ports: container.ports,
    env_vars_injected: session ? forwarded.injected : metadata.own_env.length,
    persistent: metadata.persistent,
    cache_used: cached,
    provisioning_report: report,
  };
}

async function provideImage({ image, request }: Plan, purpose: string | null, context: Context, images: Images) {
  const { engine, caller, signal, progress } = context;
  const waiter = { env: caller.env, signal, onProgress: progress };
  const fresh = request.cache_bust;
  if (image) {
    await images.pull(engine, image, waiter, fresh);
    return { image, cached: false };
  }
  const definition = purposeDefinition(imagePurpose(purpose as string), caller.settings, request.amplifier_version);
  return images.build(engine, definition, waiter, { fresh });
}

async function start(name: string, { engine }: Context) {
  try {
    await engine.start(name);
    return await engine.existing(name);
  } catch (error) {
    await engine.remove(name);
    throw error;
  }
}
