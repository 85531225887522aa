import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { requireApproval } from "../../agents/approval.ts";
import { refuseFileAsFolder } from "../../agents/portability/places.ts";
import { agentIdSchema, choicesSchema, pathSchema } from "../../agents/schemas.ts";
import { resolvePath } from "../../settings/locations.ts";
import { operation } from "../operation.ts";
import { changeOperations } from "./changes.ts";
import { fileOperations } from "./files.ts";
import { leftOut, slowly, slowOutput } from "./slow.ts";

const copy = {
  files: z.number(),
  left_out: leftOut,
  cancelled: z.number().describe("Messages under way in the original, which the copy will not run."),
};
const newAgent = slowOutput({ agent_id: z.string(), data_dir: z.string(), ...copy });

export const portabilityOperations = {
  ...changeOperations,
  ...fileOperations,

  fork_agent: operation({
    description: "Copy an agent's conversation, settings and workspace into a new agent, to try another approach.",
    input: z.strictObject({
      agent_id: agentIdSchema,
      new_agent_id: agentIdSchema,
      description: choicesSchema.shape.description,
    }),
    output: newAgent,
    effect: "write",
    tool: true,
    run: ({ agent_id, new_agent_id: id, description }, call) =>
      slowly(call, ["fork", agent_id, id], async (waiting) => {
        const { forkAgent } = await import("../../agents/portability/copies.ts");
        const { agents } = call.host;
        return forkAgent(agents, agents.get(agent_id), { id, description }, call.caller, waiting);
      }),
  }),

  snapshot_agent: operation({
    description: "Save an agent's conversation, settings and workspace as a zip file. It may keep working meanwhile.",
    input: z.strictObject({
      agent_id: agentIdSchema,
      output: pathSchema.regex(/\.zip$/i, "it must end in .zip").describe("The .zip file to write."),
      include_secrets: z.boolean().default(false).describe("Keep mcp.json's secrets. The user must approve."),
    }),
    output: slowOutput({ output: z.string(), bytes: z.number(), ...copy }),
    effect: "write",
    tool: true,
    run: (input, call) =>
      slowly(call, ["snapshot", input], async (waiting) => {
        const { host, caller } = call;
        const agent = host.agents.get(input.agent_id);
        const output = resolvePath(input.output, caller.cwd, caller.env);
        refuseFileAsFolder(dirname(output));
        const replace = lstatSync(output, { throwIfNoEntry: false }) !== undefined;
        if (replace) requireApproval(caller, `Replace the file ${output}?`, "Choose another `output`");
        if (input.include_secrets) {
          const question = `Write the secrets in the mcp.json of "${agent.id}" to ${output}?`;
          requireApproval(caller, question, "Leave out `include_secrets`");
        }
        await agent.syncWorkspace(caller, undefined, waiting);
        const { snapshot } = await import("../../agents/portability/snapshot.ts");
        return snapshot(agent.folder, output, { includeSecrets: input.include_secrets, replace }, waiting);
      }),
  }),

  restore_agent: operation({
    description: "Make an agent from a snapshot. The next message continues its conversation.",
    input: z.strictObject({ agent_id: agentIdSchema, snapshot: pathSchema.describe("The .zip file.") }),
    output: newAgent,
    effect: "write",
    tool: true,
    run: ({ agent_id: id, snapshot }, call) =>
      slowly(call, ["restore", id, snapshot], async (waiting) => {
        const { host, caller } = call;
        const archive = resolvePath(snapshot, caller.cwd, caller.env);
        const replace = host.agents.find(id) !== undefined;
        if (replace) {
          const question = `Delete the agent "${id}" for good, and put the one from ${archive} in its place?`;
          requireApproval(caller, question, "Choose another `agent_id`");
        }
        const { restoreAgent } = await import("../../agents/portability/copies.ts");
        return restoreAgent(host.agents, archive, { id, replace }, caller, waiting);
      }),
  }),
};
