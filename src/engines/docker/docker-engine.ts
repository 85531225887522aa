import { Readable } from "node:stream";
import type Docker from "dockerode";
import { UserError } from "../../lib/errors.ts";
import {
  type Container,
  type ContainerProcess,
  type Engine,
  type EngineEvent,
  type ExecOptions,
  type Labels,
  OWNER_LABEL,
} from "../engine.ts";
import { countMemoryKills } from "../memory-kills.ts";
import { type Api, labelFilter, NAME_PATTERN } from "./api.ts";
import { containerConfig, type DockerSpec, type Traits } from "./container-config.ts";
import { followEvents } from "./events.ts";
import { demultiplex, startProcess } from "./exec.ts";
import { ImageStore } from "./image-store.ts";
import { Networks } from "./networks.ts";

export interface DockerContainer extends Container {
  /** The engine's word: `created`, `running`, `exited` and so on. */
  status: string;
  /** Such as `127.0.0.1:8080->80/tcp`. */
  ports: string[];
}

export interface DockerDetails extends DockerContainer {
  startedAt: string;
}

/** Docker, and Podman through its Docker-compatible API. */
export class DockerEngine implements Engine {
  readonly kind: Traits["kind"];
  readonly endpoint: string;
  readonly sharesFiles: boolean;
  readonly images: ImageStore;
  readonly networks: Networks;

  /**
   * Starts go through `unpooledApi`. A daemon that is shutting down takes no new connection, but still starts a container
   * if asked over an old one, and may then never be able to start it again.
   */
  constructor(
    private readonly api: Api,
    private readonly unpooledApi: Api,
    readonly owner: string,
    readonly traits: Traits,
  ) {
    this.kind = traits.kind;
    this.endpoint = api.endpoint;
    this.sharesFiles = traits.local;
    this.images = new ImageStore(api, owner);
    this.networks = new Networks(api, owner);
  }

  async check(): Promise<void> {
    await this.list();
  }

  async create(spec: DockerSpec): Promise<Container> {
    const { name, image } = spec;
    const labels = { ...spec.labels, [OWNER_LABEL]: this.owner };
    // Without `_query` and `_body`, dockerode repeats the whole body in the URL.
    const request = { _query: { name }, _body: containerConfig({ ...spec, labels }, this.traits) };
    const { id } = await this.api.call(`create the container ${name}`, (docker) =>
      docker.createContainer(request as Docker.ContainerCreateOptions),
    );
    return { id, name, image, labels, running: false };
  }

  async start(name: string, { signal }: { signal?: AbortSignal } = {}): Promise<void> {
    const { id } = await this.existing(name);
    signal?.throwIfAborted();
    // Not aborted midway: the engine would finish the start anyway, after the caller had moved on to stop it.
    await this.unpooledApi.callUnless([304], `start the container ${name}`, (docker) =>
      docker.getContainer(id).start(),
    );
  }

  async stop(name: string, graceSeconds = 0): Promise<void> {
    const found = await this.inspect(name);
    if (!found?.running) return;
    await this.api.callUnless([304, 404], `stop the container ${name}`, (docker) =>
      docker
        .getContainer(found.id)
        .stop({ t: graceSeconds })
        .catch((error) => {
          // Podman has stopped it, and complains that something started it again before it could tidy up.
          if (!/refusing to clean up/.test(error.message)) throw error;
        }),
    );
  }

  async remove(name: string): Promise<void> {
    // Podman's forced removal first waits ten seconds for a process that ignores SIGTERM.
    if (this.kind === "podman") await this.stop(name);
    const found = await this.inspect(name);
    if (!found) return;
    await this.api.callUnless([404], `remove the container ${name}`, async (docker) => {
      const container = docker.getContainer(found.id);
      await container.remove({ force: true, v: true }).catch((error) => {
        if (!/already in progress/.test(error.message)) throw error;
        return container.wait({ condition: "removed" });
      });
    });
  }

