import * as z from "zod";
import { endingOf, markRead, queuedMessages, readMessages } from "../../agents/reading.ts";
import {
  agentIdSchema,
  containerStatusSchema,
  entrySchema,
  type MessageState,
  messageStateSchema,
  sendSchema,
  summarySchema,
} from "../../agents/schemas.ts";
import { waitUntil } from "../../agents/waiting.ts";
import { UserError } from "../../lib/errors.ts";
import { operation, success } from "../operation.ts";

/** MCP clients give up on a call after about a minute. */
const waitSeconds = z.number().min(0).max(55).default(45).describe("The longest that it waits.");

export const messageOperations = {
  send_message: operation({
    description:
      "Give a task to a background agent that has its own container, workspace and memory, and return at once. " +
      "The first message creates the agent; later ones continue it, in order. Other inputs are remembered. " +
      "Use it for long or parallel work, then wait_for_agents, or get_messages later.",
    input: sendSchema,
    output: z.object({
      status: z.enum(["dispatched", "queued"]),
      agent_id: z.string(),
      message_id: z.string(),
      message: z.string(),
    }),
    effect: "write",
    tool: true,
    async run(input, { host, caller, id, signal }) {
      const git = input.repo && (await import("../../agents/changes/checkout.ts"));
      const repo = git ? await git.resolveRepo(input.repo as string, input.repo_ref, caller, signal) : undefined;
      const status = await host.agents.send(id, { ...input, repo }, caller);
      const stored = status === "queued" ? "Stored, behind the agent's other work." : "Stored. The agent is on it.";
      const message = repo ? `${stored} Its clone has only what is committed.` : stored;
      return { status, agent_id: input.agent_id, message_id: id, message };
    },
  }),

  get_messages: operation({
    description:
      "Read an agent's latest messages, and mark them read. While `processing` is true it is still at work: " +
      "use wait_for_agents and do not poll.",
    input: z.strictObject({
      agent_id: agentIdSchema,
      count: z.int().min(0).default(1).describe("How many. 0 is all."),
      include_tool_messages: z.boolean().default(false).describe("Include tool calls and their results."),
      before: z.int().min(0).optional().describe("Read older messages: those before this `seq`."),
      after: z.int().min(0).optional().describe("Read on from this `seq`."),
      auto_restart: z.boolean().default(false).describe("Not needed: unfinished work resumes by itself."),
    }),
    output: z.object({
      status: success,
      ...summarySchema.pick({ agent_id: true, container_id: true, data_dir: true, processing: true }).shape,
      ...summarySchema.pick({ detail: true, error: true, problems: true }).shape,
      container_status: containerStatusSchema,
      source: z.literal("journal"),
      messages: z.array(entrySchema),
      has_more: z.boolean(),
      queued: z.array(z.object({ message_id: z.string(), text: z.string(), created_at: z.string() })),
      draft: z.string().optional().describe("What the model is writing now."),
      restart_hint: z.string().optional(),
    }),
    effect: "read",
    tool: true,
    async run({ agent_id, count, include_tool_messages, before, after }, { host, caller }) {
      await host.agents.ready(caller);
      const agent = host.agents.get(agent_id);
      const page = readMessages(agent, { count, before, after, spokenOnly: !include_tool_messages });
      const { container_id, data_dir, processing, detail, error, problems } = agent.summary();
      const asleep = !processing && agent.sandbox.status !== "running";
      return {
        status: "success" as const,
        agent_id,
        container_id,
        container_status: agent.sandbox.status,
        data_dir,
        processing,
        detail,
        error,
        problems,
        source: "journal" as const,
        ...page,
        queued: queuedMessages(agent),
        draft: agent.draft || undefined,
        restart_hint: asleep ? "The agent is asleep. The next message wakes it." : undefined,
      };
    },
  }),

  wait_for_agents: operation({
    description:
      "Wait up to 55 seconds for agents to finish all their messages, and get the replies of those that have. " +
      "Use it in place of polling. If `timed_out`, they are still at work: call it again or come back later.",
    input: z.strictObject({
      agent_ids: z.array(agentIdSchema).min(1).max(1000),
      mode: z.enum(["all", "any"]).default("all").describe("Return when all have finished, or the first."),
      timeout_seconds: waitSeconds,
    }),
    output: z.object({
      status: success,
      timed_out: z.boolean(),
      agents: z.array(
        summarySchema.extend({ reply: z.string().optional(), reply_state: messageStateSchema.optional() }),
      ),
    }),
    effect: "read",
    tool: true,
    async run({ agent_ids, mode, timeout_seconds: seconds }, { host, caller, signal }) {
      await host.agents.ready(caller);
      const agents = agent_ids.map((id) => host.agents.get(id));
      const done = (): boolean => agents[mode === "all" ? "every" : "some"](({ record }) => !record.processing);
      const finished = await waitUntil(host.agents, agent_ids, done, { seconds, signal });
      const results = agents.map((agent) => {
        if (agent.record.processing || !agent.folder.hasJournal()) return agent.summary();
        const [last] = agent.record.journal.entries.page({ count: 1, spokenOnly: true });
        markRead(agent, last);
        return { ...agent.summary(), reply: last && endingOf(last), reply_state: last?.state };
      });
      return { status: "success" as const, timed_out: !finished, agents: results };
    },
  }),

  wait_for_message: operation({
    description: "Wait for one message to reach its final state, and get its reply or the cause of its failure.",
    input: z.strictObject({ agent_id: agentIdSchema, message_id: z.string(), timeout_seconds: waitSeconds }),
    output: z.object({
      status: success,
      state: messageStateSchema,
      text: z.string().optional(),
      problems: summarySchema.shape.problems,
    }),
    effect: "read",
    tool: false,
    async run({ agent_id, message_id, timeout_seconds: seconds }, { host, signal }) {
      const agent = host.agents.get(agent_id);
      const state = (): MessageState => {
        const found = agent.record.journal.inbox.state(message_id);
        if (found) return found;
        throw new UserError("not_found", `The agent "${agent_id}" has no message ${message_id}.`);
      };
      const done = (): boolean => !["queued", "running"].includes(state());
      if (!(await waitUntil(host.agents, [agent_id], done, { seconds, signal }))) {
        return { status: "success" as const, state: state() };
      }
      const last = agent.record.journal.entries.of(message_id, "last");
      markRead(agent, last);
      const { problems } = agent.summary();
      return { status: "success" as const, state: state(), text: last ? endingOf(last) : "", problems };
    },
  }),
};
