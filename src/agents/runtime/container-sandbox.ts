import { join } from "node:path";
import { finished } from "node:stream/promises";
import { agentContainerName, startAgentContainer } from "../../containers/agent-container.ts";
import type { Images } from "../../containers/images.ts";
import type { Container, ContainerProcess, Engine } from "../../engines/engine.ts";
import { engineNetwork } from "../../gateway/egress/network.ts";
import { tailOf } from "../../lib/tail.ts";
import type { HostCalls } from "../../protocol/calls.ts";
import type { Caller } from "../../settings/caller.ts";
import type { AgentFolder } from "../folder.ts";
import { runnerCommand } from "../kit/launch.ts";
import type { ContainerStatus } from "../schemas.ts";
import type { Placement, Sandbox, Waiting } from "./sandbox.ts";

const WORKSPACE = "/data/workspace";
const KIT = "/opt/csa/kit";
const RUNNER = "/opt/csa/runner";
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
  private ranOutOfMemory = false;

  constructor(
    private readonly agentId: string,
    private readonly folder: AgentFolder,
    private readonly services: ContainerServices,
  ) {
    this.name = agentContainerName(services.owner, agentId);
    this.kitDir = join(services.dataDir, "kits", agentId);
  }

  get hasEngine(): boolean {
    return this.engine !== undefined;
  }

  inside(): ReturnType<Sandbox["inside"]> {
    return { workspace: WORKSPACE, kitDir: KIT, contained: true, canUseRoot: this.engine?.kind !== "kubernetes" };
  }

  async suits(placement: Placement): Promise<boolean> {
    return this.shape === shapeOf(placement) && this.engine === (await this.services.engineFor(placement.caller));
  }

  async launch(placement: Placement, { signal, onDetail }: Waiting): Promise<ContainerProcess> {
    const { caller, profile } = placement;
    const [engine, runner] = await Promise.all([this.services.engineFor(caller), this.services.runnerFiles()]);
    if (this.engine !== engine && this.status === "running") await this.stop(caller);
    this.engine = engine;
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
    });
    this.see({ id, running: true });
    this.shape = shapeOf(placement);
    return engine.exec(this.name, { command: runnerCommand(node, `${RUNNER}/${runner.name}`), cwd: WORKSPACE });
  }

  readonly execAsRoot: HostCalls["execAsRoot"] = async (options) => {
    if (!this.engine || !this.inside().canUseRoot) throw new Error("Commands cannot run as root on this engine.");
    const process = await this.engine.exec(this.name, { ...options, user: "0:0" });
    const stdout = tailOf(process.stdout, ROOT_OUTPUT_BYTES);
    const stderr = tailOf(process.stderr, ROOT_OUTPUT_BYTES);
    try {
      await Promise.all([finished(process.stdout), finished(process.stderr)]);
      return { exitCode: await process.exitCode(), stdout: stdout(), stderr: stderr() };
    } finally {
      process.close();
    }
  };

  async whyEnded(): Promise<string | undefined> {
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

  private see(container: Pick<Container, "id" | "running"> | undefined): void {
    this.id = container?.id ?? null;
    this.status = container ? (container.running ? "running" : "stopped") : "not_found";
  }
}

function shapeOf({ caller: { settings }, profile }: Placement): string {
  const network = engineNetwork(profile.network ?? "public");
  return JSON.stringify([profile.purpose, profile.image, network, settings.image, settings.security]);
}
