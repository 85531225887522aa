import * as z from "zod";
import { agentIdSchema, pathSchema } from "../../agents/schemas.ts";
import { operation } from "../operation.ts";
import { leftOut, slowly, slowOutput } from "./slow.ts";

export const changeOperations = {
  get_changes: operation({
    description: "Review what an agent changed in its `repo`, committed or not: the files, and a diff.",
    input: z.strictObject({
      agent_id: agentIdSchema,
      path: z.string().max(4096).default("").describe("Only this file or folder."),
      max_chars: z.int().min(0).max(5_000_000).default(30_000).describe("Of the diff."),
    }),
    output: slowOutput({
      branch: z.string(),
      base: z.string().describe("The commit that it started on."),
      commits: z.number(),
      total_files: z.number(),
      additions: z.number(),
      deletions: z.number(),
      files: z.array(
        z.object({
          path: z.string(),
          old_path: z.string().optional(),
          status: z.enum(["added", "modified", "deleted", "renamed"]),
          additions: z.number(),
          deletions: z.number(),
          binary: z.boolean(),
        }),
      ),
      diff: z.string(),
      truncated: z.boolean().describe("The diff or the list of files was cut. Ask for one `path`."),
      left_out: leftOut,
    }),
    effect: "read",
    tool: true,
    run: (input, call) =>
      slowly(call, ["changes", input], async (waiting) => {
        const { getChanges } = await import("../../agents/changes/review.ts");
        const { workspacePath } = await import("../../agents/workspace/browse.ts");
        const options = { path: workspacePath(input.path), maxChars: input.max_chars };
        return getChanges(call.host.agents.get(input.agent_id), options, call.caller, waiting);
      }),
  }),

  apply_changes: operation({
    description:
      "Bring an agent's work, committed or not, into the user's repository as a branch. " +
      "The working tree is not touched, and nothing is merged.",
    input: z.strictObject({
      agent_id: agentIdSchema,
      branch: z.string().min(1).max(250).optional().describe("Default: csa/<agent_id>."),
      repo: pathSchema.optional().describe("A local repository. Default: the agent's source, or the current folder."),
    }),
    output: slowOutput({
      repo: z.string(),
      branch: z.string(),
      commit: z.string(),
      commits: z.number(),
      left_out: leftOut,
    }),
    effect: "write",
    tool: true,
    run: (input, call) =>
      slowly(call, ["apply", input], async (waiting) => {
        const { applyChanges } = await import("../../agents/changes/apply.ts");
        return applyChanges(call.host.agents.get(input.agent_id), input, call.caller, waiting);
      }),
  }),
};
