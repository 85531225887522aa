// Turns a request into what will be made. All that can refuse it, or needs approval, comes up here, before any work.
import { posix } from "node:path";
import type { DockerSpec } from "../../engines/docker/container-config.ts";
import { checkReference } from "../../engines/docker/image-store.ts";
import { UserError } from "../../lib/errors.ts";
import { planStack, type Stack } from "../compose/stack.ts";
import type { Context } from "../context.ts";
import { labelsFor, type Metadata } from "../metadata.ts";
import { hostUser, memoryBytes } from "../runtime.ts";
import type { CreateRequest, Step } from "../schema.ts";
import { JOBS_FOLDER, RUN_FOLDER } from "../shell/scripts.ts";
import { newRunId } from "../shell/session.ts";
import { type Source, sourceOf } from "./clone.ts";
import { planMounts } from "./mounts.ts";
import { isLanguage } from "./project.ts";
import { forwardedNames } from "./variables.ts";

export interface Plan {
  request: CreateRequest;
  /** Unset when the purpose's image is to be built. */
  image?: string;
  spec: Omit<DockerSpec, "image">;
  metadata: Metadata;
  /** How the current directory was mounted, or why it was not. */
  workspace: Step;
  tryRepo?: Source;
  repos: { source: Source; path?: string; install?: string }[];
  dotfiles?: { source: Source; script?: string; branch?: string; target?: string };
  stack?: Stack;
}

/** The snapshot that a container is restored from. */
export type Origin = { image: string; metadata: Metadata };

export async function planContainer(request: CreateRequest, context: Context, origin?: Origin): Promise<Plan> {
  const { engine, caller, policy } = context;
  const { settings } = caller;
  const { purpose, image } = chooseImage(request, settings.default_image, origin);
  // A stranger's code gets nothing of the user's unless the request says so, and neither does a snapshot of it.
  const trusted = ![purpose, origin?.metadata.purpose].some((each) => each === "try-repo" || each === "clean");
  const usual = settings.auto_passthrough;
  const name = request.name ?? `${purpose ?? "dev"}-${newRunId().slice(0, 6)}`;

  const sshByDefault = trusted && usual.forward_ssh;
  const ssh = request.forward_ssh ?? sshByDefault;
  if (ssh && !sshByDefault) policy.require("ssh", "give a container your SSH keys, read-only");
  if (request.gpu) policy.require("gpu", "give a container this machine's GPUs");
  const passthrough = request.env_passthrough ?? (trusted ? "auto" : "none");
  if (passthrough === "all") policy.require("all_env", "give a container all of your environment variables");

  const { mounts, workdir, workdir_link, workspace } = await planMounts(request, context, {
    workdir: posix.resolve(
      request.workdir ?? origin?.metadata.workdir_link ?? origin?.metadata.workdir ?? "/workspace",
    ),
    trusted,
    ssh,
  });
  const network = await checkNetwork(request.network ?? "bridge", context);
  const stack = await planStack(name, request, context);
  checkCombinations(request, purpose, network, Boolean(stack));

  const own_env = Object.keys(request.env ?? {});
  const metadata: Metadata = {
    purpose: trusted || !origin ? purpose : origin.metadata.purpose,
    persistent: request.persistent ?? false,
    workdir,
    workdir_link,
    user: request.user ?? origin?.metadata.user ?? hostUser(engine),
    mounts,
    own_env,
    forwarded_env: forwardedNames(passthrough, caller).filter((variable) => !own_env.includes(variable)),
    forward_git: request.forward_git ?? (trusted && usual.forward_git),
    forward_gh: request.forward_gh ?? (trusted && usual.forward_gh),
    forward_ssh: ssh,
    forward_amplifier: purpose === "amplifier" && passthrough !== "none",
    compose: Boolean(stack),
  };
  const spec: Plan["spec"] = {
    name,
    labels: { ...request.labels, ...labelsFor(name, metadata) },
    env: request.env,
    mounts,
    foreignMounts: mounts.length > 0,
    memoryFolders: [RUN_FOLDER],
    scratchFolders: [JOBS_FOLDER],
    network,
    ports: request.ports?.map((port) => ({ ...port, protocol: port.protocol ?? "tcp" })),
    extraHosts: request.add_hosts?.map((entry) => entry.replace(/[:=]/, ":")),
    memoryBytes: memoryBytes(request.memory_limit ?? settings.security.memory_limit),
    pidsLimit: settings.security.pids_limit,
    cpus: request.cpu_limit,
    gpu: request.gpu,
    restart: metadata.persistent,
  };
  return {
    request,
    image,
    spec,
    metadata,
    workspace,
    stack,
    tryRepo: request.repo_url ? sourceOf(request.repo_url, policy) : undefined,
    repos: (request.repos ?? []).map(({ url, ...rest }) => ({ source: sourceOf(url, policy), ...rest })),
    dotfiles: planDotfiles(request, context, trusted && !origin),
  };
}