  async inspect(name: string): Promise<DockerDetails | undefined> {
    if (!NAME_PATTERN.test(name)) return undefined;
    const found = await this.api.callUnless([404], `inspect the container ${name}`, (docker) =>
      docker.getContainer(name).inspect(),
    );
    // The engine also answers to the start of an id, which a name such as "db" can be.
    if (found?.Name.replace(/^\//, "") !== name || found.Config.Labels?.[OWNER_LABEL] !== this.owner) return undefined;
    const { Id: id, Config, State, NetworkSettings } = found;
    return {
      id,
      name,
      image: Config.Image,
      labels: Config.Labels,
      running: State.Running,
      exitReason: exitReason(State),
      status: State.Status,
      startedAt: State.StartedAt,
      ports: Object.entries(NetworkSettings.Ports ?? {}).flatMap(([port, bindings]) =>
        (bindings ?? []).map(({ HostIp, HostPort }) => `${HostIp}:${HostPort}->${port}`),
      ),
    };
  }

  async list(labels: Labels = {}): Promise<DockerContainer[]> {
    const filters = labelFilter({ ...labels, [OWNER_LABEL]: this.owner });
    const found = await this.api.call("list containers", (docker) => docker.listContainers({ all: true, filters }));
    return found.map(({ Id, Names, Image, Labels, State, Ports }) => ({
      id: Id,
      name: (Names[0] ?? "").replace(/^\//, ""),
      image: Image,
      labels: Labels,
      running: State === "running",
      status: State,
      ports: (Ports ?? []).flatMap(({ IP, PublicPort, PrivatePort, Type }) =>
        PublicPort ? `${IP}:${PublicPort}->${PrivatePort}/${Type}` : [],
      ),
    }));
  }

  exec(name: string, options: ExecOptions): Promise<ContainerProcess> {
    return this.on(name, "run a command in", (container) => startProcess(container, options));
  }

  terminalCommand(name: string, { command, user }: ExecOptions): string[] {
    const client = [this.kind, this.kind === "podman" ? "--url" : "-H", this.endpoint];
    return [...client, "exec", "-it", ...(user ? ["-u", user] : []), name, ...command];
  }

  async copyIn(name: string, folder: string, tar: Readable): Promise<void> {
    // Files keep the owners that the archive gives them, which is Docker's default and not Podman's.
    const options = { path: folder, noOverwriteDirNonDir: true, copyUIDGID: false };
    await this.on(name, `copy files to ${folder} in`, (container) => container.putArchive(tar, options));
  }

  copyOut(name: string, path: string): Promise<Readable> {
    return this.on(name, `copy ${path} from`, (container) => container.getArchive({ path }) as Promise<Readable>);
  }

  watch(listener: (event: EngineEvent) => void, signal: AbortSignal): void {
    void followEvents(this.api, this.owner, listener, signal);
  }

  async ranOutOfMemory(name: string): Promise<boolean> {
    return Boolean(await countMemoryKills((options) => this.exec(name, options)));
  }

  /** The last lines that the container's own command printed. */
  async logs(name: string, lines: number): Promise<string> {
    const frames = await this.on(name, "read the log of", (container) =>
      container.logs({ stdout: true, stderr: true, tail: lines }),
    );
    const { stdout, stderr } = demultiplex(Readable.from([frames]));
    return Buffer.concat((await Promise.all([stdout.toArray(), stderr.toArray()])).flat()).toString();
  }

  /** The paths that differ from the container's image, deleted ones aside. */
  async changedPaths(name: string): Promise<string[]> {
    const changes: { Path: string; Kind: number }[] | null = await this.on(name, "list the changes in", (container) =>
      container.changes(),
    );
    return Array.isArray(changes) ? changes.filter(({ Kind }) => Kind !== 2).map(({ Path }) => Path) : [];
  }

  /** Saves the container's files, variables and labels as an image. */
  async commit(name: string, image: { repo: string; tag: string }): Promise<void> {
    // Podman needs a body, and dockerode sends none that is empty.
    const commit = (container: Docker.Container) =>
      container.commit({ _query: { container: container.id, ...image }, _body: { Labels: {} } });
    await this.images.replacing(`${image.repo}:${image.tag}`, () => this.on(name, "take a snapshot of", commit));
  }

  private async on<Result>(
    name: string,
    action: string,
    request: (container: Docker.Container) => Promise<Result>,
  ): Promise<Result> {
    const { id } = await this.existing(name);
    return this.api.call(`${action} the container ${name}`, (docker) => request(docker.getContainer(id)));
  }

  async existing(name: string): Promise<DockerDetails> {
    const found = await this.inspect(name);
    if (!found) throw new UserError("not_found", `There is no container named ${name}.`);
    return found;
  }
}

function exitReason({ Running, OOMKilled, Error: failure, ExitCode, Status }: Docker.ContainerInspectInfo["State"]) {
  if (Running) return undefined;
  if (OOMKilled) return "out of memory";
  return failure || (Status === "created" ? undefined : `exit code ${ExitCode}`);
}
