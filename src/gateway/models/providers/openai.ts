import { OpenAIModel } from "@strands-agents/sdk/models/openai";
import OpenAI from "openai";
import type { Exchange } from "../exchange.ts";
import { type Connect, NO_KEY } from "./connection.ts";

type Chunks = AsyncIterable<OpenAI.ChatCompletionChunk>;

export const connect: Connect = ({ settings, env }, modelId) => {
  const clientFor = ({ fetch }: Exchange) =>
    new OpenAI({
      apiKey: settings.openai_api_key || NO_KEY,
      baseURL: settings.openai_base_url || "https://api.openai.com/v1",
      organization: env.OPENAI_ORG_ID || null,
      project: env.OPENAI_PROJECT_ID || null,
      maxRetries: 0,
      logLevel: "off",
      fetch,
    });

  // Chat Completions is the API that local servers have too.
  const modelOn = (create?: (request: OpenAI.ChatCompletionCreateParamsStreaming) => Promise<Chunks>) =>
    new OpenAIModel({ api: "chat", modelId, client: { chat: { completions: { create } } } as never });

  return {
    contextTokens: modelOn().getConfig().contextWindowLimit,
    imagesInResults: false,
    stream: (exchange, messages, options) =>
      modelOn(async (request) => regular(await clientFor(exchange).chat.completions.create(request))).stream(
        messages,
        options,
      ),
    probe: async (exchange) => {
      const { models } = clientFor(exchange);
      await (settings.openai_base_url ? models.list() : models.retrieve(modelId));
    },
  };
};

/**
 * Compatible servers put usage on any chunk, interleave tool calls, and leave out a call's id or index. Strands would
 * lose each of these, so it gets every call whole, and usage on a chunk of its own.
 */
async function* regular(chunks: Chunks): Chunks {
  const calls: { index: number; id: string; function: { name: string; arguments: string } }[] = [];
  const byIndex = new Map<number | undefined, (typeof calls)[number]>();
  for await (const chunk of chunks) {
    const choice = chunk.choices?.[0];
    for (const { index, id, function: part } of choice?.delta?.tool_calls ?? []) {
      let call = byIndex.get(index);
      if (!call || (part?.name && id !== call.id)) {
        call = { index: calls.length, id: id || "call", function: { name: part?.name ?? "", arguments: "" } };
        calls.push(call);
        byIndex.set(index, call);
      }
      call.function.arguments += part?.arguments ?? "";
    }
    if (choice) {
      const content = choice.delta?.content || choice.delta?.refusal;
      const delta = { content, tool_calls: choice.finish_reason ? calls.splice(0) : undefined };
      yield { ...chunk, choices: [{ ...choice, delta }] };
    }
    if (chunk.usage) yield { ...chunk, choices: [] };
  }
}
