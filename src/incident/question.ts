// A model's part in an investigation. It gets one plan accepted, and before it has seen any data: so nothing that it
// then reads can lead to another read.
import { Agent, FunctionTool, type JSONSchema, ToolResultEvent } from "@strands-agents/sdk";
import { credentialsAdvice, defaultModel } from "../gateway/models/choice.ts";
import type { GatewayModel } from "../gateway/models/model.ts";
import { Models } from "../gateway/models/models.ts";
import { messageOf, UserError } from "../lib/errors.ts";
import { resultText, textOf } from "../protocol/blocks.ts";
import { type Message, messageSchema, toolResultSchema } from "../protocol/conversation.ts";
import { HostModel } from "../protocol/host-model.ts";
import type { Caller } from "../settings/caller.ts";
import { emptyResult, execute, type Limits } from "./execute.ts";
import { parseFindings } from "./findings.ts";
import type { Provider } from "./provider.ts";
import type { Bounds, IncidentResult } from "./schema.ts";
import { describeBounds, PROPOSAL_JSON_SCHEMA, validate } from "./validate.ts";

const MAX_MODEL_CALLS = 6;
const TOOL = "run_plan";

const SYSTEM_PROMPT = `You investigate an incident in cloud services, and can only read.
First call ${TOOL} with every read that the question needs. Only one plan runs.
Then answer in plain text with your findings, one to a line, the most important first, and nothing else.
End each line with the numbers of the receipts that show it, like [1] or [2, 3]. Put text quoted from logs in backticks.
Claim only what the values show, and say so where a receipt is incomplete or the values do not answer the question.`;

export function modelOf(caller: Caller): Promise<GatewayModel> {
  const model = defaultModel(caller);
  if (!model) throw new UserError("invalid", `A question needs a model, and a plan does not. ${credentialsAdvice()}`);
  return new Models().get(caller, { model });
}

export async function investigate(
  question: string,
  bounds: Bounds,
  provider: Provider,
  model: GatewayModel,
  limits: Limits,
): Promise<IncidentResult> {
  const rejections: string[] = [];
  let result: IncidentResult = { ...emptyResult(provider), question, rejections };

  const runPlan = new FunctionTool({
    name: TOOL,
    description: `Makes a plan's reads, and returns their values and receipts.\n${describeBounds(bounds, provider)}`,
    inputSchema: PROPOSAL_JSON_SCHEMA as JSONSchema,
    async callback(proposal) {
      if (result.plan) throw new UserError("invalid", "A plan has already run, and no other will. Write the findings.");
      const plan = validate(proposal, bounds, provider);
      const reads = await execute(plan, bounds, provider, limits);
      result = { ...result, ...reads, plan: plan.actions };
      return JSON.stringify(reads);
    },
  });
  const ask = conversation(model, runPlan, rejections, limits.signal);

  try {
    for (let prompt = question; ; ) {
      const answer = await ask(prompt);
      // With nothing read there is nothing to find, and the reason for that is the result.
      if (result.plan && result.results.length === 0) return result;
      try {
        if (!result.plan) throw new UserError("invalid", `No plan has run. Call ${TOOL} with a valid plan.`);
        return { ...result, findings: parseFindings(answer, result) };
      } catch (error) {
        rejections.push(messageOf(error));
        prompt = `${messageOf(error)} Then give your whole answer again.`;
      }
    }
  } catch (error) {
    const reason = [result.reason, messageOf(limits.signal?.reason ?? error)].filter(Boolean).join(" ");
    return { ...result, state: "failed", reason };
  }
}

/** Returns a function that prompts the agent and resolves with its answer. Refused tool calls go to `rejections`. */
function conversation(
  model: GatewayModel,
  tool: FunctionTool,
  rejections: string[],
  signal = new AbortController().signal,
) {
  // The loop hears only of tool calls, so the model's whole replies, with their signatures, are kept here.
  const messages: Message[] = [];
  const tools = [{ name: tool.name, description: tool.description, inputSchema: PROPOSAL_JSON_SCHEMA }];
  const agent: Agent = new Agent({
    model: new HostModel(async () => {
      if (messages.length >= 2 * MAX_MODEL_CALLS) {
        throw new Error(`The model gave no valid answer in ${MAX_MODEL_CALLS} calls. ${rejections.at(-1)}`);
      }
      messages.push(messageSchema.parse(agent.messages.at(-1)?.toJSON()));
      const { content, ending } = await model.call({ system: SYSTEM_PROMPT, messages, tools }, { signal });
      if (ending !== "complete" || content.length === 0) {
        throw new Error(`The model's reply was ${ending === "complete" ? "empty" : ending.replace("_", " ")}.`);
      }
      messages.push({ role: "assistant", content });
      return content;
    }),
    tools: [tool],
    printer: false,
    retryStrategy: null,
    contextManager: false,
    toolExecutor: "sequential",
  });
  agent.addHook(ToolResultEvent, ({ result }) => {
    if (result.status !== "error") return;
    rejections.push(resultText(toolResultSchema.parse(result.toJSON().toolResult)).replace(/^Error: /, ""));
  });
  return async (prompt: string): Promise<string> => {
    await agent.invoke(prompt);
    return textOf(messages.at(-1)?.content ?? []);
  };
}
