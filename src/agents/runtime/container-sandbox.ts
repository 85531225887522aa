import { join } from "node:path";
import pLimit from "p-limit";
import { agentContainerName, agentUser, startAgentContainer } from "../../containers/agent-container.ts";
import type { Images } from "../../containers/images.ts";
import type { Container, ContainerProcess, Engine, ExecOptions } from "../../engines/engine.ts";
import { engineNetwork } from "../../gateway/egress/network.ts";
import { abortable } from "../../lib/async.ts";
import { UserError } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import { type HostCalls, WORKSPACE } from "../../protocol/calls.ts";
import type { Caller } from "../../settings/caller.ts";
import type { AgentFolder } from "../folder.ts";
import { runnerCommand } from "../kit/launch.ts";
import type { ContainerStatus } from "../schemas.ts";
import { outputOf } from "./output.ts";
import { RemoteFiles } from "./remote-files.ts";
import type { Placement, Sandbox, Waiting } from "./sandbox.ts";
import { Volume } from "./volume.ts";

const KIT = "/opt/csa/kit";
const RUNNER = "/opt/csa/runner";
const KILL_RUNNERS = "kill -9 $(grep -lsa '^csa-runner/' /proc/[0-9]*/cmdline | cut -d/ -f3)";
const ROOT_OUTPUT_BYTES = 1024 * 1024;

export interface ContainerServices {
  dataDir: string;
  owner: string;
  images: Images;
  engineFor(caller: Caller): Promise<Engine>;
  runnerFiles(): Promise<{ folder: string; name: string }>;
}

/** An agent's container, and the last that is known of it. */
export class ContainerSandbox implements Sandbox {
  readonly name: string;
  readonly kitDir: string;
  id: string | null = null;
  status: ContainerStatus = "not_found";
  private engine?: Engine;
  private shape?: string;
  private mountedWorkspace?: bigint;
  private ranOutOfMemory = false;
  private readonly volume: Volume;
  private copiedKit?: string;
  private readonly starts = pLimit(1);
  private readonly pulls = pLimit(1);

  constructor(
    private readonly agentId: string,
    private readonly folder: AgentFolder,
    private readonly services: ContainerServices,
  ) {
    this.name = agentContainerName(services.owner, agentId);
    this.kitDir = join(services.dataDir, "kits", agentId);
    this.volume = new Volume(folder, this.name, WORKSPACE);
  }

  get hasEngine(): boolean {
    return this.engine !== undefined;
  }

  inside(): ReturnType<Sandbox["inside"]> {
    return { workspace: WORKSPACE, kitDir: KIT, contained: true, canUseRoot: this.engine?.kind !== "kubernetes" };
  }

  /** What a person types for a shell in the container, which works while it runs. */
  get connectCommand(): string | undefined {
    if (this.id === null) return undefined;
    return this.engine
      ?.terminalCommand(this.name, { command: ["bash"], user: agentUser(this.engine) })
      .map(quote)
      .join(" ");
  }

  /** If so, it also brings the container's copy of the kit up to date, as a mount would be. */
  async suits(placement: Placement): Promise<boolean> {
    const engine = await this.services.engineFor(placement.caller);
    if (this.shape !== shapeOf(placement) || this.engine !== engine || this.lostWorkspace()) return false;
    if (!engine.sharesFiles && this.copiedKit !== placement.kitRevision) await this.copyKit(placement);
    return true;
  }

  /** Whether the local folder is the workspace itself, and not a copy. It is, where no engine answers. */
  async sharesFiles(caller: Caller): Promise<boolean> {
    if (this.volume.inUse) return false;
    return (await this.services.engineFor(caller).catch(() => undefined))?.sharesFiles ?? true;
  }

  /** Brings the container up, with no runner. One that runs is left as it is, since a turn may be going on in it. */
  ensureRunning(placement: Placement, waiting: Waiting): Promise<void> {
    return this.inTurn(waiting, async () => {
      const container = await this.refresh();
      if (container?.running && !this.lostWorkspace()) await this.volume.seed(this.started, container.id);
      else await this.start(placement, waiting);
    });
  }

  launch(placement: Placement, waiting: Waiting): Promise<ContainerProcess> {
    return this.inTurn(waiting, async () => {
      const [node, runner] = await Promise.all([this.start(placement, waiting), this.services.runnerFiles()]);
      if (!this.started.sharesFiles) {
        await Promise.all([this.files.push(runner.folder, RUNNER), this.copyKit(placement), this.endOldRunner()]);
      }
      return this.exec({ command: runnerCommand(node, `${RUNNER}/${runner.name}`) });
    });
  }

  /** Runs a command in the running container, by default in its workspace. */
  async exec(options: ExecOptions): Promise<ContainerProcess> {
    return this.started.exec(this.name, { cwd: WORKSPACE, user: agentUser(this.started), ...options });
  }

