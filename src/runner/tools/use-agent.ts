import { textOf, toolResultsOf } from "../../protocol/blocks.ts";
import type { HostCalls } from "../../protocol/calls.ts";
import type { Message } from "../../protocol/conversation.ts";
import { type Conversation, runLoop } from "../loop.ts";
import { type AgentTool, defineTool, optional, success, text, texts } from "./tool.ts";

const NAME = "use_agent";
const MAX_DEPTH = 2;
const MAX_STEPS = 200;
/** A side conversation is not summarized. Past this many characters of tool results, the older half is dropped. */
const MAX_RESULTS_LENGTH = 300_000;
const IMAGE_LENGTH = 20_000;

const ROLE =
  "You are a sub-agent, doing one task for another agent. It sees only your last message, so put all that it needs there.";

export interface Parent extends Pick<Conversation, "tools" | "fit"> {
  host: HostCalls;
  /** The whole system prompt for an agent with this role. */
  systemPrompt(role: string): string;
}

export function subAgentTool(parent: Parent, depth = 1): AgentTool {
  return defineTool({
    name: NAME,
    description:
      "Hands a task to a sub-agent with a fresh context, and returns its answer. It shares your files and budget, " +
      "and knows nothing of this conversation. Good for a wide search or an independent review.",
    input: {
      prompt: text("The task, with all that is needed to do it."),
      system_prompt: optional(text("The sub-agent's role.")),
      tools: optional(texts("The names of the tools that it may use. Default: all of yours.")),
    },
    async run({ prompt, system_prompt, tools: names }, { cancelSignal }) {
      if (!prompt.trim()) throw new Error("The prompt is blank.");
      const unknown = names?.filter((name) => !parent.tools().some(({ spec }) => spec.name === name));
      if (unknown?.length) throw new Error(`You have no tool named ${unknown.join(" or ")}.`);
      const nested = depth < MAX_DEPTH ? [subAgentTool({ ...parent, tools: () => tools() }, depth + 1)] : [];
      const tools = (): AgentTool[] =>
        parent
          .tools()
          .filter(({ spec }) => names?.includes(spec.name) ?? true)
          .flatMap((tool) => (tool.spec.name === NAME ? nested : tool));

      const system = parent.systemPrompt([system_prompt, ROLE].filter(Boolean).join("\n\n"));
      const messages: Message[] = [{ role: "user", content: [{ text: prompt }] }];
      let steps = 0;
      await runLoop(
        {
          tools,
          fit: parent.fit,
          appState: {},
          async step(specs) {
            if (++steps > MAX_STEPS)
              throw new Error(`The sub-agent did not finish in ${MAX_STEPS} steps. Its changes remain.`);
            dropOldResults(messages);
            const content = await parent.host.complete({ system, tools: specs, messages });
            messages.push({ role: "assistant", content }, { role: "user", content: [] });
            return content;
          },
          record: async (toolResult) => void messages.at(-1)?.content.push({ toolResult }),
        },
        cancelSignal,
      );
      cancelSignal.throwIfAborted();
      return success(textOf(messages.at(-2)?.content ?? []));
    },
  });
}

function dropOldResults(messages: Message[]): void {
  const results = messages.slice(0, -1).flatMap(({ content }) => toolResultsOf(content));
  const lengths = results.map(({ content }) =>
    content.reduce((sum, part) => sum + ("text" in part ? part.text.length : IMAGE_LENGTH), 0),
  );
  let total = lengths.reduce((sum, length) => sum + length, 0);
  if (total <= MAX_RESULTS_LENGTH) return;
  for (const [index, result] of results.entries()) {
    if (total <= MAX_RESULTS_LENGTH / 2) return;
    result.content = [{ text: "[Dropped to save room. Run it again if you need it.]" }];
    total -= lengths[index] as number;
  }
}
