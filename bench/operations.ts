// The operations that have no target, through each front end, on a project of the usual size and of ten times that.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../src/lib/package.ts";
import { startWorld } from "../test/support/world.ts";
import { startConsole } from "../test/web/console.ts";
import { medianTime } from "./support/measure.ts";

const SIZES = [200, 2000];
const SOURCE = "export const line = 'of a source file';\n".repeat(100);
const SAMPLE = packageFile("examples/incident/repeat.json");

/** Each gives the operation, its input and its command. `n` is a name that no earlier run has used. */
function operationsOn(agent_id, files, box) {
  const tool = (operation, input, ...words) => [
    "containers",
    { operation, ...input },
    ["containers", operation.replace("_", "-"), ...words],
  ];
  const text = SOURCE.repeat(files / 100);
  return {
    "`send_message`, 40 bytes a file": () => [
      "send_message",
      { agent_id: "listener", message: text },
      ["send", "listener", text],
    ],
    "`get_changes`, a tenth changed": () => ["get_changes", { agent_id }, ["changes", agent_id]],
    "`apply_changes`": (n) => ["apply_changes", { agent_id, branch: n }, ["apply", agent_id, "--branch", n]],
    "`fork_agent`": (n) => ["fork_agent", { agent_id, new_agent_id: n }, ["fork", agent_id, n]],
    "`delete_agent`": (n) => ["delete_agent", { agent_id: n }, ["delete", n, "--yes"]],
    "`snapshot_agent`": (n) => [
      "snapshot_agent",
      { agent_id, output: `${n}.zip` },
      ["snapshot", agent_id, "--output", `${n}.zip`],
    ],
    "`restore_agent`": (n) => [
      "restore_agent",
      { agent_id: n, snapshot: `${n}.zip` },
      ["restore", n, "--snapshot", `${n}.zip`],
    ],
    "`get_agent`": () => ["get_agent", { agent_id }, ["show", agent_id]],
    "`list_files`": () => ["list_files", { agent_id, path: "src" }],
    "`containers` copy_in": (n) =>
      tool(
        "copy_in",
        { container: box, host_path: `${agent_id}/src`, container_path: `/tmp/${n}` },
        box,
        `${agent_id}/src`,
        `/tmp/${n}`,
      ),
    "`containers` copy_out": (n) =>
      tool("copy_out", { container: box, container_path: `/tmp/${n}`, host_path: n }, box, `/tmp/${n}`, n),
    "`containers` exec, 40 lines a file": () =>
      tool("exec", { container: box, command: `seq ${40 * files}` }, box, `seq ${40 * files}`),
    "`containers` status": () => tool("status", { container: box }, box),
    "`containers` list": () => tool("list", {}),
    "`inspect_incident`, recorded": () => [
      "inspect_incident",
      JSON.parse(readFileSync(SAMPLE, "utf8")),
      ["incident", SAMPLE],
    ],
  };
}

async function agentOnProject(world, user, files) {
  const id = `project-${files}`;
  for (let index = 0; index < files; index++) world.write(`${id}/src/file-${index}.ts`, `// ${index}\n${SOURCE}`);
  const script = "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm start";
  execFileSync("sh", ["-c", script], { cwd: join(world.cwd, id) });
  await user.ask(id, "$ sed -i '2s/line/edit/' src/*0.ts", { repo: id });
  return id;
}

export default async function operations({ report }) {
  const world = await startWorld({ recording: false, settings: { model_context_tokens: 10_000_000 } });
  const rest = await startConsole(world);
  try {
    const user = await world.mcp();
    const tools = (await user.client.listTools()).tools.map(({ name }) => name);
    const check = (failed, reason) => {
      if (failed) throw new Error(reason);
    };
    const frontEnds = {
      MCP: ([name, input]) => tools.includes(name) && (() => user.call(name, input)),
      REST:
        ([name, input]) =>
        () =>
          rest.json("POST", `/api/${name}`, input).then(({ code, body }) => check(code !== 200, body.error)),
      CLI: ([, , args]) => args && (() => world.cli(args).then(({ code, stderr }) => check(code !== 0, stderr))),
    };
    await user.ask("listener", "hello");
    await user.call("containers", { operation: "create", name: "box", purpose: "node", mount_cwd: false });

    for (const files of SIZES) {
      for (const [work, describe] of Object.entries(
        operationsOn(await agentOnProject(world, user, files), files, "box"),
      )) {
        const times = [];
        for (const [frontEnd, prepare] of Object.entries(frontEnds)) {
          if (!prepare(describe("none"))) continue;
          const run = (index) => prepare(describe(`${frontEnd}-${files}-${index}`))();
          times.push(
            `${frontEnd} ${Math.round(await medianTime(run, { runs: 3, before: () => user.finish("listener") }))}`,
          );
        }
        report(`${work}, ${files.toLocaleString("en")} files`, times.join(", "), "ms");
      }
    }
  } finally {
    await rest.stop();
    await world.close();
  }
}
