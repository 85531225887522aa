// The `containers` tool, through MCP over stdio, with the image present.
import { setTimeout as sleep } from "node:timers/promises";
import { toolOf } from "../test/containers/tool.ts";
import { startWorld } from "../test/support/world.ts";
import { medianTime } from "./support/measure.ts";

const STREAM_MB = 500;

/** Lets the engine finish what the last run left it doing. */
const settle = () => sleep(300);

export default async function containers({ report }) {
  const world = await startWorld({ recording: false, env: { DEMO_API_KEY: "sk-demo-0123456789" } });
  try {
    const tool = toolOf(world, await world.mcp());
    const create = async (name) => {
      const { success, error } = await tool.keep({ name, purpose: "python" });
      if (!success) throw new Error(error);
    };
    await create("warm");

    report("`containers` create", await medianTime((run) => create(`box-${run}`), { before: settle }), "U", {
      atMost: 1.3,
    });
    await settle();
    report("`containers` exec", await medianTime(() => tool.output("warm", "true"), { runs: 51 }), "E", {
      atMost: 0.3,
    });

    const { job_id } = await tool.call("exec_background", { container: "warm", command: "seq 1000; sleep 600" });
    const poll = () => tool.call("exec_poll", { container: "warm", job_id });
    report("`containers` exec_poll", await medianTime(poll, { runs: 51 }), "E", { atMost: 0.3 });

    const destroy = (run) => tool.call("destroy", { container: `box-${run}` });
    report("`containers` destroy", await medianTime(destroy, { before: settle }), "U", { atMost: 1 });

    const stream = async () => {
      const { stdout, stderr } = await world.engine.exec("warm", {
        command: ["head", "-c", `${STREAM_MB}MB`, "/dev/zero"],
      });
      let bytes = 0;
      stderr.resume();
      for await (const chunk of stdout) bytes += chunk.length;
      if (bytes !== STREAM_MB * 1e6) throw new Error(`The stream ended after ${bytes} bytes.`);
    };
    report("An exec stream's throughput", STREAM_MB / ((await medianTime(stream, { runs: 3 })) / 1000), "MB/s", {
      atLeast: 100,
    });
  } finally {
    await world.close();
  }
}
