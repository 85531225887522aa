// Holds a Compose project to the same rules as `create`. It works on Compose's own resolved form of the file.
import { isAbsolute, resolve } from "node:path";
import { type Labels, OWNER_LABEL } from "../../engines/engine.ts";
import { UserError } from "../../lib/errors.ts";
import type { Context } from "../context.ts";
import { memoryBytes } from "../runtime.ts";

type Part = {
  name?: string;
  labels?: Labels;
  external?: boolean;
  driver?: string;
  driver_opts?: object;
  file?: string;
};

interface Service {
  image?: string;
  labels?: Labels;
  network_mode?: string;
  ports?: { host_ip?: string }[];
  volumes?: { type: string; source?: string; read_only?: boolean; bind?: object }[];
  env_file?: { path: string }[];
  build?: { context: string; dockerfile?: string; labels?: Labels };
  gpus?: unknown;
  security_opt?: string[];
  init?: boolean;
  mem_limit?: string;
  pids_limit?: number;
  deploy?: { resources?: { limits?: { memory?: string; pids?: number }; reservations?: { devices?: unknown[] } } };
}

export interface Project {
  services?: Record<string, Service>;
  networks?: Record<string, Part>;
  volumes?: Record<string, Part>;
  secrets?: Record<string, Part>;
  configs?: Record<string, Part>;
}

const words = (text: string) => new Set(text.split(/\s+/));

/** What is not listed is refused: Compose keeps gaining ways to reach the host. */
const SERVICE_KEYS = words(`image build command entrypoint environment env_file working_dir user hostname domainname
  container_name labels depends_on links profiles healthcheck restart stop_signal stop_grace_period init tty stdin_open
  ports expose networks network_mode extra_hosts dns dns_search dns_opt volumes tmpfs secrets configs read_only platform
  pull_policy deploy mem_limit mem_reservation memswap_limit cpus cpu_shares pids_limit shm_size ulimits cap_drop gpus
  security_opt group_add logging develop attach`);
const BUILD_KEYS = words("context dockerfile dockerfile_inline args target labels no_cache pull");

export async function harden(project: Project, labels: Labels, context: Context): Promise<void> {
  const marks = { ...labels, [OWNER_LABEL]: context.engine.owner };
  for (const [name, service] of Object.entries(project.services ?? {})) hardenService(name, service, marks, context);

  for (const [key, network] of Object.entries(project.networks ?? {})) {
    if (network.external) {
      const found = await context.engine.networks.find(network.name ?? key);
      if (found?.driver !== "bridge") refuse(`the network ${key}, which is not an existing bridge network`);
      continue;
    }
    if ((network.driver ?? "bridge") !== "bridge" || network.driver_opts) refuse(`a driver for the network ${key}`);
    own(network, marks);
  }
  for (const [key, volume] of Object.entries(project.volumes ?? {})) {
    if (volume.external || volume.driver_opts || (volume.driver ?? "local") !== "local") {
      refuse(`the volume ${key}, which is external or has a driver`);
    }
    own(volume, marks);
  }
  for (const part of [...Object.values(project.secrets ?? {}), ...Object.values(project.configs ?? {})]) {
    if (part.file) part.file = judge(part.file, "let a service read", context);
  }
}

function hardenService(name: string, service: Service, marks: Labels, context: Context): void {
  const { policy, caller } = context;
  refuseUnknown(service, SERVICE_KEYS, `the service ${name}`);
  if (service.security_opt?.some((option) => !/^no-new-privileges([:=]true)?$/.test(option))) {
    refuse(`security_opt in the service ${name}`);
  }
  const { network_mode: mode = "bridge", build, deploy } = service;
  if (mode === "host") policy.require("host_network", `give the service ${name} this machine's own network`);
  else if (!/^(bridge|none|service:.*)$/.test(mode)) refuse(`network_mode ${mode} in the service ${name}`);
  if (service.gpus || deploy?.resources?.reservations?.devices) {
    policy.require("gpu", `give the service ${name} this machine's GPUs`);
  }

  for (const file of service.env_file ?? []) file.path = judge(file.path, "let a service read", context);
  for (const volume of service.volumes ?? []) {
    if (volume.type === "volume" || volume.type === "tmpfs") continue;
    if (volume.type !== "bind" || !context.engine.sharesFiles) refuse(`a ${volume.type} mount in the service ${name}`);
    volume.source = judge(volume.source ?? "", `let a service read${volume.read_only ? "" : " and write"}`, context);
    // Drops relabelling and propagation, which both change the host.
    volume.bind = { create_host_path: true };
  }
  if (build) {
    refuseUnknown(build, BUILD_KEYS, `the build of ${name}`);
    if (isAbsolute(build.context)) {
      judge(resolve(build.context, build.dockerfile ?? "."), "build from", context);
      build.context = judge(build.context, "build from", context);
    }
    build.labels = { ...build.labels, ...marks };
    // The build would take this name from whatever image has it.
    delete service.image;
  }

  for (const port of service.ports ?? []) port.host_ip = "127.0.0.1";
  const relabelled = context.engine.traits.selinux && service.volumes?.some(({ type }) => type === "bind");
  service.security_opt = ["no-new-privileges:true", ...(relabelled ? ["label=disable"] : [])];
  const theirs = Object.entries(service.labels ?? {}).filter(([key]) => !key.startsWith("csa."));
  service.labels = { ...Object.fromEntries(theirs), ...marks };

  // Compose wants each limit to be the same in both places where it can be written.
  const { security } = caller.settings;
  const limits = deploy?.resources?.limits ?? {};
  const positive = (value: unknown) => (Number(value) > 0 ? Number(value) : undefined);
  limits.memory = String(positive(service.mem_limit ?? limits.memory) ?? memoryBytes(security.memory_limit));
  limits.pids = positive(service.pids_limit ?? limits.pids) ?? security.pids_limit;
  service.mem_limit = limits.memory;
  service.pids_limit = limits.pids;
}

/** Without its own name a part gets the project's, so it cannot be somebody else's network or volume. */
function own(part: Part, marks: Labels): void {
  delete part.name;
  part.labels = { ...part.labels, ...marks };
}

/** In Compose's form a dollar sign is doubled. */
function judge(path: string, use: string, { policy }: Context): string {
  return policy.path(path.split("$$").join("$"), use).split("$").join("$$");
}

function refuseUnknown(values: object, known: Set<string>, place: string): void {
  const unknown = Object.keys(values).filter((key) => !known.has(key) && !key.startsWith("x-"));
  if (unknown.length > 0) refuse(`${unknown.join(", ")} in ${place}`);
}

export function refuse(what: string): never {
  throw new UserError(
    "invalid",
    `The Compose file cannot be run safely with ${what}. Remove that, or run Compose yourself.`,
  );
}
