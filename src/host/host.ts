import { EventEmitter } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { Agents } from "../agents/agents.ts";
import type { Containers } from "../containers/containers.ts";
import { Images } from "../containers/images.ts";
import { Engines } from "../engines/engines.ts";
import { Models } from "../gateway/models/models.ts";
import type { Callers } from "../settings/callers.ts";
import type { Lifetime } from "./lifetime.ts";
import { type HostEvent, ownerOf } from "./wire.ts";

/** The parts that one data directory's operations share. */
export class Host {
  readonly events = new EventEmitter<{ event: [HostEvent] }>().setMaxListeners(0);
  readonly models = new Models();
  readonly engines: Engines;
  readonly images: Images;
  readonly agents: Agents;
  private loadedContainers?: Promise<Containers>;

  constructor(
    readonly dataDir: string,
    readonly callers: Callers,
    readonly lifetime: Lifetime,
    readonly log: Logger,
    onAwake: (anyAwake: boolean) => void,
  ) {
    const owner = ownerOf(dataDir);
    this.engines = new Engines(owner);
    this.images = new Images((progress) => {
      lifetime.set(`build ${progress.image}`, !progress.done);
      this.events.emit("event", { type: "build", ...progress });
    });
    this.agents = new Agents({
      dataDir,
      owner,
      callers,
      engines: this.engines,
      images: this.images,
      models: this.models,
      logError: (err, agent) => log.error({ err, agent }),
      onAwake,
    });
  }

  containers(): Promise<Containers> {
    const { dataDir, engines, images, lifetime } = this;
    this.loadedContainers ??= import("../containers/containers.ts").then(
      ({ Containers }) =>
        new Containers({ dataDir, engines, images, onBusy: (busy) => lifetime.set("containers", busy) }),
    );
    return this.loadedContainers;
  }

  async close(): Promise<void> {
    this.events.emit("event", { type: "goodbye" });
    // With nothing to stop, the process would exit before the goodbye is written.
    await Promise.all([
      this.agents.close(),
      this.loadedContainers?.then((containers) => containers.close()),
      setImmediate(),
    ]);
  }
}
