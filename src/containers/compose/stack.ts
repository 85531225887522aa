// The Compose services beside a container. Compose reads and starts them; they are found and removed by label.
import { statSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parseAllDocuments } from "yaml";
import { clientFolder } from "../../engines/docker/client-config.ts";
import type { DockerEngine } from "../../engines/docker/docker-engine.ts";
import type { Container } from "../../engines/engine.ts";
import { messageOf, UserError } from "../../lib/errors.ts";
import { readText } from "../../lib/files.ts";
import type { Env } from "../../settings/locations.ts";
import type { Context } from "../context.ts";
import { runProgram } from "../program.ts";
import { digest } from "../runtime.ts";
import type { CreateRequest, Result } from "../schema.ts";
import { harden, type Project, refuse } from "./harden.ts";

/** Its value is the name of the container that the service or network belongs to. */
const STACK_LABEL = "csa.stack";
const PROGRAMS = [["docker", "compose"], ["docker-compose"]];
/** All that Compose gets of the user's variables. A key that it interpolated would show in `inspect`. */
const NEEDED_VARIABLES = /^(PATH|HOME|USERPROFILE|SYSTEMROOT|SSH_AUTH_SOCK|DOCKER_(TLS_VERIFY|CERT_PATH))$/i;
const MAX_SERVICES = 50;
const READ_TIMEOUT_MS = 30_000;

export interface Stack {
  command: string[];
  folder: string;
  env: Env;
  project: Project;
}

export async function planStack(name: string, request: CreateRequest, context: Context): Promise<Stack | undefined> {
  const { engine, caller, policy } = context;
  const { compose_file, compose_content } = request;
  if (!compose_file && !compose_content) return undefined;
  if (compose_file && compose_content)
    throw new UserError("invalid", "Give compose_file or compose_content, not both.");
  const file = compose_file && policy.path(compose_file, "read");
  const folder = file ? dirname(file) : caller.cwd;
  const dotEnv = join(folder, ".env");
  const envFiles = statSync(dotEnv, { throwIfNoEntry: false })?.isFile() ? [policy.path(dotEnv, "read")] : [];
  // Compose's errors quote what it reads, so it reads nothing that is not approved.
  if (file || envFiles.length > 0) policy.enforce();
  const input = file ? readText(file, "Compose file") : (compose_content as string);
  // An included file is merged in with its variables already read, out of the policy's sight.
  if (hasInclude(input)) refuse("include");

  const env = {
    ...Object.fromEntries(Object.entries(caller.env).filter(([variable]) => NEEDED_VARIABLES.test(variable))),
    DOCKER_CONFIG: clientFolder(caller.env),
    DOCKER_HOST: engine.endpoint,
  };
  const id = `${name.toLowerCase().replaceAll(".", "_")}-${digest([engine.owner, name])}`;
  const command = [...(await findCompose(env, folder)), "-p", id, "--project-directory", folder, "-f", "-"];
  const project = await resolveProject({ command, folder, env }, input, envFiles, request.env);
  const count = Object.keys(project.services ?? {}).length;
  if (count === 0 || count > MAX_SERVICES) {
    throw new UserError("invalid", `The Compose file has ${count} services. It needs 1 to ${MAX_SERVICES}.`);
  }
  await harden(project, { [STACK_LABEL]: name }, context);
  return { command, folder, env, project };
}

/** Starts the services, and joins the container to their networks so that it reaches them by name. */
export async function startStack(stack: Stack, container: Container, context: Context): Promise<string> {
  const { engine, signal, progress } = context;
  const { command, folder: cwd, env, project } = stack;
  const input = JSON.stringify(project);
  await runProgram([...command, "up", "--detach"], { env, cwd, input, signal, onLine: progress });
  for (const network of await engine.networks.list({ [STACK_LABEL]: container.name })) {
    await engine.networks.join(network, container.id);
  }
  return Object.keys(project.services ?? {}).join(", ");
}

export async function stackServices(
  engine: DockerEngine,
  name: string,
): Promise<NonNullable<Result["compose_services"]>> {
  return (await engine.list({ [STACK_LABEL]: name })).map(({ labels, status, image, ports }) => ({
    name: labels["com.docker.compose.service"] ?? "",
    status,
    image,
    ports,
  }));
}

/** Named volumes stay, as after `docker compose down`, and a stack of the same name gets them back. */
export async function removeStack(engine: DockerEngine, name: string, graceSeconds: number): Promise<void> {
  const services = await engine.list({ [STACK_LABEL]: name });
  await Promise.all(
    services.map((service) => engine.stop(service.name, graceSeconds).then(() => engine.remove(service.name))),
  );
  for (const network of await engine.networks.list({ [STACK_LABEL]: name })) await engine.networks.remove(network);
}

function hasInclude(input: string): boolean {
  try {
    return parseAllDocuments(input, { merge: true }).some(
      (document) => document.toJS({ maxAliasCount: 1000 })?.include,
    );
  } catch (error) {
    throw unreadable(error);
  }
}

/** The request's variables go in a file. In Compose's own environment, one such as LD_PRELOAD would run code here. */
async function resolveProject(
  { command, folder: cwd, env }: Omit<Stack, "project">,
  input: string,
  envFiles: string[],
  variables: Record<string, string> = {},
): Promise<Project> {
  const scratch = await mkdtemp(join(tmpdir(), "csa-compose-"));
  try {
    const lines = Object.entries(variables).map(([name, value]) => `${name}="${value.replace(/["$\\]/g, "\\$&")}"\n`);
    await writeFile(join(scratch, "env"), lines.join(""));
    const flags = [...envFiles, join(scratch, "env")].flatMap((file) => ["--env-file", file]);
    const asked = [...command, ...flags, "config", "--no-env-resolution", "--format", "json"];
    return JSON.parse(await runProgram(asked, { env, cwd, input, signal: AbortSignal.timeout(READ_TIMEOUT_MS) }));
  } catch (error) {
    throw unreadable(error);
  } finally {
    await rm(scratch, { recursive: true });
  }
}

function unreadable(cause: unknown): UserError {
  const old = /unknown flag/.test(messageOf(cause)) ? " A newer Compose is needed." : "";
  return new UserError("invalid", `Compose cannot read the file: ${messageOf(cause)}${old}`, { cause });
}

async function findCompose(env: Env, cwd: string): Promise<string[]> {
  for (const program of PROGRAMS) {
    if (await runProgram([...program, "version"], { env, cwd }).catch(() => "")) return program;
  }
  throw new UserError("invalid", "Neither `docker compose` nor `docker-compose` works here. Install Docker Compose.");
}
