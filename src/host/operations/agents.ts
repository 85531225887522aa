import * as z from "zod";
import type { Agent } from "../../agents/agent.ts";
import { agentIdSchema, profileSchema, summarySchema, usageSchema } from "../../agents/schemas.ts";
import { operation, success } from "../operation.ts";

const CHART_POINTS = 200;

const oneAgent = z.strictObject({ agent_id: agentIdSchema });
const outcome = z.object({ status: success, message: z.string() });

const listing = z.strictObject({
  unread_only: z.boolean().default(false).describe("Only agents with an unread reply or failure."),
  limit: z.int().min(1).max(10_000).default(100),
  offset: z.int().min(0).default(0).describe("Pass `next_offset` to get the next page."),
});
const paging = { total: z.number(), next_offset: z.number().optional() };

/** Most recently active first. */
function pageOf(
  all: Agent[],
  { unread_only, limit, offset }: z.output<typeof listing>,
): { agents: Agent[]; total: number; next_offset?: number } {
  const rows = all
    .map((agent) => ({ agent, overview: agent.record.overview() }))
    .filter(({ overview }) => overview.has_unread || !unread_only)
    .sort((a, b) => (a.overview.last_activity < b.overview.last_activity ? 1 : -1));
  const end = offset + limit;
  const agents = rows.slice(offset, end).map(({ agent }) => agent);
  return { agents, total: rows.length, next_offset: end < rows.length ? end : undefined };
}

export const agentOperations = {
  list_agents: operation({
    description:
      "List agents, most recently active first, with their status and usage. " +
      "Use it to find an agent, or to see which have unread replies.",
    input: listing,
    output: z.object({ status: success, agents: z.array(summarySchema), ...paging }),
    effect: "read",
    tool: true,
    async run(input, { host, caller }) {
      await host.agents.ready(caller);
      const { agents, ...page } = pageOf(host.agents.all(), input);
      return { status: "success" as const, agents: agents.map((agent) => agent.summary()), ...page };
    },
  }),

  get_inbox: operation({
    description: "List agents with a preview of each one's last reply, newest first.",
    input: listing,
    output: z.object({
      status: success,
      items: z.array(summarySchema.extend({ last_response_preview: z.string().nullable() })),
      ...paging,
    }),
    effect: "read",
    tool: false,
    async run(input, { host, caller }) {
      await host.agents.ready(caller);
      const { agents, ...page } = pageOf(host.agents.all(), input);
      const items = agents.map((agent) => ({
        ...agent.summary(),
        last_response_preview: agent.record.overview().preview ?? null,
      }));
      return { status: "success" as const, items, ...page };
    },
  }),

  get_agent: operation({
    description: "Everything about one agent: its settings, usage over time, tools and network log.",
    input: oneAgent,
    output: z.object({
      status: success,
      agent: summarySchema,
      profile: profileSchema,
      system_prompt: z.string().optional(),
      connect_command: z.string().optional().describe("Opens a shell in its container, while that runs."),
      usage: usageSchema,
      usage_series: z.array(z.object({ at: z.string(), tokens: z.number(), cost_usd: usageSchema.shape.cost_usd })),
      tools: z.array(z.string()),
      skills: z.array(z.string()),
      mcp_servers: z.array(z.object({ name: z.string(), tools: z.number(), error: z.string().optional() })),
      network_log: z.array(
        z.object({
          host: z.string(),
          port: z.number(),
          allowed: z.boolean(),
          reason: z.string().optional(),
          count: z.number(),
          last_at: z.string(),
        }),
      ),
    }),
    effect: "read",
    tool: false,
    async run({ agent_id }, { host, caller }) {
      await host.agents.ready(caller);
      const agent = host.agents.get(agent_id);
      const { journal } = agent.record;
      const report = journal.facts.get("report");
      return {
        status: "success" as const,
        agent: agent.summary(),
        profile: journal.profile(),
        system_prompt: agent.folder.systemPrompt(),
        connect_command: agent.sandbox.connectCommand,
        usage: journal.ledger.total(),
        usage_series: journal.ledger.series(CHART_POINTS),
        tools: report?.tools ?? [],
        skills: report?.skills ?? [],
        mcp_servers: report?.mcpServers ?? [],
        network_log: journal.visits.all(),
      };
    },
  }),

  stop_agent: operation({
    description:
      "Cancel an agent's running and queued messages and stop its container. " +
      "Its files and memory are kept, and the next message wakes it.",
    input: oneAgent,
    output: outcome.extend({ cancelled: z.number() }),
    effect: "write",
    tool: true,
    async run({ agent_id }, { host, caller }) {
      await host.agents.ready(caller);
      const cancelled = await host.agents.get(agent_id).stop(caller);
      const count = `, and cancelled ${cancelled} ${cancelled === 1 ? "message" : "messages"}`;
      const message = `Stopped "${agent_id}"${cancelled > 0 ? count : ""}.`;
      return { status: "success" as const, message, cancelled };
    },
  }),

  delete_agent: operation({
    description:
      "Delete an agent for good, with its container, conversation and workspace. A data_dir of the user's is left " +
      "on disk. Use it only when the user wants the agent gone; stop_agent keeps everything.",
    input: oneAgent,
    output: outcome,
    effect: "destroy",
    tool: true,
    async run({ agent_id }, { host, caller }) {
      await host.agents.ready(caller);
      const fate = await host.agents.delete(agent_id, caller);
      return { status: "success" as const, message: `Deleted "${agent_id}". ${fate}` };
    },
  }),
};