function chooseImage(request: CreateRequest, fallback: string | undefined, origin: Origin | undefined) {
  const trying = request.repo_url && (!request.purpose || isLanguage(request.purpose));
  const purpose = trying ? "try-repo" : (request.purpose ?? origin?.metadata.purpose ?? null);
  if (origin && request.image)
    throw new UserError("invalid", "restore takes its image from the snapshot. Leave image out.");
  if (purpose === "try-repo" && !request.repo_url && !origin)
    throw new UserError("invalid", "try-repo needs repo_url.");
  const image = origin?.image ?? request.image ?? (purpose ? undefined : fallback);
  return image ? { purpose, image: checkReference(image) } : { purpose: purpose ?? "general", image: undefined };
}

async function checkNetwork(name: string, { engine, policy }: Context): Promise<string> {
  if (name === "bridge" || name === "none") return name;
  const driver = name === "host" ? "host" : (await engine.networks.find(name))?.driver;
  if (!driver) throw new UserError("not_found", `There is no network named ${name}. Make it with create_network.`);
  if (driver === "host") policy.require("host_network", "give a container this machine's own network");
  return name;
}

function checkCombinations(request: CreateRequest, purpose: string | null, network: string, stack: boolean): void {
  const reserved = Object.keys(request.labels ?? {}).find((key) => /^(csa|com\.docker\.compose)\./.test(key));
  const detached = network === "none" || network === "host";
  const problem = [
    reserved && `The label ${reserved} is reserved.`,
    request.repo_url && purpose !== "try-repo" && `repo_url is for try-repo or a language. With ${purpose}, use repos.`,
    (request.amplifier_bundle || request.amplifier_version) &&
      purpose !== "amplifier" &&
      "amplifier_bundle and amplifier_version are for the purpose amplifier.",
    detached && request.ports?.length && `Ports cannot be published on the network ${network}.`,
    detached && stack && `A container on the network ${network} cannot reach Compose services.`,
  ].find(Boolean);
  if (problem) throw new UserError("invalid", problem as string);
}

function planDotfiles(request: CreateRequest, { caller, policy }: Context, byDefault: boolean): Plan["dotfiles"] {
  const { dotfiles_repo: asked } = request;
  // The settings' script and branch belong to the settings' repository.
  const usual = asked ? {} : caller.settings.dotfiles;
  const repo = asked ?? (byDefault ? usual.repo : undefined);
  if (!repo || request.dotfiles_skip) return undefined;
  return {
    // A path in the settings file is there by the user's own hand, so it needs no approval.
    source: sourceOf(repo, asked ? policy : { path: (path) => policy.resolve(path) }),
    script: request.dotfiles_script ?? usual.script,
    branch: request.dotfiles_branch ?? usual.branch,
    target: request.dotfiles_target ?? usual.target,
  };
}
