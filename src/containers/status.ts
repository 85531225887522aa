import type { DockerDetails, DockerEngine } from "../engines/docker/docker-engine.ts";
import { UserError } from "../lib/errors.ts";
import { stackServices } from "./compose/stack.ts";
import type { Context } from "./context.ts";
import type { Creation, Creations } from "./create/creations.ts";
import { listJobs } from "./jobs.ts";
import { findDevContainer, isDevContainer, metadataOf } from "./metadata.ts";
import type { Request, Result } from "./schema.ts";
import { Session } from "./shell/session.ts";

export async function listContainers(engine: DockerEngine, { pending }: Creations): Promise<Result> {
  const made = (await engine.list()).filter((container) => isDevContainer(container) && !pending.has(container.name));
  const coming = [...pending.values()].map(({ plan: { spec, image = "" } }) => {
    return { ...spec, image, status: "creating", ports: [] };
  });
  const containers = [...coming, ...made].map(({ name, status, image, ports, labels }) => {
    const { purpose, persistent } = metadataOf({ labels });
    return { name, status, image, ports, purpose, persistent };
  });
  return { containers, count: containers.length };
}

export async function containerStatus(
  { container: name, timeout = 0 }: Request<"status">,
  context: Context,
  creations: Creations,
): Promise<Result> {
  const { engine } = context;
  const creation = creations.pending.get(name);
  if (creation && !(await creations.wait(creation, timeout, context))) return stillCreating(creation);
  const made = creations.recall(name);
  const container = await findDevContainer(engine, name).catch((error) => {
    if (!made?.error || made.container_id || error.code !== "not_found") throw error;
    throw new UserError("not_found", `${name} was not created. ${made.error}`);
  });
  const metadata = metadataOf(container);
  const interrupted = { error: "Its set-up was interrupted. Destroy it and create it again." };
  return {
    ...(made?.container_id === container.id ? made : interrupted),
    container: name,
    running: container.running,
    status: container.status,
    started_at: container.startedAt,
    image: container.image,
    ports: container.ports,
    detail: container.exitReason,
    metadata,
    ...(container.running && { jobs: await jobsOf(engine, container) }),
    ...(metadata.compose && { compose_services: await stackServices(engine, name) }),
  };
}

export function stillCreating({ plan, detail }: Creation): Result {
  const advice = "It goes on in the background. Call status with a timeout to wait for its report.";
  return { container: plan.spec.name, status: "creating", running: false, detail: `${detail}\n${advice}` };
}

/** In a session of its own, so that an onlooker with no keys does not decide a restarted container's environment. */
async function jobsOf(engine: DockerEngine, container: DockerDetails): Promise<Result["jobs"]> {
  const session = new Session(engine, container.name, metadataOf(container));
  // An image with no shell has no jobs, and its report says why.
  return listJobs(session)
    .catch(() => undefined)
    .finally(() => session.close());
}
