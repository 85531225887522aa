// How far one host goes: simulated runners on the real protocol, journal and gateway. The host has a process to itself,
// and the runners and the model share this one.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bundle } from "../scripts/bundle.js";
import { HOST_FLAGS, HOST_VARIABLES } from "../src/host/memory.ts";
import { packageFile } from "../src/lib/package.ts";
import { toolUsesOf } from "../src/protocol/blocks.ts";
import { openChannel } from "../src/protocol/channel.ts";
import { startModelServer } from "../test/support/model-server/index.ts";

const RUNNERS = 1000;
const CONVERSATION = "Some words that stand for the work so far. ".repeat(500).slice(0, 20_000);
const SECONDS = 15;
const PACED_SECONDS = 4;

/** About the size of a real runner's, which comes on top of the conversation. */
const PROMPT = {
  system: "You are an agent in a container. ".repeat(50),
  tools: Array.from({ length: 10 }, (_, index) => ({
    name: `tool_${index}`,
    description: "Does one thing well. ".repeat(12),
    inputSchema: { type: "object", properties: { command: { type: "string", description: "What to do." } } },
  })),
};

/** Bundled as the real host is, since tsx's own code would slow it down. */
async function startHost(folder, socket, model) {
  const outdir = packageFile(".cache/scale");
  await bundle({ input: packageFile("bench/support/scale-host.ts"), dir: outdir });
  const env = {
    ...HOST_VARIABLES,
    ...model.env(),
    PATH: process.env.PATH,
    HOME: folder,
    CONTAINERIZED_AGENTS_MAX_AWAKE: String(RUNNERS),
    CONTAINERIZED_AGENTS_KUBERNETES_IMAGE: "simulated",
  };
  const execArgv = [...HOST_FLAGS, "--require", packageFile("bin/host-heap.js")];
  const child = fork(join(outdir, "scale-host.js"), [folder, socket], { env, execArgv });
  const exited = once(child, "exit");
  return {
    async ask(...request) {
      child.send(request);
      const [answer] = await Promise.race([once(child, "message"), exited]);
      if (!child.connected || answer.error) throw new Error(`The host failed: ${answer?.error}`);
      return answer;
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

/** Each runner takes step after step, and answers each tool call after `state.pause()`. */
function simulateRunner(socket, state) {
  const { remote } = openChannel(socket, socket, {
    configure: () => ({ tools: [], skills: [], mcpServers: [], problems: [] }),
    async turn() {
      for (let first = true; ; first = false) {
        const [{ toolUseId }] = toolUsesOf(await remote.step(PROMPT));
        state.calls++;
        if (first && ++state.working === RUNNERS) state.allWorking.resolve();
        await state.pause(first);
        await remote.record({ toolUseId, status: "success", content: [{ text: "Done." }] });
      }
    },
  });
}

export default async function scale({ report }) {
  const folder = mkdtempSync(join(tmpdir(), "csa-scale-"));
  const socket = join(folder, "runners.sock");
  const model = await startModelServer({ recording: false });
  model.respond(() => ({ text: "Next step.", toolCalls: [{ name: "tool_0", input: { command: "go on" } }] }));
  const allWorking = Promise.withResolvers();
  const paced = (first) => allWorking.promise.then(() => sleep((first ? Math.random() : 1) * PACED_SECONDS * 1000));
  const state = { calls: 0, working: 0, allWorking, pause: paced };
  const runners = createServer((connection) => simulateRunner(connection, state)).listen(socket, RUNNERS);
  const host = await startHost(folder, socket, model);

  const measure = async () => {
    await sleep(PACED_SECONDS * 1000);
    await host.ask("read");
    const [since, before] = [performance.now(), state.calls];
    await sleep(SECONDS * 1000);
    const reading = await host.ask("read");
    const calls = state.calls - before;
    return { ...reading, rate: calls / ((performance.now() - since) / 1000), cpuMs: reading.cpuMs / calls };
  };

  try {
    for (let index = 0; index < RUNNERS; index++)
      await host.ask("send", { agent_id: `a${index}`, message: CONVERSATION });
    while (state.working < RUNNERS) await sleep(200).then(() => host.ask("read"));
    const steady = await measure();
    state.pause = () => {};
    const flatOut = await measure();
    if (model.rejected.length > 0) throw new Error(`The model refused a call: ${model.rejected[0].reason}`);

    report("Model calls of 1,000 simulated runners, flat out", flatOut.rate, "a second", { atLeast: 500 });
    report("The host's CPU time for each", flatOut.cpuMs, "ms");
    report("The host's memory, flat out", flatOut.memoryMiB, "MiB");
    report("Event-loop delay (p99), flat out", flatOut.delayMs, "ms");
    report(`Model calls when each tool takes ${PACED_SECONDS} s`, steady.rate, "a second");
    report("The host's memory at that pace", steady.memoryMiB, "MiB");
    report("Event-loop delay (p99) at that pace", steady.delayMs, "ms");
  } finally {
    await host.stop();
    runners.close();
    await model.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
