import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "../../lib/errors.ts";
import { type Env, homeOf } from "../../settings/locations.ts";
import { clientFolder, currentContext, readContext } from "./client-config.ts";

export interface Endpoint {
  /** Why an engine might be here, for error messages. */
  source: string;
  /** As in `DOCKER_HOST`. */
  url: string;
  /** A folder that may hold `ca.pem`, `cert.pem` and `key.pem`. */
  certificates?: string;
  sshAgent?: string;
}

/** Where an engine may be, best first. An engine that a variable names is the only choice. */
export function findEndpoints(env: Env, platform: NodeJS.Platform): Endpoint[] {
  const sshAgent = env.SSH_AUTH_SOCK;
  if (env.DOCKER_HOST) {
    const certificates = env.DOCKER_TLS_VERIFY ? env.DOCKER_CERT_PATH || clientFolder(env) : undefined;
    return [{ source: "DOCKER_HOST", url: env.DOCKER_HOST, certificates, sshAgent }];
  }
  if (env.CONTAINER_HOST) return [{ source: "CONTAINER_HOST", url: env.CONTAINER_HOST, sshAgent }];

  const usual = platform === "win32" ? WINDOWS_PIPES : usualSockets(env, platform);
  const name = currentContext(env);
  if (!name) return usual;
  const { url, certificates } = readContext(name, env);
  const context = url ? [{ source: `docker context ${name}`, url, certificates, sshAgent }] : [];
  if (!env.DOCKER_CONTEXT) return [...context, ...usual.filter((endpoint) => endpoint.url !== url)];
  if (!url) throw new UserError("invalid", `DOCKER_CONTEXT names ${name}, which \`docker context ls\` does not list.`);
  return context;
}

const WINDOWS_PIPES: Endpoint[] = [
  { source: "Docker Desktop", url: "npipe:////./pipe/docker_engine" },
  { source: "Podman machine", url: "npipe:////./pipe/podman-machine-default" },
];

function usualSockets(env: Env, platform: NodeJS.Platform): Endpoint[] {
  const home = homeOf(env);
  // Desktop clients start servers with next to no variables.
  const runtime = env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`;
  const machines = join(home, ".local/share/containers/podman/machine");
  const sockets: [source: string, path: string, only?: NodeJS.Platform][] = [
    ["Docker", "/var/run/docker.sock"],
    ["Docker Desktop", join(home, ".docker/run/docker.sock")],
    ["Docker Desktop", join(home, ".docker/desktop/docker.sock"), "linux"],
    ["rootless Docker", join(runtime, "docker.sock"), "linux"],
    ["OrbStack", join(home, ".orbstack/run/docker.sock"), "darwin"],
    ["Colima", join(env.COLIMA_HOME || join(home, ".colima"), "default/docker.sock")],
    ["Colima", join(env.XDG_CONFIG_HOME || join(home, ".config"), "colima/default/docker.sock")],
    ["Rancher Desktop", join(home, ".rd/docker.sock")],
    ["rootless Podman", join(runtime, "podman/podman.sock"), "linux"],
    ["Podman", "/run/podman/podman.sock", "linux"],
    ["Podman machine", join(env.TMPDIR || tmpdir(), "podman/podman-machine-default-api.sock"), "darwin"],
    ["Podman machine", join(machines, "podman.sock"), "darwin"],
    ["Podman machine", join(machines, "qemu/podman.sock"), "darwin"],
  ];
  return sockets
    .filter(([, , only]) => !only || only === platform)
    .map(([source, path]) => ({ source, url: `unix://${path}` }));
}