  readonly execAsRoot: HostCalls["execAsRoot"] = async (options) => {
    if (!this.inside().canUseRoot) throw new Error("Commands cannot run as root on this engine.");
    return outputOf(await this.exec({ ...options, user: "0:0" }), ROOT_OUTPUT_BYTES);
  };

  /**
   * Where files are not shared, mirrors the running container's workspace into the local folder. A `path` limits that to
   * what a file browser shows there: one file, or one level of a folder.
   */
  pullWorkspace(path?: string): Promise<void> {
    return this.pulls(async () => {
      if (this.engine && this.id) await this.volume.pull(this.engine, this.id, path);
    });
  }

  async whyEnded(): Promise<string | undefined> {
    if (await this.engine?.ranOutOfMemory(this.name)) this.noteOutOfMemory();
    const container = await this.refresh();
    if (this.ranOutOfMemory) return "its container ran out of memory (raise `security.memory_limit`)";
    if (!container) return "its container was removed";
    return container.running ? undefined : `its container stopped (${container.exitReason ?? "no reason given"})`;
  }

  async stop(caller: Caller): Promise<void> {
    this.engine ??= await this.services.engineFor(caller);
    await this.engine.stop(this.name);
    if (this.status === "running") this.status = "stopped";
  }

  async remove(caller: Caller): Promise<void> {
    await (this.engine ?? (await this.services.engineFor(caller))).remove(this.name);
    this.volume.forget();
    this.see(undefined);
  }

  /** Takes what a survey of an engine found, unless this host already knows better. */
  discover(engine: Engine, container: Container): void {
    if (this.shape !== undefined) return;
    this.engine = engine;
    this.see(container);
  }

  noteOutOfMemory(): void {
    this.ranOutOfMemory = true;
  }

  async refresh(): Promise<Container | undefined> {
    const container = await this.engine?.inspect(this.name);
    this.see(container);
    return container;
  }

  private get started(): Engine {
    if (this.engine) return this.engine;
    throw new UserError("conflict", `The container of "${this.agentId}" is not running.`);
  }

  private get files(): RemoteFiles {
    return new RemoteFiles(this.started, this.name);
  }

  /** A mount keeps to the folder that it began with, even once the user has moved or removed that. */
  private lostWorkspace(): boolean {
    return this.mountedWorkspace !== undefined && this.mountedWorkspace !== this.folder.workspaceInode();
  }

  /** The signal ends the wait for an earlier start. A start that has begun is seen out, so that a stop comes after it. */
  private async inTurn<Result>({ signal }: Waiting, task: () => Promise<Result>): Promise<Result> {
    await abortable(
      this.starts(() => {}),
      signal,
    );
    return this.starts(task);
  }

  /** Returns how to run Node.js in the container. */
  private async start(placement: Placement, { signal, onDetail }: Waiting): Promise<string> {
    const { caller, profile } = placement;
    const [engine, runner] = await Promise.all([this.services.engineFor(caller), this.services.runnerFiles()]);
    await this.volume.checkEngine(engine);
    if (this.status === "running" && (this.engine !== engine || this.lostWorkspace())) await this.stop(caller);
    this.engine = engine;
    if (engine.sharesFiles) this.folder.makeWorkspace();
    this.mountedWorkspace = engine.sharesFiles ? this.folder.workspaceInode() : undefined;
    this.ranOutOfMemory = false;
    const { id, node } = await startAgentContainer({
      engine,
      images: this.services.images,
      caller,
      agentId: this.agentId,
      workspace: this.folder.workspace,
      mounts: [
        { host: runner.folder, container: RUNNER, readOnly: true },
        { host: this.kitDir, container: KIT, readOnly: true },
      ],
      purpose: profile.purpose,
      image: profile.image,
      network: engineNetwork(profile.network ?? "public"),
      signal,
      onProgress: onDetail,
      saveWorkspace: async (old) => {
        await engine.start(this.name);
        this.see({ id: old.id, running: true });
        await this.pullWorkspace();
        this.volume.forget();
      },
    });
    this.see({ id, running: true });
    await this.volume.seed(engine, id);
    this.shape = shapeOf(placement);
    return node;
  }

  /** Across a network, a runner may not have heard that its connection is gone. */
  private async endOldRunner(): Promise<void> {
    await outputOf(await this.exec({ command: ["sh", "-c", KILL_RUNNERS] }), 1);
  }

  private async copyKit({ kitRevision }: Placement): Promise<void> {
    this.copiedKit = undefined;
    await this.files.push(this.kitDir, KIT);
    this.copiedKit = kitRevision;
  }

  private see(container: Pick<Container, "id" | "running"> | undefined): void {
    this.id = container?.id ?? null;
    this.status = container ? (container.running ? "running" : "stopped") : "not_found";
  }
}

function shapeOf({ caller: { settings }, profile }: Placement): string {
  const network = engineNetwork(profile.network ?? "public");
  return JSON.stringify([
    profile.purpose,
    profile.image,
    network,
    settings.image,
    settings.security,
    settings.kubernetes,
  ]);
}
