// The Strands agent loop over a conversation that is kept elsewhere. Every tool call gets exactly one result.
import {
  Agent,
  BeforeModelCallEvent,
  type JSONValue,
  Tool,
  type ToolContext,
  ToolResultBlock,
  ToolResultEvent,
} from "@strands-agents/sdk";
import { abortable } from "../lib/async.ts";
import { messageOf } from "../lib/errors.ts";
import { toolUsesOf } from "../protocol/blocks.ts";
import type { Block, ToolResult, ToolSpec } from "../protocol/conversation.ts";
import { HostModel } from "../protocol/host-model.ts";
import { abortableAfter } from "./abort.ts";
import { type AgentTool, failure, type Outcome } from "./tools/tool.ts";

/** An `Agent` keeps traces and metrics of every step, so a long turn is a relay of fresh ones. */
const STEPS_PER_AGENT = 25;
/** How long a cancelled tool has to stop and say what it did. */
const CANCEL_GRACE_MS = 250;

export interface Conversation {
  /** Asked before each step, since a step can load more. */
  tools(): readonly AgentTool[];
  step(tools: ToolSpec[]): Promise<Block[]>;
  record(result: ToolResult): Promise<void>;
  /** Makes a tool's outcome fit for a model. */
  fit(outcome: Outcome): Outcome;
  /** What custom tools keep in `agent.appState`. */
  appState: Record<string, JSONValue>;
}

/** Runs until a step calls no tool, or the signal is aborted. */
export async function runLoop(conversation: Conversation, signal: AbortSignal): Promise<void> {
  const unanswered = new Map<string, Outcome | undefined>();
  let tools: readonly AgentTool[] = [];
  /** Calls arrive in order, so the next step need not wait a round trip for the last result's receipt. */
  let recorded = Promise.resolve();

  const model = new HostModel(async () => {
    // A cancelled step's calls still pass through the loop, which answers each. It ends here, before the next step.
    signal.throwIfAborted();
    const content = await abortable(conversation.step(tools.map(({ spec }) => spec)), signal);
    for (const { toolUseId } of toolUsesOf(content)) unanswered.set(toolUseId, undefined);
    return content;
  });
  const answer = async (toolUseId: string): Promise<void> => {
    const outcome = unanswered.get(toolUseId) ?? failure("There is no tool of that name.");
    if (!unanswered.delete(toolUseId)) return;
    await recorded;
    recorded = conversation.record({ toolUseId, ...conversation.fit(outcome) });
    recorded.catch(() => {});
  };

  for (let more = true; more; ) {
    const { appState } = conversation;
    const agent = new Agent({
      model,
      appState,
      printer: false,
      retryStrategy: null,
      contextManager: false,
      toolExecutor: "sequential",
    });
    agent.addHook(BeforeModelCallEvent, () => {
      agent.messages.length = 0;
      if (tools === conversation.tools() && agent.tools.length > 0) return;
      tools = conversation.tools();
      agent.toolRegistry.clear();
      agent.toolRegistry.add(tools.map((tool) => new LoopTool(tool, signal, unanswered)));
    });
    agent.addHook(ToolResultEvent, ({ result }) => answer(result.toolUseId));
    try {
      more = (await agent.invoke([], { limits: { turns: STEPS_PER_AGENT } })).stopReason === "limitTurns";
    } catch (error) {
      if (!signal.aborted) throw error;
      more = false;
    } finally {
      conversation.appState = agent.appState.getAll();
      await recorded;
    }
  }
}

/** Runs one of our tools for Strands. The outcome goes to `outcomes`, so that the loop's traces do not hold it. */
class LoopTool extends Tool {
  readonly name: string;
  readonly description: string;
  readonly toolSpec: Tool["toolSpec"];

  constructor(
    private readonly tool: AgentTool,
    private readonly signal: AbortSignal,
    private readonly outcomes: Map<string, Outcome | undefined>,
  ) {
    super();
    this.name = tool.spec.name;
    this.description = tool.spec.description;
    this.toolSpec = { name: this.name, description: this.description };
  }

  // biome-ignore lint/correctness/useYield: Strands asks for a generator, and these tools stream nothing.
  async *stream(context: ToolContext): AsyncGenerator<never, ToolResultBlock> {
    const { toolUseId, input } = context.toolUse;
    const outcome = await this.run(input, { ...context, cancelSignal: this.signal });
    this.outcomes.set(toolUseId, outcome);
    return new ToolResultBlock({ toolUseId, status: outcome.status, content: [] });
  }

  private async run(input: unknown, context: ToolContext): Promise<Outcome> {
    if (this.signal.aborted) return failure("Cancelled before it ran.");
    try {
      return await abortableAfter(this.tool.run(input, context), this.signal, CANCEL_GRACE_MS);
    } catch (error) {
      return failure(this.signal.aborted ? "Cancelled. It may have partly run." : messageOf(error));
    }
  }
}
