import type Docker from "dockerode";
import type { ContainerSpec, Mount } from "../engine.ts";

/** What an engine said about itself. */
export interface Traits {
  kind: "docker" | "podman";
  version: string;
  /** Whether it sees this machine's files. */
  local: boolean;
  rootless: boolean;
  selinux: boolean;
  runtimes: string[];
  storageFolder: string;
}

/** A container that only Docker and Podman need to make. */
export interface DockerSpec extends ContainerSpec {
  /** Published on loopback. The engine picks a host port that is left out. */
  ports?: { host?: number; container: number; protocol: string }[];
  cpus?: number;
  gpu?: boolean;
  /** `name:address` lines for /etc/hosts. */
  extraHosts?: string[];
  /** Folders in memory, which no image of the container includes. */
  memoryFolders?: string[];
  /** Folders on disk that go with the container, and that no image of it includes. */
  scratchFolders?: string[];
  /** Starts again when the engine does. */
  restart?: boolean;
  /** The mounts are the user's own folders, so SELinux must not relabel them. */
  foreignMounts?: boolean;
}

export function containerConfig(spec: DockerSpec, traits: Traits): Docker.ContainerCreateOptions {
  const ports = (spec.ports ?? []).map(({ host, container, protocol }) => ({ host, key: `${container}/${protocol}` }));
  const bindings = Object.entries(Object.groupBy(ports, ({ key }) => key)).map(([key, group = []]) => [
    key,
    group.map(({ host }) => ({ HostIp: "127.0.0.1", HostPort: String(host ?? "") })),
  ]);
  return {
    Image: spec.image,
    Labels: spec.labels,
    ...(spec.command && { Entrypoint: spec.command, Cmd: [] }),
    // An image whose own command is a shell or a REPL then waits instead of ending.
    OpenStdin: !spec.command,
    User: spec.user,
    Env: environmentList(spec.env),
    WorkingDir: spec.workdir,
    ExposedPorts: Object.fromEntries(ports.map(({ key }) => [key, {}])),
    // Even for `none`, Docker spends most of a start on a network sandbox, whose only use there is /etc/hosts.
    NetworkDisabled:
      traits.kind === "docker" &&
      spec.network === "none" &&
      spec.mounts?.some(({ container }) => container === "/etc/hosts"),
    HostConfig: {
      Init: true,
      Privileged: false,
      SecurityOpt: ["no-new-privileges", ...(traits.selinux && spec.foreignMounts ? ["label=disable"] : [])],
      Memory: spec.memoryBytes,
      MemorySwap: spec.memoryBytes,
      PidsLimit: spec.pidsLimit,
      NanoCpus: spec.cpus && Math.round(spec.cpus * 1e9),
      NetworkMode: spec.network,
      PortBindings: Object.fromEntries(bindings),
      ExtraHosts: spec.extraHosts,
      Tmpfs: Object.fromEntries((spec.memoryFolders ?? []).map((folder) => [folder, "mode=755,size=16m"])),
      RestartPolicy: spec.restart ? { Name: "unless-stopped" } : undefined,
      DeviceRequests: spec.gpu ? [gpuRequest(traits)] : undefined,
      ...storage(spec, traits),
    },
  };
}

export function environmentList(env: Record<string, string> = {}): string[] {
  return Object.entries(env).map(([name, value]) => `${name}=${value}`);
}

function gpuRequest({ kind }: Traits): Docker.DeviceRequest {
  return kind === "podman"
    ? { Driver: "cdi", DeviceIDs: ["nvidia.com/gpu=all"] }
    : { Count: -1, Capabilities: [["gpu"]] };
}

function storage(spec: DockerSpec, { local, selinux }: Traits): Docker.HostConfig {
  const mounts: Mount[] = [...(spec.workspace ? [{ ...spec.workspace, readOnly: false }] : []), ...(spec.mounts ?? [])];
  const volume = (Target: string) => ({ Type: "volume" as const, Source: "", Target });
  const scratch = (spec.scratchFolders ?? []).map(volume);
  if (!local) return { Mounts: [...scratch, ...mounts.map(({ container }) => volume(container))] };
  // Only `Binds` can relabel. Elsewhere `Mounts` is better: it takes any path, and never makes a missing one as root.
  if (selinux && !spec.foreignMounts) {
    return {
      Mounts: scratch,
      Binds: mounts.map(({ host, container, readOnly }) => `${host}:${container}:${readOnly ? "ro" : "rw"},z`),
    };
  }
  const binds = mounts.map(({ host, container, readOnly }) => ({
    Type: "bind" as const,
    Source: host,
    Target: container,
    ReadOnly: readOnly,
  }));
  return { Mounts: [...scratch, ...binds] };
}
