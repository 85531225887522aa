// Reading and writing at the usual size and far beyond it, through each front end.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { seedAgent } from "../test/support/seed.ts";
import { startWorld } from "../test/support/world.ts";
import { startConsole } from "../test/web/console.ts";
import { medianTime, timed } from "./support/measure.ts";

const often = { runs: 31 };
const STEPS = 2000;

export default async function storage({ report }) {
  const world = await startWorld({ recording: false });
  try {
    await reading(world, report);
    await longTurn(world, report);
  } finally {
    await world.close();
  }
}

async function reading(world, report) {
  const bareNode = await medianTime(() => execFileSync(process.execPath, ["-e", "0"], { env: world.env }), often);
  const cli = async (...args) => {
    const { code, stderr } = await world.cli(args);
    if (code !== 0) throw new Error(stderr);
  };
  const reportCli = async (work, args, atMost) =>
    report(work, (await medianTime(() => cli(...args), often)) / bareNode, "× `node -e 0`", { atMost });
  const addAgents = (from, to) => {
    for (let index = from; index < to; index++) seedAgent(world.dataDir, `agent-${index}`, 2);
  };

  seedAgent(world.dataDir, "long", 10_000);
  seedAgent(world.dataDir, "longer", 100_000);
  addAgents(2, 10);
  const user = await world.mcp();
  const rest = await startConsole(world);
  await reportCli("`csa --help`", ["--help"], 3);
  await reportCli("`csa list`, 10 agents", ["list"], 3);
  await reportCli("`csa messages`, 100,000 stored", ["messages", "longer"]);

  const mcp = (name, input) => medianTime(() => user.call(name, input), often);
  const get = (path) => medianTime(() => rest.json("GET", path), often);
  report("`get_messages`, 10,000 stored", await mcp("get_messages", { agent_id: "long" }), "E", { atMost: 0.1 });
  report("`get_messages`, 100,000 stored", await mcp("get_messages", { agent_id: "longer" }), "E", { atMost: 0.1 });
  report("`get_messages`, 1,000 of 100,000", await mcp("get_messages", { agent_id: "longer", count: 1000 }), "E");
  report("`GET /agents/{id}/messages`, 100,000 stored", await get("/agents/longer/messages"), "E");

  addAgents(10, 1000);
  report("`list_agents`, 1,000 agents, first page", await mcp("list_agents"), "E", { atMost: 0.5 });
  report("`list_agents`, all 1,000", await mcp("list_agents", { limit: 1000 }), "E", { atMost: 0.5 });
  report("`GET /inbox`, 1,000 agents", await get("/inbox"), "E");
  await reportCli("`csa list`, 1,000 agents", ["list"], 3);
  await Promise.all([rest.stop(), user.close()]);
  const restart = { runs: 5, before: () => cli("host", "stop") };
  report("`csa list`, 1,000 agents, starting the host", await medianTime(() => cli("list"), restart), "U");
}

/** What the host writes to disk for the first and the last steps of one turn. */
async function longTurn(world, report) {
  const user = await world.mcp();
  const written = () => Number(/write_bytes: (\d+)/.exec(readFileSync(`/proc/${world.hostPid()}/io`, "utf8"))[1]);
  const marks = [];
  let step = 0;
  await user.ask("marathon", "Builds the image.");
  world.model.respond(({ tools }) => {
    if (tools.length === 0) return { text: "A summary." };
    if (step % 100 === 0 && process.platform === "linux") marks.push(written());
    return step++ < STEPS
      ? { toolCalls: [{ name: "shell", input: { command: `echo ${step}` } }] }
      : { text: "finished" };
  });
  const time = await timed(async () => {
    const reply = await user.ask("marathon", "go", { budget: { cost_usd: 10_000 } });
    if (reply !== "finished") throw new Error(reply);
  });
  report("One step of a 2,000-step turn", time / STEPS, "E");
  if (marks.length === 0) return;
  const [first, last] = [marks[2] - marks[0], marks.at(-1) - marks.at(-3)];
  report("Bytes stored by its last 200 steps, over its first 200", last / first, "×", { atMost: 1.25 });
}
