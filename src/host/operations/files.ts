import * as z from "zod";
import type { AgentFolder } from "../../agents/folder.ts";
import { agentIdSchema } from "../../agents/schemas.ts";
import { type Call, operation, success } from "../operation.ts";

const place = z.strictObject({
  agent_id: agentIdSchema,
  path: z.string().max(4096).default("").describe("Relative to the workspace."),
});

const browsing = () => import("../../agents/workspace/browse.ts");

async function synced(input: z.output<typeof place>, { host, caller }: Call): Promise<[AgentFolder, string]> {
  const path = (await browsing()).workspacePath(input.path);
  await host.agents.ready(caller);
  const agent = host.agents.get(input.agent_id);
  await agent.syncWorkspace(caller, path);
  return [agent.folder, path];
}

export const fileOperations = {
  list_files: operation({
    description: "List a folder of an agent's workspace, folders first. Links are shown and never followed.",
    input: place,
    output: z.object({
      status: success,
      path: z.string(),
      entries: z.array(
        z.object({
          name: z.string(),
          type: z.enum(["file", "directory", "symlink", "other"]),
          size: z.number(),
          modified_at: z.string(),
          target: z.string().optional().describe("Of a link."),
        }),
      ),
      truncated: z.boolean(),
    }),
    effect: "read",
    tool: false,
    async run(input, call) {
      const [folder, path] = await synced(input, call);
      return { status: "success" as const, path, ...(await browsing()).listFiles(folder, path) };
    },
  }),

  read_file: operation({
    description: "Read the start of a file in an agent's workspace. A binary file is flagged and has no content.",
    input: place.extend({ max_bytes: z.int().min(1).max(4_194_304).default(524_288) }),
    output: z.object({
      status: success,
      path: z.string(),
      size: z.number(),
      binary: z.boolean(),
      content: z.string(),
      truncated: z.boolean(),
    }),
    effect: "read",
    tool: false,
    async run(input, call) {
      const [folder, path] = await synced(input, call);
      return { status: "success" as const, path, ...(await browsing()).readFile(folder, path, input.max_bytes) };
    },
  }),
};
