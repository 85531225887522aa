import type { Readable, Writable } from "node:stream";
import type { Settings } from "../settings/schema.ts";

/** Carries the owner's id on everything that we make. */
export const OWNER_LABEL = "csa.owner";

/**
 * What runs containers, limited to what a Pod can do too. An engine serves one owner, a data directory: it labels
 * what it makes, and treats a container without that label as one that does not exist.
 *
 * Failures are `UserError`s; the code `unavailable` means that the engine did not answer and may come back.
 */
export interface Engine {
  readonly kind: "docker" | "podman" | "kubernetes";
  /** Where the engine answers. */
  readonly endpoint: string;
  readonly owner: string;
  /** Whether folders of this machine can be mounted. If not, files travel by `copyIn` and `copyOut`. */
  readonly sharesFiles: boolean;

  /** Rejects if a container could not be made now. It makes nothing. */
  check(settings: Settings): Promise<void>;
  /** Refuses a name that exists, with the code `conflict`. */
  create(spec: ContainerSpec): Promise<Container>;
  /** Stops a container and gives it another spec, keeping its workspace. Not every engine can. */
  update?(spec: ContainerSpec): Promise<Container>;
  /** Resolves once `exec` will work. `onWait` hears why that is taking time, as with an unschedulable Pod. */
  start(name: string, options?: { signal?: AbortSignal; onWait?: (reason: string) => void }): Promise<void>;
  /** Ends every process at once and keeps the container. A stopped or missing one is no error. */
  stop(name: string): Promise<void>;
  /** Removes the container, running or not. A missing one is no error. */
  remove(name: string): Promise<void>;
  inspect(name: string): Promise<Container | undefined>;
  list(labels?: Labels): Promise<Container[]>;
  exec(name: string, options: ExecOptions): Promise<ContainerProcess>;
  /** The words that a person types to run a command there in their terminal. */
  terminalCommand(name: string, options: Pick<ExecOptions, "command" | "user">): string[];
  /** Unpacks a tar stream into a folder of a running container. */
  copyIn(name: string, folder: string, tar: Readable): Promise<void>;
  /** A tar stream whose top entry is the file or folder at `path`. */
  copyOut(name: string, path: string): Promise<Readable>;
  /** Reports changes until `signal` aborts. After a lost connection it reconnects and reports `resync`. */
  watch(listener: (event: EngineEvent) => void, signal: AbortSignal): void;
  /** Whether it has lost a process for want of memory since it started. Only Docker has an event for that. */
  ranOutOfMemory(name: string): Promise<boolean>;
  /** Goes on with the credentials of a newer connection to the same endpoint. */
  renew?(newer: this): void;
}

export type Labels = Record<string, string>;

export interface ContainerSpec {
  name: string;
  image: string;
  labels: Labels;
  /** Replaces the image's entrypoint and command. Unset, the image's own run. */
  command?: string[];
  /** `uid:gid`. */
  user?: string;
  /** Shows in `inspect`, so it holds no secret. */
  env?: Record<string, string>;
  workdir?: string;
  /** Outlives a stop: this folder of the host or, where files are not shared, a volume that starts empty. */
  workspace?: { host: string; container: string };
  /** Where files are not shared, each mount is an empty folder for `copyIn` to fill after every start. */
  mounts?: Mount[];
  /** `none`, or the name of one of the engine's networks. */
  network: string;
  memoryBytes: number;
  pidsLimit: number;
  /** What only a Pod needs. Default: the settings' defaults. */
  cluster?: Partial<Settings["kubernetes"]>;
}

export interface Mount {
  host: string;
  container: string;
  readOnly: boolean;
}

export interface Container {
  id: string;
  name: string;
  image: string;
  labels: Labels;
  running: boolean;
  /** Why it last ended, when the engine knows: out of memory, evicted, an exit code. */
  exitReason?: string;
}

export interface ExecOptions {
  command: string[];
  /** Default: the container's user. */
  user?: string;
  env?: Record<string, string>;
  cwd?: string;
}

export interface ContainerProcess {
  stdin: Writable;
  /** Both outputs exert backpressure, so read or `resume` each. They end when the process or the connection does. */
  stdout: Readable;
  stderr: Readable;
  /** Call it after the outputs end. `undefined` means that the connection was lost first. */
  exitCode(): Promise<number | undefined>;
  /** Drops the connection, which closes the process's stdin. */
  close(): void;
}

export type EngineEvent =
  { type: "started" | "stopped" | "removed" | "out_of_memory"; name: string } | { type: "resync" };
