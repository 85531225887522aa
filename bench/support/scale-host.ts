// The host of bench/scale.ts. All is real but the engine, whose `exec` is a socket to a simulated runner.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { Readable } from "node:stream";
import { Agents } from "../../src/agents/agents.ts";
import { Images } from "../../src/containers/images.ts";
import { Models } from "../../src/gateway/models/models.ts";
import { Callers } from "../../src/settings/callers.ts";

const [dataDir, runnersSocket] = process.argv.slice(2);
const containers = new Map();
const setRunning = (running) => async (name) => void Object.assign(containers.get(name) ?? {}, { running });

/** As on a cluster there is no image to build, and as on Docker no file to copy. */
const engine = {
  kind: "kubernetes",
  sharesFiles: true,
  endpoint: "simulated",
  owner: "bench",
  create: async (spec) => containers.set(spec.name, { ...spec, id: spec.name, running: false }).get(spec.name),
  inspect: async (name) => containers.get(name),
  list: async () => [...containers.values()],
  start: setRunning(true),
  stop: setRunning(false),
  watch() {},
  async exec() {
    const socket = connect(runnersSocket);
    await once(socket, "connect");
    const close = () => socket.destroy();
    return { stdin: socket, stdout: socket, stderr: Readable.from([]), exitCode: async () => undefined, close };
  },
};

const callers = new Callers();
const caller = callers.hear(process.cwd(), { ...process.env });
const agents = new Agents({
  dataDir,
  owner: engine.owner,
  callers,
  engines: { for: async () => engine },
  images: new Images(() => {}),
  models: new Models(),
  logError: console.error,
  onAwake() {},
});

const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
let cpu = process.cpuUsage();

const requests = {
  send: (input) => agents.send(randomUUID(), input, caller),
  /** What happened since the last reading. */
  read() {
    const { user, system } = process.cpuUsage(cpu);
    const reading = {
      cpuMs: (user + system) / 1000,
      delayMs: delay.percentile(99) / 1e6,
      memoryMiB: process.memoryUsage.rss() / 2 ** 20,
      error: agents
        .all()
        .find((agent) => agent.summary().error)
        ?.summary().error,
    };
    cpu = process.cpuUsage();
    delay.reset();
    return reading;
  },
};

process.on("disconnect", () => process.exit());
process.on("message", async ([name, input]) => process.send(await requests[name](input)));
